# Least-squares polynomial regression, a baseline. Its keys are the arguments of this class.
_target_: thali.model.functions.PolynomialRegression

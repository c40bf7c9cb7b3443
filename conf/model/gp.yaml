# Gaussian-process regression. Its keys are the arguments of this class.
_target_: thali.model.functions.GaussianProcess

# The transformed IBP, whose features may be shifted. Its keys are the arguments of this class.
_target_: thali.model.features.TransformedIBP

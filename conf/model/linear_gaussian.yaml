# The linear-Gaussian Indian buffet process. Its keys are the arguments of this class.
_target_: thali.model.features.gaussian.LinearGaussian

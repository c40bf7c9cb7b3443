# A CRP mixture of Gaussian processes. Its keys are the arguments of this class.
_target_: thali.model.functions.GaussianProcessMixture

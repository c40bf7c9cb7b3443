# One prototype for each category. Its keys are the arguments of this class.
_target_: thali.model.baselines.Prototype

# Independent components. Its keys are the arguments of this class.
_target_: thali.model.baselines.ICA

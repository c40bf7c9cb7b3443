# The generalized context model, learning trial by trial. Its keys are the arguments of this class.
_target_: thali.model.baselines.GCM

# Error-driven learning of one weight a cue. Its keys are the arguments of this class.
_target_: thali.model.baselines.RescorlaWagner

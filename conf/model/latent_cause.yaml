# The mixture over trials of cues and an outcome. Its keys are the arguments of this class.
_target_: thali.model.mixtures.LatentCause

# A network of exemplars that learns its attention. Its keys are the arguments of this class.
_target_: thali.model.baselines.ALCOVE

# An exemplar model: the generalized context model. Its keys are the arguments of this class.
_target_: thali.model.baselines.Exemplar

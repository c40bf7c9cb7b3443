# The Indian buffet franchise. Its keys are the arguments of this class.
_target_: thali.model.features.franchise.IBF

# Views of the columns, each with its own clusters. Its keys are the arguments of this class.
_target_: thali.model.mixtures.CrossCat

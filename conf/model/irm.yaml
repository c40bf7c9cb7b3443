# The infinite relational model. Its keys are the arguments of this class.
_target_: thali.model.relations.IRM

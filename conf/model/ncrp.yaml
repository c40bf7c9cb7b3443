# The nested Chinese restaurant process. Its keys are the arguments of this class.
_target_: thali.model.trees.NestedCRP

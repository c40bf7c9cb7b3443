# The transformed IBP on the identities of shapes in a grid. Its keys are the arguments of this class.
_target_: thali.model.features.ShapeIBP

# The frequency of each shape in the scenes. Its keys are the arguments of this class.
_target_: thali.model.baselines.ShapeFrequencies

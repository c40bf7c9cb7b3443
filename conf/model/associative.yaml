# Pairwise associations between the shapes of a scene. Its keys are the arguments of this class.
_target_: thali.model.baselines.PairwiseAssociations

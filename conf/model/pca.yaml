# Probabilistic principal components. Its keys are the arguments of this class.
_target_: thali.model.baselines.PCA

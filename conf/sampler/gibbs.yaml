# The published sweep.
_target_: thali.model.Gibbs

# The best valid moves that the model has.
_target_: thali.model.MCMC

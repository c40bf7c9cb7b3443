"""Inference that serves any model. A model supplies a kernel, and these modules run it. Read them in this order:

mcmc         the Markov chain runner: burn-in, annealing, thinning, and which draws are kept
smc          the particle filter
weights      the filter's compiled arithmetic: weights, evidence and forecasts
resampling   the resampling schemes
learners     many filters side by side, for fitting a person's trials
warm_up      the brief run that compiles a model's kernels
"""

"""Inference that serves any model. A model supplies a kernel, and these modules run it. Read them in this order:

kernel       what a model gives the Markov chain runner
mcmc         the runner: burn-in, annealing, thinning, and which draws are kept
exchange     several passes in a sweep, and replica exchange
pilots       how many of those a chain needs
evidence     a chain's estimate of the log evidence
smc          the particle filter
weights      the filter's compiled arithmetic: weights, evidence and forecasts
resampling   the resampling schemes
learners     many filters side by side, for fitting a person's trials
warm_up      the brief run that compiles a model's kernels

The rest runs a `Learner`, whose three methods stand in place of a kernel:

runs              runs of a learner side by side, in plain Python
batches           runs at many settings in one call
rehearsal         a brief try, which finds a learner's mistakes before any work
reach             the functions and values that a learner's methods use, and their hash
compiled_runs     the same runs in machine code
program           the loops around a learner's methods, compiled and cached for each class
state_type        what `self` is in compiled code
strict_compiler   the checks that Numba lacks
"""

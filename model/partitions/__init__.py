"""What the mixtures, relations, trees and functions share: the Chinese restaurant process (CRP) and its samplers.

Read the prior and its moves first:

    crp               the probability of a partition, the bookkeeping of one that changes, and the update of α
    concentration     α as a setting, fixed or with a prior
    reseating         Gibbs and split-merge, for any likelihood
    chain             the base of the families' Markov kernels, with the named starts

The rest is the likelihood of a cluster of rows:

    conjugate         columns whose parameters are summed out
    column_priors     the config keys that set their priors
    conjugate_model   the base of the models that have such columns
"""

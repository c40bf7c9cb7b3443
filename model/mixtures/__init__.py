"""Mixtures under the Chinese restaurant process: the rational model, the latent-cause model and CrossCat.

Read `models` first, and then the modules of one sampler, in the order given:

    Markov chains     chain, sweep, clusters, rows; and for CrossCat, the package `crosscat`
    particle filter   filter, sequential, particles
    local MAP         local_map, ties; it shares the filter's loops and state
    forgetting        forgetting, which defines what the filter and local MAP do with `decay`
    fitting people    learners, and its fast path for small discrete tables, discrete

`predict` and `scoring` give the probability of test items under the draws of any of them, and
`subtable` takes out one view's columns for them. `new_column` serves arguments about a new property.
"""

from thali.model.baselines.rescorla_wagner import RescorlaWagner  # released here; no other family may be imported
from thali.model.mixtures.models import CrossCat, CRPMixture, LatentCause

__all__ = ["CRPMixture", "CrossCat", "LatentCause", "RescorlaWagner"]

"""A new object's probability is a sum over j, the number of new features that it brings, with their images summed out.

Given j, those features only add to the background noise, so each term is the same problem at a larger ε.
"""

from thali.model.features.packed.likelihood import log_off_pixels, set_noise
from thali.model.features.packed.state import PackedState
from thali.model.features.shared.log_space import log_poisson
from thali.model.jit.decorators import kernel


@kernel
def enter_stratum(state: PackedState, n: int, j: int) -> float:
    """Set the likelihood for j new features in object n, which owns nothing.

    Returns log Poisson(j; α singleton_rate) plus the terms of the pixels that are off: an upper bound on the whole
    stratum, which falls for good once j is past that mean.
    """
    set_noise(state, j, state.scalars.n_features + 2)
    return log_poisson(j, state.scalars.alpha * state.scalars.singleton_rate) + log_off_pixels(state, n)


@kernel
def strata_end(state: PackedState, j: int, log_bound: float, log_negligible: float) -> bool:
    return j > state.scalars.alpha * state.scalars.singleton_rate and log_bound < log_negligible

"""The prior of a feature's column, and the joint density that chains trace."""

import math

from thali.model.features.packed.likelihood import log_likelihood
from thali.model.features.packed.state import PackedState, count_shifts
from thali.model.features.shared.ibp_prior import log_ownership, log_rate
from thali.model.jit.decorators import inlined, kernel


@inlined
def log_column(state: PackedState, m: int) -> float:
    """The rate of a feature with m given owners at given shifts relative to one another."""
    return log_rate(state, m) - (m - 1) * math.log(count_shifts(state))


@kernel
def log_joint(state: PackedState) -> float:
    """log P(Z) + log P(Y) + log P(shifts) + log P(X | Z, Y, shifts)."""
    s = state.scalars
    total = log_likelihood(state) + log_ownership(state)
    for k in range(s.n_features):
        total -= state.n_owners[k] * math.log(count_shifts(state))
        total += state.n_on[k] * math.log(s.theta) + (s.n_pixels - state.n_on[k]) * math.log1p(-s.theta)
    return total

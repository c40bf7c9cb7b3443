"""A proposal q for a feature's owners among some objects, and its probability.

It is a mixture. With probability UNINFORMED_SHARE the owners come from the one-parameter prior. Otherwise they are one
of the hints, which are read from the data, with errors at a Beta(1, n) rate among n objects.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.features.shared.counting import count_on
from thali.model.features.shared.ibp_prior import harmonic, one_parameter_log_rate, one_parameter_n_owners
from thali.model.jit.decorators import kernel
from thali.model.jit.random import log_add, pick, uniform

UNINFORMED_SHARE = 0.3


class Hints(NamedTuple):
    """Likely sets of owners, such as the objects in which one pixel is on. They must not depend on the state."""

    owners: np.ndarray  # (hints, objects)
    log_shares: np.ndarray


def hints_from(marks: np.ndarray) -> Hints:
    """One for each distinct column of `marks`, (objects, any). Those that mark no object count as marking all."""
    owners, counts = np.unique((marks | ~marks.any(0)).T, axis=0, return_counts=True)
    return Hints(np.ascontiguousarray(owners, np.uint8), np.log(counts / counts.sum()))


@kernel
def draw_subset(hints: Hints, stream: np.ndarray, among: np.ndarray, chosen: np.ndarray) -> None:
    """Mark the owners in `chosen`, which is blank."""
    n = count_on(among)
    uninformed, hint = uniform(stream) < UNINFORMED_SHARE, hints.owners[pick(stream, hints.log_shares, 0.0)]
    wanted = one_parameter_n_owners(n, stream)
    seen = errors = 0
    for i in range(len(among)):
        if among[i]:
            if uninformed:
                chosen[i] = uniform(stream) * (n - seen) < wanted
                wanted -= chosen[i] != 0
            else:
                wrong = uniform(stream) * (1 + n + seen) < 1 + errors
                chosen[i] = (hint[i] != 0) != wrong
                errors += wrong
            seen += 1


@kernel
def log_subset(hints: Hints, among: np.ndarray, chosen: np.ndarray) -> float:
    """log q(chosen | among). It is +inf for no owners, which makes the ratio of such a proposal 0."""
    n, m = count_on(among), count_on(chosen)
    if m == 0:
        return np.inf
    total = one_parameter_log_rate(UNINFORMED_SHARE / harmonic(n), n, m)
    log_scale = math.log((1 - UNINFORMED_SHARE) * n) - math.lgamma(2.0 * n + 1)
    for h in range(len(hints.owners)):
        errors, hint = 0, hints.owners[h]
        for i in range(len(among)):
            errors += among[i] & (hint[i] ^ chosen[i]) != 0
        log_errors = log_scale + math.lgamma(errors + 1.0) + math.lgamma(2.0 * n - errors)
        total = log_add(total, hints.log_shares[h] + log_errors)
    return total

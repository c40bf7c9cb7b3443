"""Resampling schemes. Each gives particle i, on average, count × weights[i] copies (see Douc & Cappé 2005).

Multinomial resampling inverts the cumulative weights at `count` independent uniforms. Each of the other schemes, which
`settings.RESAMPLING` lists by name, changes that in one or two ways:

    WHOLE_COPIES   particle i first gets ⌊count × weights[i]⌋ copies, and only the remainders are drawn
    STRATA         the nth quantile is (n + uniform) / count
    ONE_UNIFORM    all the strata use the same uniform
"""

import numpy as np

from thali.model.jit.decorators import entry, inlined
from thali.model.settings import ONE_UNIFORM, RESAMPLING, STRATA, WHOLE_COPIES


@inlined
def _invert(cumulative: np.ndarray, last: int, quantile: float) -> int:
    """The first particle whose cumulative weight exceeds the quantile, and none after `last`."""
    low, high = 0, last
    while low < high:
        middle = (low + high) // 2
        if cumulative[middle] > quantile * cumulative[last]:
            high = middle
        else:
            low = middle + 1
    return low


@entry
def count_copies(scheme: int, weights: np.ndarray, count: int, uniforms: np.ndarray) -> np.ndarray:
    """The weights sum to 1. The systematic scheme reads one uniform, and the others at most `count`."""
    copies, cumulative = np.empty(len(weights), np.int64), np.empty(len(weights))
    left, total, last = count, 0.0, 0
    for i in range(len(weights)):
        copies[i] = int(count * weights[i]) if scheme & WHOLE_COPIES else 0
        share = count * weights[i] - copies[i]
        left, total = left - copies[i], total + share
        cumulative[i] = total
        if share > 0:
            last = i
    for n in range(left):
        uniform = uniforms[0 if scheme & ONE_UNIFORM else n]
        copies[_invert(cumulative, last, (n + uniform) / count if scheme & STRATA else uniform)] += 1
    return copies


def resample(scheme: str, weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The ancestors of `count` equally weighted particles, in rising order."""
    uniforms = rng.random(1 if RESAMPLING[scheme] & ONE_UNIFORM else count)
    return np.repeat(np.arange(len(weights)), count_copies(RESAMPLING[scheme], weights, count, uniforms))

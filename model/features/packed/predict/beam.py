"""The sum over which features a new object owns, and where, by a beam. It suits a few features with many placements.

The features are decided in turn. Each path so far is continued by each option, and `width` of those are kept by
priority sampling: a path's priority is its promise over a uniform number, and one whose promise is below the first
priority that was left out is raised to that. Every path then keeps its expected weight, so the estimate is unbiased.

A path's promise is its weight times a bound on what the later features can add. They gain at most U, the log
probability that the lit pixels still lack, and at most the sum of what each would gain alone. So for any t from 0 to 1

    log Σ_rest weight × exp(gain) ≤ (1 − t) U + Σ_k log Σ_options weight × exp(t × gain alone).
"""

from typing import NamedTuple

import numpy as np

from thali.model.features.packed.predict.footprints import Footprints
from thali.model.features.shared.bits import fill, overlap
from thali.model.features.shared.log_space import log_uniform
from thali.model.jit.decorators import allocating, inlined, kernel
from thali.model.jit.random import HOPELESS, log_add, log_sum

BLENDS = 6  # values of t, evenly spaced
UNHELPFUL = 22.0  # nats by which options that are left out lie behind not owning the feature, at their best


class Paths(NamedTuple):
    planes: np.ndarray  # (paths, levels, words): plane c has the lit pixels that are covered more than c times
    log_weights: np.ndarray  # of the options so far, raised for the chance of being kept
    lacking: np.ndarray  # U


class Heap(NamedTuple):
    """The candidates with the highest priorities, the lowest first."""

    priorities: np.ndarray
    candidates: np.ndarray  # path × options + option


@allocating
def blended_factors(footprints: Footprints, on_log: np.ndarray) -> np.ndarray:
    """(features, BLENDS): each feature's term in the bound."""
    count, sizes = footprints.log_totals.shape
    factors, terms = np.empty((count, BLENDS)), np.empty(sizes)
    for k in range(count):
        for i in range(BLENDS):
            for size in range(sizes):
                terms[size] = footprints.log_totals[k, size] + size * (on_log[1] - on_log[0]) * i / (BLENDS - 1)
            factors[k, i] = log_sum(terms)
    return factors


@inlined
def log_bound(later: np.ndarray, lacking: float) -> float:
    """On the rest of a path's sum, its lit pixels' probability included. `later` has the later features' factors."""
    least = later[0]
    for i in range(1, BLENDS):
        least = min(least, later[i] - lacking * (i / (BLENDS - 1)))
    return least


@kernel
def _least_useful_size(footprints: Footprints, k: int, on_log: np.ndarray) -> int:
    totals = footprints.log_totals[k]
    for size in range(1, len(totals)):
        if totals[size] + size * (on_log[1] - on_log[0]) > totals[0] - UNHELPFUL:
            return size
    return len(totals)


@inlined
def _gain(planes: np.ndarray, mask: np.ndarray, on_log: np.ndarray) -> float:
    gain, c, at_least = 0.0, 0, overlap(mask, mask)
    while at_least:
        deeper = overlap(mask, planes[c])
        gain += (at_least - deeper) * (on_log[c + 1] - on_log[c])
        at_least, c = deeper, c + 1
    return gain


@kernel
def _replace_lowest(heap: Heap, priority: float, candidate: int) -> None:
    priorities, candidates, i = heap.priorities, heap.candidates, 0
    while 2 * i + 1 < len(priorities):
        child = 2 * i + 1
        child += child + 1 < len(priorities) and priorities[child + 1] < priorities[child]
        if priorities[child] >= priority:
            break
        priorities[i], candidates[i], i = priorities[child], candidates[child], child
    priorities[i], candidates[i] = priority, candidate


@kernel
def _compete(
    stream: np.ndarray, paths: Paths, footprints: Footprints, k: int, on_log: np.ndarray, later: np.ndarray, heap: Heap
) -> None:
    masks, log_weights, starts = footprints.masks[k], footprints.log_weights[k], footprints.starts[k]
    first = starts[_least_useful_size(footprints, k, on_log)]
    for p in range(len(paths.planes)):
        for place in range(starts[-1] - 1, first - 2, -1):
            option = place if place >= first else 0
            lacking = paths.lacking[p] - _gain(paths.planes[p], masks[option], on_log)
            promise = paths.log_weights[p] + log_weights[option] + log_bound(later, lacking)
            if promise > heap.priorities[0] - HOPELESS:
                priority = promise - log_uniform(stream)
                if priority > heap.priorities[0]:
                    _replace_lowest(heap, priority, p * len(masks) + option)


@allocating
def _continue(paths: Paths, footprints: Footprints, k: int, on_log: np.ndarray, later: np.ndarray, heap: Heap) -> Paths:
    """By the heap's candidates, all but the lowest."""
    (_, levels, words), width, size = paths.planes.shape, len(heap.candidates) - 1, 0
    planes, log_weights, lacking = np.empty((width, levels + 1, words), np.uint64), np.empty(width), np.empty(width)
    for i in range(1, width + 1):
        if heap.priorities[i] > -np.inf:
            p, option = divmod(heap.candidates[i], footprints.masks.shape[1])
            mask, before, after = footprints.masks[k, option], paths.planes[p], planes[size]
            for w in range(words):
                below = mask[w]
                for c in range(levels):
                    after[c, w], below = before[c, w] | below, before[c, w] & mask[w]
                after[levels, w] = 0
            lacking[size] = paths.lacking[p] - _gain(before, mask, on_log)
            least = heap.priorities[0] - log_bound(later, lacking[size])
            log_weights[size] = max(paths.log_weights[p] + footprints.log_weights[k, option], least)
            size += 1
    return Paths(planes[:size], log_weights[:size], lacking[:size])


@allocating
def _finish(paths: Paths, footprints: Footprints, k: int, on_log: np.ndarray) -> float:
    """The last feature is summed in full."""
    masks, log_weights, starts = footprints.masks[k], footprints.log_weights[k], footprints.starts[k]
    first, total = starts[_least_useful_size(footprints, k, on_log)], -np.inf
    terms = np.empty(starts[-1] - first + 1)
    for p in range(len(paths.planes)):
        terms[-1] = log_weights[0]
        for option in range(first, starts[-1]):
            terms[option - first] = log_weights[option] + _gain(paths.planes[p], masks[option], on_log)
        total = log_add(total, paths.log_weights[p] - paths.lacking[p] + log_sum(terms))
    return total


@allocating
def run_beam(
    stream: np.ndarray, footprints: Footprints, on_log: np.ndarray, factors: np.ndarray, order: np.ndarray, width: int
) -> tuple[float, float]:
    """The log of the sum over rows of weight × P(the lit pixels); and the highest priority that was left out.

    No path that was thinned out could have added more than that. It is −inf if the sum is exact.
    """
    lacking, left_out = -(footprints.log_totals.shape[1] - 1) * on_log[0], -np.inf
    if len(order) == 0:
        return -lacking, left_out
    paths = Paths(np.zeros((1, 1, footprints.masks.shape[2]), np.uint64), np.zeros(1), np.full(1, lacking))
    later, heap = sum_factors(factors), Heap(np.empty(width + 1), np.zeros(width + 1, np.int64))
    for k in order[:-1]:
        for i in range(BLENDS):
            later[i] -= factors[k, i]
        fill(heap.priorities, -np.inf)
        _compete(stream, paths, footprints, k, on_log, later, heap)
        left_out = max(left_out, heap.priorities[0])
        paths = _continue(paths, footprints, k, on_log, later, heap)
    return _finish(paths, footprints, order[-1], on_log), left_out


@allocating
def sum_factors(factors: np.ndarray) -> np.ndarray:
    total = np.zeros(BLENDS)
    for k in range(len(factors)):
        for i in range(BLENDS):
            total[i] += factors[k, i]
    return total

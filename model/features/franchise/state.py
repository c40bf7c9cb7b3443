"""The working state of the franchise. A feature belongs to one category, and is tied to an image that others may use.

Features and images sit in slots, some of them free. An object that owns two features with one image is covered twice.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.features.shared.counting import count_on
from thali.model.features.shared.ibp_prior import harmonic, log_orderings, one_parameter_log_rate
from thali.model.jit.decorators import inlined, kernel

FREE = -1


class FranchiseState(NamedTuple):
    alpha: float
    beta: float
    theta: float
    inverse_temperature: float
    off_log: float  # log P(off | cover c) is off_log + c off_gain
    off_gain: float
    on_log: np.ndarray  # log P(on | cover c)
    data: np.ndarray  # (pixels, objects)
    first_alike: np.ndarray  # (pixels,): the first pixel with the same data
    labels: np.ndarray  # (objects,)
    sizes: np.ndarray  # (categories,)
    owners: np.ndarray  # (slots, objects)
    categories: np.ndarray  # (slots,): each feature's category
    ties: np.ndarray  # (slots,): each feature's image, or FREE
    images: np.ndarray  # (slots, pixels)
    uses: np.ndarray  # (slots,): how many features are tied to each image
    cover: np.ndarray  # (pixels, objects)


@inlined
def log_gain(state: FranchiseState, d: int, n: int, held: int, added: int) -> float:
    """The gain in log likelihood at one pixel from so much more cover, once `held` of its cover is taken away."""
    c = state.cover[d, n] - held
    return state.on_log[c + added] - state.on_log[c] if state.data[d, n] else added * state.off_gain


@kernel
def cover_object(state: FranchiseState, n: int, image: int, times: int) -> None:
    for d in range(len(state.data)):
        state.cover[d, n] += times * state.images[image, d]


@kernel
def add_to_cover(state: FranchiseState, f: int, times: int) -> None:
    """Add feature f to its owners' cover, or with −1 remove it."""
    for n in range(len(state.labels)):
        if state.owners[f, n]:
            cover_object(state, n, state.ties[f], times)


@kernel
def tie(state: FranchiseState, f: int, image: int) -> None:
    state.ties[f] = image
    state.uses[image] += 1
    add_to_cover(state, f, 1)


@kernel
def untie(state: FranchiseState, f: int) -> None:
    add_to_cover(state, f, -1)
    state.uses[state.ties[f]] -= 1
    state.ties[f] = FREE


@kernel
def first_with(values: np.ndarray, value: int) -> int:
    i = 0
    while values[i] != value:
        i += 1
    return i


@kernel
def log_joint(state: FranchiseState) -> float:
    """Σ_categories log P(Z) + log CRP(ties) + log P(images) + log P(X | all that)."""
    total = math.lgamma(state.beta) - math.lgamma(state.beta + count_on(state.uses)) - log_orderings(state.owners)
    for size in state.sizes:
        total -= state.alpha * harmonic(size)
    for slot in range(len(state.ties)):
        if state.ties[slot] != FREE:
            members = state.sizes[state.categories[slot]]
            total += one_parameter_log_rate(state.alpha, members, count_on(state.owners[slot]))
        if state.uses[slot]:
            n_on = count_on(state.images[slot])
            total += math.log(state.beta) + math.lgamma(state.uses[slot] + 0.0)
            total += n_on * math.log(state.theta) + (len(state.data) - n_on) * math.log1p(-state.theta)
    for d in range(len(state.data)):
        for n in range(len(state.labels)):
            c = state.cover[d, n]
            total += state.on_log[c] if state.data[d, n] else state.off_log + c * state.off_gain
    return total

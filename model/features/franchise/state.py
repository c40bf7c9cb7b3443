"""The working state of the franchise. A feature belongs to one category, and is tied to an image that others may use.

Features and images sit in slots, some of them free. An object that owns two features with one image is covered twice.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.model.features.shared.edits import count_on, harmonic, log_orderings, log_rate
from thali.model.jit.decorators import inlined, kernel

FREE = -1


class Franchise(NamedTuple):
    alpha: float
    beta: float
    theta: float
    power: float  # 1 / temperature
    off_log: float  # log P(off | cover c) is off_log + c off_gain
    off_gain: float
    on_log: np.ndarray  # log P(on | cover c)
    data: np.ndarray  # (pixels, objects)
    twins: np.ndarray  # (pixels,): the first pixel with the same data
    labels: np.ndarray  # (objects,)
    sizes: np.ndarray  # (categories,)
    owners: np.ndarray  # (slots, objects)
    homes: np.ndarray  # (slots,): each feature's category
    ties: np.ndarray  # (slots,): each feature's image, or FREE
    images: np.ndarray  # (slots, pixels)
    uses: np.ndarray  # (slots,): how many features are tied to each image
    cover: np.ndarray  # (pixels, objects)


@inlined
def log_gain(s: Franchise, d: int, n: int, held: int, added: int) -> float:
    """The gain in log likelihood at one pixel from so much more cover, once `held` of its cover is taken away."""
    c = s.cover[d, n] - held
    return s.on_log[c + added] - s.on_log[c] if s.data[d, n] else added * s.off_gain


@kernel
def add_cover(s: Franchise, n: int, image: int, times: int) -> None:
    for d in range(len(s.data)):
        s.cover[d, n] += times * s.images[image, d]


@kernel
def lay(s: Franchise, f: int, times: int) -> None:
    """Add feature f to its owners' cover, or with −1 lift it."""
    for n in range(len(s.labels)):
        if s.owners[f, n]:
            add_cover(s, n, s.ties[f], times)


@kernel
def tie(s: Franchise, f: int, image: int) -> None:
    s.ties[f] = image
    s.uses[image] += 1
    lay(s, f, 1)


@kernel
def untie(s: Franchise, f: int) -> None:
    lay(s, f, -1)
    s.uses[s.ties[f]] -= 1
    s.ties[f] = FREE


@kernel
def first_with(values: np.ndarray, value: int) -> int:
    i = 0
    while values[i] != value:
        i += 1
    return i


@kernel
def log_joint(s: Franchise) -> float:
    """Σ_categories log P(Z) + log CRP(ties) + log P(images) + log P(X | all that)."""
    total = math.lgamma(s.beta) - math.lgamma(s.beta + count_on(s.uses)) - log_orderings(s.owners)
    for size in s.sizes:
        total -= s.alpha * harmonic(size)
    for slot in range(len(s.ties)):
        if s.ties[slot] != FREE:
            total += log_rate(s.alpha, s.sizes[s.homes[slot]], count_on(s.owners[slot]))
        if s.uses[slot]:
            ink = count_on(s.images[slot])
            total += math.log(s.beta) + math.lgamma(s.uses[slot] + 0.0)
            total += ink * math.log(s.theta) + (len(s.data) - ink) * math.log1p(-s.theta)
    for d in range(len(s.data)):
        for n in range(len(s.labels)):
            total += s.on_log[s.cover[d, n]] if s.data[d, n] else s.off_log + s.cover[d, n] * s.off_gain
    return total

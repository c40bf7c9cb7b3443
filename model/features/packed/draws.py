"""Draws at rest: any number of them, with any numbers of features, in four plain arrays."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from thali.model.features.packed.likelihood import reset_noise
from thali.model.features.packed.shifts import Torus
from thali.model.features.packed.state import NOT_OWNED, Buffet, blank_slot, index_image, place
from thali.model.features.shared.bits import copy_into, fill
from thali.model.features.shared.spec import PARAMETERS
from thali.model.jit.decorators import kernel
from thali.model.protocol import Arrays


class Population(NamedTuple):
    starts: np.ndarray  # (draws + 1,): draw p has the features starts[p] to starts[p + 1] − 1
    placement: np.ndarray  # (all features, objects seen): a shift, or NOT_OWNED
    images: np.ndarray  # (all features, words)
    parameters: np.ndarray  # (draws, PARAMETERS)


def from_arrays(arrays: Arrays) -> Population:
    # Arrays that came through Ray or a checkpoint may be read-only, which Numba would compile for separately.
    return Population(*(np.require(arrays[name], requirements=("C", "W")) for name in Population._fields))


def featureless(parameters: np.ndarray, n_objects: int, words: int) -> Population:
    starts = np.zeros(len(parameters) + 1, np.int64)
    return Population(starts, np.zeros((0, n_objects), np.int32), np.zeros((0, words), np.uint64), parameters)


def single(placement: np.ndarray, images: np.ndarray, parameters: np.ndarray) -> Population:
    return Population(np.array([0, len(images)]), np.ascontiguousarray(placement, np.int32), images, parameters)


def reserve(draws: int, b: Any) -> Population:
    """Space to save this many draws from the working state of either engine."""
    rows = draws * len(b.n_owners)
    return Population(
        np.zeros(draws + 1, np.int64),
        np.empty((rows, b.s["n_objects"]), np.int32),
        np.empty((rows, -(-b.s["n_pixels"] // 64)), np.uint64),
        np.empty((draws, len(PARAMETERS))),
    )


def trimmed(reserved: Population) -> Population:
    used = reserved.starts[-1]
    return reserved._replace(placement=reserved.placement[:used].copy(), images=reserved.images[:used].copy())


def take(population: Population, draws: np.ndarray) -> Population:
    first = population.starts[draws]
    sizes = population.starts[draws + 1] - first
    starts = np.concatenate([[0], np.cumsum(sizes)])
    rows = np.arange(starts[-1]) + np.repeat(first - starts[:-1], sizes)
    return Population(starts, population.placement[rows], population.images[rows], population.parameters[draws])


def batches(population: Population) -> Iterator[Population]:
    """A few draws at a time, which bounds the space reserved for them."""
    count = len(population.parameters)
    for first in range(0, count, 256):
        yield take(population, np.arange(first, min(first + 256, count)))


def join(parts: Sequence[Population]) -> Population:
    starts = np.concatenate([[0], *(np.diff(part.starts) for part in parts)]).cumsum()
    return Population(starts, *(np.concatenate(arrays) for arrays in list(zip(*parts, strict=True))[1:]))


@kernel
def load(b: Buffet, torus: Torus, population: Population, p: int) -> None:
    """Make draw p the working state. Objects that it has not seen own nothing."""
    s, values = b.s, population.parameters[p]
    s.alpha, s.epsilon, s.lam, s.theta, s.beta = values[0], values[1], values[2], values[3], 1.0
    reset_noise(b)
    for n in range(s.n_objects):
        for c in range(1, b.depth[n] + 1):
            fill(b.planes[c, n], 0)
        b.depth[n] = b.spill[n] = 0
    first = population.starts[p]
    s.n_features = population.starts[p + 1] - first
    for k in range(s.n_features):
        blank_slot(b, k)
        copy_into(b.images[k, 0], population.images[first + k])
        index_image(b, torus, k)
        for n in range(population.placement.shape[1]):
            if population.placement[first + k, n] != NOT_OWNED:
                place(b, n, k, population.placement[first + k, n])


@kernel
def save(b: Buffet, population: Population, p: int) -> None:
    """Write the working state as draw p. Draws are saved in order."""
    s, values, first = b.s, population.parameters[p], population.starts[p]
    values[0], values[1], values[2], values[3] = s.alpha, s.epsilon, s.lam, s.theta
    population.starts[p + 1] = first + s.n_features
    for k in range(s.n_features):
        copy_into(population.images[first + k], b.images[k, 0])
        for n in range(s.n_objects):
            population.placement[first + k, n] = b.placement[k, n]

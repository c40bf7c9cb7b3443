"""Stored draws of a noisy-OR model: any number of them, with any numbers of features, in four plain arrays."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from thali.model.protocol import Arrays

PARAMETERS = ("alpha", "epsilon", "lam", "theta")
NOT_OWNED = -1


class FeatureDraws(NamedTuple):
    """Checkpoints store these arrays under the names of the fields, which therefore must not change."""

    starts: np.ndarray  # (draws + 1,): draw p has the features starts[p] to starts[p + 1] − 1
    placement: np.ndarray  # (all features, objects seen): a transformation, or NOT_OWNED
    images: np.ndarray  # (all features, words)
    parameters: np.ndarray  # (draws, PARAMETERS)


def from_arrays(arrays: Arrays) -> FeatureDraws:
    # Arrays that came through Ray or a checkpoint may be read-only, which Numba would compile for separately.
    return FeatureDraws(*(np.require(arrays[name], requirements=("C", "W")) for name in FeatureDraws._fields))


def in_input_order(draw: Arrays) -> Arrays:
    """A shuffled filter's draw has its objects in the order presented."""
    if "presented" not in draw:
        return draw
    return {name: draw[name] for name in FeatureDraws._fields} | {
        "placement": draw["placement"][:, np.argsort(draw["presented"])]
    }


def featureless(parameters: np.ndarray, n_objects: int, words: int) -> FeatureDraws:
    starts = np.zeros(len(parameters) + 1, np.int64)
    return FeatureDraws(starts, np.zeros((0, n_objects), np.int32), np.zeros((0, words), np.uint64), parameters)


def single(placement: np.ndarray, images: np.ndarray, parameters: np.ndarray) -> FeatureDraws:
    return FeatureDraws(np.array([0, len(images)]), np.ascontiguousarray(placement, np.int32), images, parameters)


def reserve(count: int, state: Any) -> FeatureDraws:
    """Space to save this many draws from the working state of either engine."""
    rows = count * len(state.n_owners)
    return FeatureDraws(
        np.zeros(count + 1, np.int64),
        np.empty((rows, state.scalars["n_objects"]), np.int32),
        np.empty((rows, -(-state.scalars["n_pixels"] // 64)), np.uint64),
        np.empty((count, len(PARAMETERS))),
    )


def trimmed(reserved: FeatureDraws) -> FeatureDraws:
    used = reserved.starts[-1]
    return reserved._replace(placement=reserved.placement[:used].copy(), images=reserved.images[:used].copy())


def take(draws: FeatureDraws, indices: np.ndarray) -> FeatureDraws:
    first = draws.starts[indices]
    sizes = draws.starts[indices + 1] - first
    starts = np.concatenate([[0], np.cumsum(sizes)])
    rows = np.arange(starts[-1]) + np.repeat(first - starts[:-1], sizes)
    return FeatureDraws(starts, draws.placement[rows], draws.images[rows], draws.parameters[indices])


def batches(draws: FeatureDraws) -> Iterator[FeatureDraws]:
    """A few draws at a time, which bounds the space reserved for them."""
    count = len(draws.parameters)
    for first in range(0, count, 256):
        yield take(draws, np.arange(first, min(first + 256, count)))


def join(parts: Sequence[FeatureDraws]) -> FeatureDraws:
    starts = np.concatenate([[0], *(np.diff(part.starts) for part in parts)]).cumsum()
    return FeatureDraws(starts, *(np.concatenate(arrays) for arrays in list(zip(*parts, strict=True))[1:]))

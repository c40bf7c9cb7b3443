"""Matches feature images across draws and chains, whose features come in no fixed order and perhaps shifted.

Draws are taken in turn. Each draw's features are paired one to one with the mean images found so far, the most alike
first, and a feature that is like none of them starts a new one. Similarity is Dice's 2 a·b / (a·a + b·b), at the best
wrapped shift. Many groups of chains are matched side by side, along the first axis of every array.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

SHIFT_AXES = {"none": (), "horizontal": (-1,), "vertical": (-2,), "both": (-2, -1)}
LEAST_SIMILARITY = 0.5
CANDIDATES = 4  # mean images against which a feature is tried at every shift
BLANK = 1e-6  # makes two blank images alike


class Matching(NamedTuple):
    labels: np.ndarray  # (features,): the slot of each feature's mean image, or −1 if that was forgotten
    means: np.ndarray  # (groups, slots, ...)
    counts: np.ndarray  # (groups, slots)


def most_slots(most_features: int) -> int:
    """How many mean images are remembered, where a draw has at most this many features."""
    return 3 * most_features + 50


def cross_correlation(a: np.ndarray, b: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    """(..., height, width): a · roll(b, shift) for every shift along `axes`. An axis that is not shifted has size 1."""
    return _by_shift(fft.rfftn(a, axes=axes) * fft.rfftn(b, axes=axes).conj(), a.shape, axes)


def _by_shift(cross_spectrum: np.ndarray, shape: tuple[int, ...], axes: tuple[int, ...]) -> np.ndarray:
    for axis in {-2, -1} - set(axes):
        cross_spectrum = cross_spectrum.sum(axis, keepdims=True)
    # Rounding lets equal overlaps tie, and so resolve the same way on every machine.
    return fft.irfftn(cross_spectrum, [shape[axis] for axis in axes], axes=axes).round(6)


def match_features(images: np.ndarray, places: np.ndarray, shifts: str) -> Matching:
    """`places` is (groups, draws, most features): indices into `images`, or −1 where a draw has fewer."""
    n_groups, _, most_features = places.shape
    sums = np.zeros((n_groups, 0, *images.shape[1:]))
    counts, founders = np.zeros((2, n_groups, 0), int)  # a mean image is known by the feature that began it
    founder_of = np.full(len(images), -1)
    for draw in places.swapaxes(0, 1):
        features, unpaired, paired = images[draw].astype(float), draw >= 0, np.zeros(counts.shape, bool)
        if counts.size:
            group, feature, slot, aligned = _pair(features, unpaired, sums, counts, SHIFT_AXES[shifts])
            sums[group, slot] += aligned
            counts[group, slot] += 1
            founder_of[draw[group, feature]] = founders[group, slot]
            unpaired[group, feature], paired[group, slot] = False, True

        needed = min(((counts > 0).sum(1) + unpaired.sum(1)).max(), most_slots(most_features))
        if needed > counts.shape[1]:
            sums, counts, founders, paired = (_widen(array, needed) for array in (sums, counts, founders, paired))
        # New images take the empty slots, then those of the rarest and oldest.
        vacancies = np.lexsort((founders, counts, paired))
        group, feature = unpaired.nonzero()
        slot, new = vacancies[group, unpaired.cumsum(1)[group, feature] - 1], draw[group, feature]
        sums[group, slot], counts[group, slot] = features[group, feature], 1
        founders[group, slot] = founder_of[new] = new

    slot_of = np.full(len(images), -1)
    slot_of[founders[counts > 0]] = counts.nonzero()[1]
    return Matching(slot_of[founder_of], (sums.T / np.maximum(counts.T, 1)).T, counts)


def _widen(array: np.ndarray, slots: int) -> np.ndarray:
    return np.pad(array, [(0, slots - array.shape[1] if axis == 1 else 0) for axis in range(array.ndim)])


def _flat(images: np.ndarray) -> np.ndarray:
    return images.reshape(*images.shape[:2], -1)


def _dice(features: np.ndarray, sums: np.ndarray, counts: np.ndarray, overlap: np.ndarray | None = None) -> np.ndarray:
    """(groups, features, slots), and −1 for an empty slot. Sums of binary images are exact, unlike their means."""
    a, b, count = _flat(features), _flat(sums), np.maximum(counts, 1)[:, None]
    overlap = a @ b.mT if overlap is None else overlap
    sizes = np.vecdot(a, a)[..., None] + np.vecdot(b, b)[:, None] / count**2
    return np.where(counts[:, None] > 0, (2 * overlap / count + BLANK) / (sizes + BLANK), -1)


def _most_alike_first(similarity: np.ndarray) -> tuple[np.ndarray, ...]:
    """Pairs that are each other's best are those that taking the best pair, again and again, would give."""
    left, chosen = np.where(similarity >= LEAST_SIMILARITY, similarity, 0), np.zeros(similarity.shape, bool)
    while left.any():
        best = left.argmax(2)
        mutual = np.take_along_axis(left.argmax(1), best, 1) == np.arange(left.shape[1])
        group, feature = (mutual & left.any(2)).nonzero()
        slot = best[group, feature]
        chosen[group, feature, slot] = True
        left[group, feature] = left[group, :, slot] = 0
    return chosen.nonzero()


def _pair(
    features: np.ndarray, present: np.ndarray, sums: np.ndarray, counts: np.ndarray, axes: tuple[int, ...]
) -> tuple[np.ndarray, ...]:
    """The group, feature and slot of each pair, and the feature's image moved onto the slot's."""
    if not axes:
        group, feature, slot = _most_alike_first(_dice(features, sums, counts) * present[..., None])
        return group, feature, slot, features[group, feature]

    # A shift leaves the amplitude spectrum alone, so images that match at some shift have like spectra.
    own, known = fft.rfftn(features, axes=axes), fft.rfftn(sums, axes=axes)
    nearest = np.argsort(-_dice(np.abs(own), np.abs(known), counts).round(6), kind="stable")[..., :CANDIDATES]
    group, feature = (index[:, None] for index in present.nonzero())
    tried = group, feature, nearest[present]
    correlation = _by_shift(known[group, nearest[present]] * own[group, feature].conj(), sums.shape, axes)
    overlap, shift = np.zeros((*present.shape, counts.shape[1])), np.zeros((*present.shape, counts.shape[1]), int)
    overlap[tried], shift[tried] = _flat(correlation).max(-1), _flat(correlation).argmax(-1)

    group, feature, slot = _most_alike_first(_dice(features, sums, counts, overlap) * present[..., None])
    down, right = np.divmod(shift[group, feature, slot, None, None], correlation.shape[-1])
    height, width = features.shape[2:]
    rows, columns = (np.arange(height)[:, None] - down) % height, (np.arange(width) - right) % width
    return group, feature, slot, features[group[:, None, None], feature[:, None, None], rows, columns]

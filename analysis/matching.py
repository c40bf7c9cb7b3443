"""Matches feature images across draws and chains, whose features come in no fixed order and perhaps shifted.

Draws are taken in turn. Each draw's features are paired one to one with the mean images found so far, so as to make
the total similarity greatest, and a feature that is like none of them starts a new one. Similarity is Dice's
2 a·b / (a·a + b·b), at the best wrapped shift.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.optimize import linear_sum_assignment

SHIFT_AXES = {"none": (), "horizontal": (-1,), "vertical": (-2,), "both": (-2, -1)}
LEAST_SIMILARITY = 0.6
CANDIDATES = 6  # mean images against which a feature is tried at every shift
BLANK = 1e-6  # makes two blank images alike


class Matching(NamedTuple):
    labels: np.ndarray  # of each feature: its mean image, or −1 if that was too rare to keep
    images: np.ndarray  # (means, pixels)


def cross_correlation(a: np.ndarray, b: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    """(..., height, width): a · roll(b, shift) for every shift along `axes`. An axis that is not shifted has size 1."""
    spectrum = fft.rfftn(a, axes=axes) * fft.rfftn(b, axes=axes).conj()
    spectrum = spectrum.sum(tuple({-2, -1} - set(axes)), keepdims=True)
    return fft.irfftn(spectrum, [a.shape[axis] for axis in axes], axes=axes)


def match_features(images: np.ndarray, starts: Sequence[int], shape: tuple[int, ...], shifts: str) -> Matching:
    """`images` is (features, pixels), draw after draw, and `starts` says where each draw begins."""
    axes, stops = SHIFT_AXES[shifts], [*starts[1:], len(images)]
    room = 4 * max(stop - start for start, stop in zip(starts, stops, strict=True)) + 50
    labels = np.empty(len(images), int)
    means, counts = np.empty((0, images.shape[1]), np.float32), np.empty(0, np.float32)
    for start, stop in zip(starts, stops, strict=True):
        features, found = images[start:stop], labels[start:stop]
        found[:] = -1
        if len(means):
            which, into, aligned = _pair_shifted(features, means, shape, axes) if axes else _pair(features, means)
            counts[into] += 1
            means[into] += (aligned - means[into]) / counts[into, None]
            found[which] = into
        new = (found < 0).nonzero()[0]
        if len(new):
            found[new] = np.arange(len(means), len(means) + len(new))
            means, counts = np.concatenate([means, features[new]]), np.append(counts, np.ones(len(new), np.float32))
        if len(means) > room:  # forget the rarest, and of those the oldest
            kept = np.sort(np.argsort(counts, kind="stable")[-(room * 3 // 4) :])
            renamed = np.full(len(means) + 1, -1)
            renamed[kept] = np.arange(len(kept))
            means, counts, labels[:stop] = means[kept], counts[kept], renamed[labels[:stop]]
    return Matching(labels, means)


def _dice(overlap: np.ndarray, features: np.ndarray, means: np.ndarray) -> np.ndarray:
    return (2 * overlap + BLANK) / (np.vecdot(features, features)[:, None] + np.vecdot(means, means) + BLANK)


def _assign(similarity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    alike = similarity >= LEAST_SIMILARITY
    which, into = linear_sum_assignment(similarity * alike, maximize=True)
    paired = alike[which, into]
    return which[paired], into[paired]


def _pair(features: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    which, into = _assign(_dice(features @ means.T, features, means))
    return which, into, features[which]


def _pair_shifted(
    features: np.ndarray, means: np.ndarray, shape: tuple[int, ...], axes: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    a, b = features.reshape(-1, *shape), means.reshape(-1, *shape)
    candidates = np.broadcast_to(np.arange(len(b)), (len(a), len(b)))
    if len(b) > CANDIDATES:
        # A shift leaves the amplitude spectrum alone, so the spectra's similarity bounds that at any shift.
        spectra = [np.abs(fft.fftn(x, axes=axes, norm="ortho")).reshape(len(x), -1) for x in (a, b)]
        bound = _dice(spectra[0] @ spectra[1].T, features, means)
        candidates = np.argpartition(-bound, CANDIDATES)[:, :CANDIDATES]
    correlation = cross_correlation(b[candidates], a[:, None], axes)
    by_shift, tried = correlation.reshape(*candidates.shape, -1), (np.arange(len(a))[:, None], candidates)
    overlap, best = np.full((len(a), len(b)), -1.0), np.zeros((len(a), len(b)), int)
    overlap[tried], best[tried] = by_shift.max(-1), by_shift.argmax(-1)
    which, into = _assign(_dice(overlap, features, means))
    down, right = np.divmod(best[which, into], correlation.shape[-1])
    rows, columns = (np.arange(shape[0]) - down[:, None]) % shape[0], (np.arange(shape[1]) - right[:, None]) % shape[1]
    aligned = a[which[:, None, None], rows[:, :, None], columns[:, None, :]]
    return which, into, aligned.reshape(len(which), features.shape[1])

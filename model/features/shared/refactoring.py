"""Other ways to factor the same ink into features, for the search to try. They work under any transformations.

A feature may be too general: its owners then fall into kinds, each of which has more ink in common. Two features may be
pieces of one: many objects then have them in the same relation. Or a feature may be a whole that the others can build.
Each case needs many owners to change at once, which no move of the chain is likely to propose.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from thali.model.features.shared.bits import pack, unpack
from thali.model.features.shared.draws import NOT_OWNED, FeatureDraws, single
from thali.model.features.shared.pixels import Pixels
from thali.model.features.shared.spec import NoisyOrSpec

MOST_KINDS, PIVOTS = 5, 6  # of one feature's owners; the pixels that are tried for telling two kinds apart
FEWEST_OWNERS = 3
WORTH_TRYING = -15.0  # nats: Gibbs sweeps may yet make up such a loss
BELOW_ONE = math.nextafter(1, 0)  # for an ε too small to subtract from 1, which would make a gain infinite


class Refactoring(NamedTuple):
    promise: float  # about what the log joint gains, with the images summed out
    changed: tuple[int, ...]  # the features that lose the new features' owners
    owners: list[np.ndarray]  # of each new feature. They place it as they placed the first of `changed`.
    images: list[np.ndarray]


def _log_columns(spec: NoisyOrSpec, pixels: Pixels, alpha: float) -> np.ndarray:
    """By m, the log rate of a feature with m given owners, which place it in given ways relative to one another."""
    n, ways = len(pixels.values), spec.transformations.bounds(pixels.shape)[1]
    log_sets = np.cumsum(np.log(np.arange(n, 0, -1) / np.arange(1, n + 1)))
    return np.append(0, math.log(alpha) + spec.ibp_prior.log_sizes(n)[1:] - log_sets - np.arange(n) * math.log(ways))


class _Factors:
    """One draw on dense arrays."""

    def __init__(self, spec: NoisyOrSpec, pixels: Pixels, draw: FeatureDraws) -> None:
        self.spec, self.values, self.draw = spec, pixels.values, draw
        self.n_pixels = pixels.values.shape[1]
        self.owned, self.theta = draw.placement != NOT_OWNED, draw.parameters[0, 3]
        self.images = unpack(draw.images, self.n_pixels + 1)  # the last pixel is the source of those that have none
        used, which = np.unique(np.maximum(draw.placement, 0), return_inverse=True)
        self.sources = spec.transformations.sources(pixels.shape, self.n_pixels, used)
        self.which = which.reshape(self.owned.shape)
        self.log_columns = _log_columns(spec, pixels, draw.parameters[0, 0])
        # For each feature, (its owners, pixels): its image as they place it.
        self.placed = [image[self.maps(k)] for k, image in enumerate(self.images)]
        self.cover = np.zeros(self.values.shape, np.int32)
        for owners, placed in zip(self.owned, self.placed, strict=True):
            self.cover[owners] += placed

    def maps(self, k: int) -> np.ndarray:
        """(its owners, pixels): the pixel of image k that each reads."""
        return self.sources[self.which[k, self.owned[k]]]

    def log_image(self, image: np.ndarray) -> float:
        return image.sum() * math.log(self.theta / (1 - self.theta)) + self.n_pixels * math.log1p(-self.theta)

    def gains(self, k: int) -> np.ndarray:
        """(its owners, pixels): what each would gain from each pixel of image k, given the other features."""
        _, epsilon, lam, _ = self.draw.parameters[0]
        others, values = self.cover[self.owned[k]] - self.placed[k], self.values[self.owned[k]]
        # Rounding here breaks ties between cuts, so another formula would need a new revision of the model.
        if_on = np.diff(np.log1p(-min(1 - epsilon, BELOW_ONE) * (1 - lam) ** np.arange(others.max() + 2)))
        gains = np.where(values == 1, if_on[others], (values == 0) * math.log1p(-lam))
        targets = self.maps(k) + np.arange(len(gains))[:, None] * (self.n_pixels + 1)
        return np.bincount(targets.ravel(), gains.ravel(), gains.size + len(gains)).reshape(len(gains), -1)[:, :-1]

    def log_kind(self, fields: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """The weight of features whose owners gain these totals from each pixel, with the images summed out."""
        images = np.logaddexp(math.log1p(-self.theta), math.log(self.theta) + fields).sum(-1)
        return images + self.log_columns[sizes]


def _best_cut(factors: _Factors, gains: np.ndarray) -> tuple[float, np.ndarray]:
    """What is gained by dividing these owners by whether they want one pixel, and those that do."""
    wanting = gains > 0
    counts, wanted, whole = wanting.sum(0), np.maximum(gains, 0).sum(0), gains.sum(0)
    at_stake = np.minimum(wanted, wanted - whole) * (np.minimum(counts, len(gains) - counts) >= FEWEST_OWNERS)
    pivots = np.argsort(-at_stake, kind="stable")[: min(PIVOTS, np.count_nonzero(at_stake))]
    if not len(pivots):
        return -np.inf, counts
    sides, sizes = wanting[:, pivots].T, counts[pivots]
    fields = np.einsum("so,op->sp", sides.astype(float), gains)  # too small to be worth waking the BLAS threads
    change = factors.log_kind(fields, sizes) + factors.log_kind(whole - fields, len(gains) - sizes)
    return change.max() - factors.log_kind(whole[None], np.array([len(gains)]))[0], sides[change.argmax()]


def _specialise(factors: _Factors, k: int) -> Iterator[Refactoring]:
    """Give each kind of owner a feature of its own. A first cut may lose, and the second gain."""
    owners = np.flatnonzero(factors.owned[k])
    if len(owners) < 2 * FEWEST_OWNERS:
        return
    gains, promise, found = factors.gains(k), 0.0, []
    kinds = [(np.arange(len(owners)), *_best_cut(factors, gains))]
    while len(kinds) < MOST_KINDS and promise > 4 * WORTH_TRYING:
        members, change, side = kinds.pop(int(np.argmax([kind[1] for kind in kinds])))
        if change == -np.inf:
            break
        promise += change
        kinds += [(part, *_best_cut(factors, gains[part])) for part in (members[side], members[~side])]
        images = [gains[kind[0]].sum(0) > math.log(1 / factors.theta - 1) for kind in kinds]
        found.append(Refactoring(promise, (k,), [owners[kind[0]] for kind in kinds], images))
    yield from sorted(found, key=lambda each: each.promise)[-1:]


def _conjoin(factors: _Factors, j: int) -> Iterator[Refactoring]:
    """Make one feature of j and a later one, for the objects that have them in one relation."""
    owned, maps, n_owners = factors.owned, factors.maps(j), factors.owned.sum(1)
    weights = np.random.default_rng(0).integers(2**40, size=factors.n_pixels + 1)[maps]
    for k in range(j + 1, len(owned)):
        both, fewest = owned[j] & owned[k], min(FEWEST_OWNERS, n_owners[j], n_owners[k])
        if np.count_nonzero(both) < fewest:
            continue
        placed = factors.placed[k][both[owned[k]]]
        hashes = (weights[both[owned[j]]] * placed).sum(1)  # of image k as seen in j's frame
        relations, firsts, counts = np.unique(hashes, return_index=True, return_counts=True)
        if counts[commonest := counts.argmax()] < fewest:
            continue
        image, first = factors.images[j].copy(), firsts[commonest]
        image[maps[both[owned[j]]][first, placed[first] == 1]] = 1
        promise = factors.log_columns[counts[commonest]] + factors.log_image(image[:-1])
        for old in (j, k):
            left = n_owners[old] - counts[commonest]
            promise += factors.log_columns[left] - factors.log_columns[n_owners[old]]
            promise -= 0 if left else factors.log_image(factors.images[old])
        yield Refactoring(promise, (j, k), [np.flatnonzero(both)[hashes == relations[commonest]]], [image[:-1]])


def _apply(draw: FeatureDraws, change: Refactoring) -> FeatureDraws:
    placement, added = draw.placement.copy(), np.full((len(change.owners), draw.placement.shape[1]), NOT_OWNED)
    for row, owners in zip(added, change.owners, strict=True):
        row[owners] = draw.placement[change.changed[0], owners]
        placement[np.array(change.changed)[:, None], owners] = NOT_OWNED
    placement, images = np.vstack([placement, added]), np.vstack([draw.images, pack(np.array(change.images))])
    owned = (placement != NOT_OWNED).any(1)
    return single(placement[owned], images[owned], draw.parameters)


def refactorings(spec: NoisyOrSpec, pixels: Pixels, draw: FeatureDraws) -> Iterator[FeatureDraws]:
    """The most promising first. Then the draw without each feature, from the least owned."""
    factors = _Factors(spec, pixels, draw)
    changes = [each for k in range(len(draw.images)) for find in (_conjoin, _specialise) for each in find(factors, k)]
    for change in sorted(changes, key=lambda each: -each.promise):
        if change.promise > WORTH_TRYING:
            yield _apply(draw, change)
    for k in np.argsort(factors.owned.sum(1), kind="stable"):
        yield single(np.delete(draw.placement, k, 0), np.delete(draw.images, k, 0), draw.parameters)

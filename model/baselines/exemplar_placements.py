"""Copies of an image that are transformed before they get their noise.

The probability of a copy is the mean over the transformations, under the prior that the transformed IBP gives them.
Between binary images it depends only on how many pixels differ. So a pair is compared once, and keeps the chance of
each number of mismatches, from which any specificity's answer follows.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from thali.model.baselines.similarity import Similarity
from thali.model.transformations import Transformations

PIXELS_AT_ONCE = 2**22
MOST_CHANCES = 2**17  # in one `Mismatches` that is kept
KEPT = 256  # so many of those take at most 270 MB
NEGLIGIBLE = 60.0  # nats behind the closest placement


class Mismatches(NamedTuple):
    fewest: np.ndarray  # (rows, exemplars)
    chances: np.ndarray  # (mismatches beyond the fewest, rows, exemplars)
    pixels: int

    def log_copies(self, specificities: np.ndarray) -> np.ndarray:
        """(specificities, rows, exemplars)."""
        chances = self.chances[: 1 + int(min(NEGLIGIBLE / specificities.min(), len(self.chances)))]
        # The floor changes no sum, and spares exp its slow path near underflow.
        decays = np.exp(np.maximum(-specificities[:, None] * np.arange(len(chances)), -2 * NEGLIGIBLE))
        rates = specificities[:, None, None]
        return np.log(np.tensordot(decays, chances, 1)) - rates * self.fewest - self.pixels * np.log1p(np.exp(-rates))


class Placements(NamedTuple):
    transformations: Transformations
    shape: tuple[int, ...]

    @property
    def pixels(self) -> int:
        return self.shape[0] * self.shape[1]

    def draw(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        [which] = self.transformations.draw(np.ones((1, 1), bool), self.shape, rng)
        return self.transformations.place(image.reshape(1, -1), self.shape, which).reshape(self.shape)

    def copies_of(self, exemplars: np.ndarray, rows: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each exemplar's position, with some of its copies and their prior chances."""
        bounds = self.transformations.bounds(self.shape)
        chances = np.repeat(self.transformations.type_chances / np.diff(bounds), np.diff(bounds))
        size, padded = max(1, PIXELS_AT_ONCE // max(self.pixels, rows)), np.pad(exemplars, ((0, 0), (0, 1)))
        for first in range(0, len(chances), size):
            sources = _sources(self, first, min(first + size, len(chances)))
            for n, exemplar in enumerate(padded):
                yield n, exemplar[sources], chances[first : first + size]

    def log_copies(self, similarity: Similarity, rows: np.ndarray, exemplars: np.ndarray) -> np.ndarray:
        """(rows, exemplars): log P(the row's entries | the exemplar). A label follows the pixels, and stays."""
        of_image, of_label = (
            Similarity(*(part[columns] for part in similarity)) for columns in np.s_[: self.pixels, self.pixels :]
        )
        (images, labels), (stored, stored_labels) = (np.hsplit(own, [self.pixels]) for own in (rows, exemplars))
        found, seen = np.zeros((len(rows), len(exemplars))), ~np.isnan(images).all(1)
        if seen.any():
            found[seen] = self._log_images(of_image, images[seen], stored)
        return found + of_label.log_copies(labels, stored_labels) if labels.size else found

    def _log_images(self, similarity: Similarity, rows: np.ndarray, exemplars: np.ndarray) -> np.ndarray:
        alike = (similarity.levels == 2).all() and (similarity.rates == similarity.rates[0]).all()
        if alike and (mismatches := self.mismatches(rows, exemplars)):
            return mismatches.log_copies(similarity.rates[:1])[0]
        found = np.full((len(rows), len(exemplars)), -np.inf)
        for n, copies, chances in self.copies_of(exemplars, len(rows)):
            logs = similarity.log_copies(rows, copies) + np.log(chances)
            found[:, n] = np.logaddexp(found[:, n], np.logaddexp.reduce(logs, axis=1))
        return found

    def mismatches(self, rows: np.ndarray, exemplars: np.ndarray) -> Mismatches | None:
        """None unless every pixel is 0 or 1, or if they would take too much memory."""
        both = np.vstack([rows, exemplars])
        if not ((both == 0) | (both == 1)).all():
            return None
        size = len(rows) * len(exemplars) * (self.pixels + 1)
        if size > 4 * PIXELS_AT_ONCE:
            return None
        count = _count_mismatches if size <= MOST_CHANCES else _count_mismatches.__wrapped__
        return count(self, len(rows), both.astype(np.uint8).tobytes())


@lru_cache(maxsize=1)
def _sources(placements: Placements, first: int, stop: int) -> np.ndarray:
    transformations, shape = placements
    return transformations.sources(shape, placements.pixels, np.arange(first, stop)).astype(np.intp)


@lru_cache(maxsize=KEPT)
def _count_mismatches(placements: Placements, n_rows: int, images: bytes) -> Mismatches:
    """The first images are the rows, and the rest the exemplars. A fit asks for the same ones for every person."""
    pixels = placements.pixels
    rows, exemplars = np.split(np.frombuffer(images, np.uint8).reshape(-1, pixels).astype(np.float32), [n_rows])
    by_exemplar, offsets = np.zeros((len(exemplars), n_rows * (pixels + 1))), (pixels + 1) * np.arange(n_rows)
    for n, copies, priors in placements.copies_of(exemplars, n_rows):
        unlike = (copies @ (1 - 2 * rows.T) + rows.sum(1)).astype(int)
        by_exemplar[n] += np.bincount((unlike + offsets).ravel(), np.repeat(priors, n_rows), by_exemplar.shape[1])
    chances = by_exemplar.reshape(len(exemplars), n_rows, -1).T
    fewest, most = (chances > 0).argmax(0), pixels - (chances[::-1] > 0).argmax(0)
    counts = fewest + np.arange((most - fewest).max() + 1)[:, None, None]
    return Mismatches(fewest, np.take_along_axis(chances, counts.clip(max=pixels), 0) * (counts <= most), pixels)

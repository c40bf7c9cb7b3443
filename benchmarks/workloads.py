"""Simulated problems whose answers are known."""

from typing import NamedTuple

import numpy as np
from scipy.signal import correlate2d

from thali.model.features import IBP, TransformedIBP

SIZES = {"S": (16, 1444, 4), "M": (200, 1024, 8), "L": (2000, 1024, 16)}  # objects, pixels, features
MODEL = IBP(alpha=2.0, epsilon=0.01, lam=0.99, theta=0.1)


class Planted(NamedTuple):
    objects: np.ndarray  # (objects, height, width)
    owners: np.ndarray  # (features, objects)
    images: np.ndarray  # (features, pixels)

    def is_found(self, owners: np.ndarray) -> bool:
        """Judged by owners alone, since even a true draw of an image is unsure where other features cover it."""
        return sorted(map(tuple, owners.astype(bool))) == sorted(tuple(row) for row in self.owners if row.any())

    def as_start(self) -> dict[str, np.ndarray]:
        return {"Z": self.owners.T, "Y": self.images}


def _noisy_or(cover: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (rng.random(cover.shape) > (1 - MODEL.epsilon) * (1 - MODEL.lam) ** cover).astype(np.uint8)


def planted(objects: int, pixels: int, features: int, rng: np.random.Generator) -> Planted:
    """Each object owns each feature with probability a half."""
    images, owners = rng.random((features, pixels)) < MODEL.theta, rng.random((features, objects)) < 0.5
    return Planted(_noisy_or(owners.T.astype(int) @ images, rng)[:, None], owners, images)


def translated(rng: np.random.Generator) -> Planted:
    """Two ragged 6 × 6 features, at random places in 16 objects of 16 × 16."""
    images, owners = np.zeros((2, 16, 16), int), rng.random((2, 16)) < 0.6
    images[:, :6, :6] = rng.random((2, 6, 6)) < 0.6
    cover = np.zeros((16, 16, 16), int)
    for k, n in np.argwhere(owners):
        cover[n] += np.roll(images[k], rng.integers(16, size=2), (0, 1))
    return Planted(_noisy_or(cover, rng), owners, images.reshape(2, -1))


def parts_or_wholes(rng: np.random.Generator) -> np.ndarray:
    """Four noisy copies of four objects, each three of six parts. The parts win at θ = 0.05, the wholes at 0.25."""
    part_of_pixel = rng.permutation(1444) // 40
    wholes = [np.isin(part_of_pixel, parts) for parts in [(0, 1, 2), (0, 3, 4), (1, 3, 5), (2, 4, 5)]]
    objects = rng.permutation(np.array(wholes * 4))
    return (objects ^ (rng.random(objects.shape) < 1 / 75)).astype(np.uint8).reshape(16, 38, 38)


CHUNK_MODEL = TransformedIBP(alpha=0.8, epsilon=0.05, lam=0.99, theta=0.1)
_BLOCK = ((0, 0), (0, 1), (1, 0), (1, 1))
Chunk = tuple[tuple[int, int, int], ...]  # for each of its shapes: which it is, its row and its column


def _chunk(first_shape: int, *cells: tuple[int, int]) -> Chunk:
    return tuple((first_shape + i, *cell) for i, cell in enumerate(cells))


_FIRST, _SECOND, _ROW = _chunk(0, *_BLOCK), _chunk(4, *_BLOCK), _chunk(4, (0, 0), (0, 1), (0, 2))
_TRIPLETS = [tuple(shape for shape in _FIRST if shape != absent) for absent in _FIRST]
_SINGLES, _PAIRS = [_chunk(4 + i, (0, 0)) for i in range(4)], [_chunk(8, (0, 0), (1, 1)), _chunk(10, (1, 0), (0, 1))]
# A design lists kinds of scene. A scene takes one chunk from each of its kind's lists.
DESIGNS: dict[str, list[list[list[Chunk]]]] = {
    # After the correlation-balanced design of Orbán, Fiser, Aslin & Lengyel (2008).
    "balanced": [[_TRIPLETS, _SINGLES, _PAIRS], [_TRIPLETS, _SINGLES, _PAIRS], [[_SECOND], _PAIRS]],
    "nested": [[[_FIRST, _FIRST[:3], _FIRST[:2]], [_ROW, _ROW[:2], _ROW[:1]], _PAIRS]],
}


def _arrange(chunks: list[Chunk], rng: np.random.Generator) -> np.ndarray:
    """Each shape's number, row and column on a grid of 5 × 5 cells, where no two share a cell."""
    while True:
        placed = [np.array(chunk) for chunk in chunks]
        shapes = np.vstack([own + np.append(0, rng.integers(5 - own[:, 1:].max(0))) for own in placed])
        if len(np.unique(shapes[:, 1:], axis=0)) == len(shapes):
            return shapes


def chunked(design: str, rng: np.random.Generator) -> Planted:
    """180 scenes of twelve shapes. Each is five pixels of 3 × 3, and none is a shifted copy of another."""
    shapes: list[np.ndarray] = []
    while len(shapes) < 12:
        shape = (rng.permutation(9) < 5).reshape(3, 3).astype(int)
        shapes += [shape] if all(correlate2d(shape, other).max() <= 4 for other in shapes) else []
    kinds = DESIGNS[design]
    scenes = [[own[rng.integers(len(own))] for own in kinds[n % len(kinds)]] for n in range(180)]
    inventory, cells = sorted({chunk for scene in scenes for chunk in scene}), np.zeros((180, 5, 5, 3, 3), np.uint8)
    for n, scene in enumerate(scenes):
        which, rows, columns = _arrange(scene, rng).T
        cells[n, rows, columns] = np.array(shapes)[which]
    owners = np.array([[chunk in scene for scene in scenes] for chunk in inventory])
    return Planted(cells.transpose(0, 1, 3, 2, 4).reshape(180, 15, 15), owners, np.zeros((len(inventory), 0)))

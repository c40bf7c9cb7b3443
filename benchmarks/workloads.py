"""Simulated problems whose answers are known."""

from typing import NamedTuple

import numpy as np

from thali.model.features import IBP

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

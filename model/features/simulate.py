"""Draws from the prior."""

from typing import NamedTuple

import numpy as np

from thali.model.features.spec import Spec


class World(NamedTuple):
    parameters: np.ndarray
    placement: np.ndarray  # (features, objects): a shift, or −1
    images: np.ndarray  # (features, height, width)
    objects: np.ndarray  # (objects, height, width)


def simulate(spec: Spec, shape: tuple[int, ...], rng: np.random.Generator) -> World:
    parameters = spec.draw_parameters(1, rng)[0]
    alpha, epsilon, lam, theta = parameters
    owners = np.zeros((0, shape[0]), bool)
    for n in range(shape[0]):
        owners[:, n] = rng.random(len(owners)) < owners.sum(1) / (n + 1)
        owners = np.vstack([owners, np.tile(np.arange(shape[0]) == n, (rng.poisson(alpha / (n + 1)), 1))])
    down, across = spec.shifts(shape[1:])
    placement = np.where(owners, rng.integers(down * across, size=owners.shape), -1)
    images = (rng.random((len(owners), *shape[1:])) < theta).astype(np.uint8)
    cover = np.zeros(shape, int)
    for k, n in zip(*np.nonzero(owners), strict=True):
        cover[n] += np.roll(images[k], divmod(placement[k, n], across), (0, 1))
    objects = rng.random(shape) >= (1 - epsilon) * (1 - lam) ** cover
    return World(parameters, placement, images, objects.astype(np.uint8))

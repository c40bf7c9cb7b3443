"""Draws from the prior, and what a state says of each pixel."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from thali.model.features.shared.contiguity import draw_image
from thali.model.features.shared.design import Design


class World(NamedTuple):
    parameters: np.ndarray
    placement: np.ndarray  # (features, objects): a transformation, or −1
    images: np.ndarray  # (features, pixels)


def unpack_world(draw: Mapping[str, np.ndarray], pixels: int) -> World:
    """From a draw of either engine."""
    from thali.model.features.shared.bits import unpack

    return World(draw["parameters"][0], draw["placement"], unpack(draw["images"], pixels))


def draw_world(design: Design, shape: tuple[int, ...], pixels: int, rng: np.random.Generator) -> World:
    """For objects of shape (objects, height, width). Any pixels past height × width are label bits."""
    parameters = design.spec.draw_parameters(1, rng)[0]
    alpha, _, _, theta = parameters
    owners = design.spec.ownership.draw(alpha, shape[0], rng)
    images = (rng.random((len(owners), pixels)) < theta).astype(np.uint8)
    for image in images if design.coupling else ():
        image[: shape[1] * shape[2]] = draw_image(shape[1:], theta, design.coupling, rng).ravel()
    return World(parameters, design.transformations.draw(owners, shape[1:], rng), images)


def chances_on(design: Design, shape: tuple[int, ...], world: World) -> np.ndarray:
    """(objects, pixels): 1 − (1 − ε)(1 − λ)^cover, for images of shape (height, width)."""
    cover = np.zeros((world.placement.shape[1], world.images.shape[1]), int)
    features, objects = np.nonzero(world.placement >= 0)
    placed = design.transformations.place(world.images[features], shape, world.placement[features, objects])
    np.add.at(cover, objects, placed)
    _, epsilon, lam, _ = world.parameters
    return 1 - (1 - epsilon) * (1 - lam) ** cover


def simulate(design: Design, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    world = draw_world(design, shape, shape[1] * shape[2], rng)
    return (rng.random(shape) < chances_on(design, shape[1:], world).reshape(shape)).astype(np.uint8)

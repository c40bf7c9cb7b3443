"""Draws from the prior, and what a state says of each pixel."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from thali.model.features.shared.contiguity import draw_image
from thali.model.features.shared.spec import NoisyOrSpec


class DenseDraw(NamedTuple):
    """One draw, with a byte for each pixel of its images."""

    parameters: np.ndarray
    placement: np.ndarray  # (features, objects): a transformation, or −1
    images: np.ndarray  # (features, pixels)


def unpack_draw(draw: Mapping[str, np.ndarray], pixels: int) -> DenseDraw:
    """From a draw of either engine."""
    from thali.model.features.shared.bits import unpack

    return DenseDraw(draw["parameters"][0], draw["placement"], unpack(draw["images"], pixels))


def draw_from_prior(spec: NoisyOrSpec, shape: tuple[int, ...], pixels: int, rng: np.random.Generator) -> DenseDraw:
    """For objects of shape (objects, height, width). Any pixels past height × width are label bits."""
    parameters = spec.draw_parameters(1, rng)[0]
    alpha, _, _, theta = parameters
    owners = spec.ibp_prior.draw(alpha, shape[0], rng)
    images = (rng.random((len(owners), pixels)) < theta).astype(np.uint8)
    for image in images if spec.coupling else ():
        image[: shape[1] * shape[2]] = draw_image(shape[1:], theta, spec.coupling, rng).ravel()
    return DenseDraw(parameters, spec.transformations.draw(owners, shape[1:], rng), images)


def chances_on(spec: NoisyOrSpec, shape: tuple[int, ...], draw: DenseDraw) -> np.ndarray:
    """(objects, pixels): 1 − (1 − ε)(1 − λ)^cover, for images of shape (height, width)."""
    cover = np.zeros((draw.placement.shape[1], draw.images.shape[1]), int)
    features, objects = np.nonzero(draw.placement >= 0)
    placed = spec.transformations.place(draw.images[features], shape, draw.placement[features, objects])
    np.add.at(cover, objects, placed)
    _, epsilon, lam, _ = draw.parameters
    return -np.expm1(np.log1p(-epsilon) + cover * np.log1p(-lam))  # keeps its digits however small ε is


def simulate(spec: NoisyOrSpec, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    draw = draw_from_prior(spec, shape, shape[1] * shape[2], rng)
    return (rng.random(shape) < chances_on(spec, shape[1:], draw).reshape(shape)).astype(np.uint8)

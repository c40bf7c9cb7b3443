"""Label bits and partly seen items on the packed engine. Untransformed pixels are all alike, so it needs no change."""

from collections.abc import Sequence

import numpy as np

from thali.model.features.packed.chain import BuffetChain
from thali.model.features.packed.filter import BuffetFilter
from thali.model.features.packed.predict.predictive import predict
from thali.model.features.shared.bits import pack, unpack
from thali.model.features.shared.pixels import MISSING, Pixels
from thali.model.features.shared.spec import Spec
from thali.model.inference.mcmc import MarkovChain
from thali.model.inference.smc import ParticleFilter
from thali.model.protocol import Arrays, Features, Prediction, Sampler
from thali.model.settings import ChainSettings, Inference, Particle


def _without_labels(features: Features, shape: tuple[int, int]) -> Features:
    return features._replace(images=features.images[:, 0, : shape[0] * shape[1]].reshape(-1, *shape))


class _LabelledChain(BuffetChain):
    def __init__(self, spec: Spec, pixels: Pixels, settings: ChainSettings) -> None:
        super().__init__(spec, pixels.images, settings)
        self.shape = pixels.shape

    def features(self, draw: Arrays) -> Features:
        return _without_labels(super().features(draw), self.shape)


class _LabelledFilter(BuffetFilter):
    def __init__(self, spec: Spec, pixels: Pixels, settings: Particle) -> None:
        super().__init__(spec, pixels.images, settings)
        self.shape = pixels.shape

    def features(self, draw: Arrays, seen: np.ndarray) -> Features:
        return _without_labels(super().features(draw, seen), self.shape)


def packed_sampler(spec: Spec, pixels: Pixels, inference: Inference) -> Sampler:
    settings, images, labelled = inference.sampler, pixels.images, pixels.labelled
    if isinstance(settings, Particle):
        particles = _LabelledFilter(spec, pixels, settings) if labelled else BuffetFilter(spec, images, settings)
        return ParticleFilter(particles, len(images), inference)
    assert isinstance(settings, ChainSettings)
    kernel = _LabelledChain(spec, pixels, settings) if labelled else BuffetChain(spec, images, settings)
    return MarkovChain(kernel, inference)


def packed_predict(
    spec: Spec, draws: Sequence[Arrays], items: Pixels, new_features: bool, rng: np.random.Generator
) -> Prediction:
    """A missing cell is summed out by dropping its pixel from the item and from every feature's image."""
    if items.complete:
        return predict(spec, draws, items.images, new_features, rng)
    found = np.zeros((2, len(draws), len(items.values)))
    patterns, which = np.unique(items.values != MISSING, axis=0, return_inverse=True)
    images = [unpack(draw["images"], patterns.shape[1]) for draw in draws]
    for i, seen in enumerate(patterns):
        if seen.any():
            cropped = [{**draw, "images": pack(whole[:, seen])} for draw, whole in zip(draws, images, strict=True)]
            rows = which.ravel() == i
            found[:, :, rows] = predict(spec, cropped, items.values[rows][:, None, seen], new_features, rng)[:2]
    return Prediction(*found)

"""Which engine runs a model, and what neither can do. Importing this imports no kernel."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thali.core.validate import SettingError
from thali.model.features.shared.design import Design
from thali.model.features.shared.pixels import Pixels
from thali.model.inference.mcmc import MarkovChain
from thali.model.protocol import Arrays, Prediction, Sampler
from thali.model.settings import ChainSettings, Inference, Particle

# Transformations × pixels. The packed engine holds a bit for each and for each feature, the general one four bytes.
MOST_PACKED, MOST_GENERAL = 128**4, 64**4


def _beyond_packed(design: Design, pixels: Pixels) -> list[str]:
    """The parts of the model, and of the objects, that only the general engine has."""
    placing = design.transformations
    moves = placing.translations != "none"
    parts = {
        "model.coupling": bool(design.coupling),
        "model.rotations": bool(placing.rotations),
        "model.scales": bool(placing.scales),
        "model.edges=clip": moves and placing.edges == "clip",
        "labels on features that move": moves and pixels.labelled,
        "missing cells": not pixels.complete,
    }
    return [name for name, present in parts.items() if present]


def _require_room(design: Design, pixels: Pixels, most: int) -> None:
    count, (height, width) = int(design.transformations.bounds(pixels.shape)[-1]), pixels.shape
    if count * height * width > most:
        raise SettingError(
            f"model.translations={design.transformations.translations} needs too much memory here: {count:,} "
            f"transformations of {height} × {width} pixels, where their product may be at most {most:,}"
        )


def make_sampler(design: Design, pixels: Pixels, inference: Inference) -> Sampler:
    if not isinstance(inference.sampler, ChainSettings | Particle):
        raise SettingError("sampler must be mcmc, gibbs or particle for the Indian buffet models")
    parts = _beyond_packed(design, pixels)
    _require_room(design, pixels, MOST_GENERAL if parts else MOST_PACKED)
    if not parts:
        from thali.model.features.packed.labelled import packed_sampler

        return packed_sampler(design.spec, pixels, inference)
    if not isinstance(inference.sampler, ChainSettings):
        raise SettingError(f"sampler=particle cannot be combined with {' or '.join(parts)}; use sampler=mcmc or gibbs")
    from thali.model.features.general.chain import GeneralChain

    return MarkovChain(GeneralChain(design, pixels, inference.sampler), inference)


def predict_pixels(
    design: Design, draws: Sequence[Arrays], items: Pixels, new_features: bool, rng: np.random.Generator
) -> Prediction:
    """Either engine can predict from the other's draws. Where features stay still, the packed one takes any item."""
    if design.packed and (design.transformations.translations == "none" or not _beyond_packed(design, items)):
        from thali.model.features.packed.labelled import packed_predict

        return packed_predict(design.spec, draws, items, new_features, rng)
    from thali.model.features.general.predict import predict

    return predict(design, draws, items, new_features, rng)


def compile_engine(design: Design, inference: Inference) -> None:
    """The packed engine helps the general one's search, where it has the transformations."""
    searches = getattr(inference.sampler, "init", None) == "search"
    if design.packed or (searches and design.transformations.is_group):
        from thali.model.features.packed.warm_up import warm_up

        warm_up(inference if design.packed else replace(inference, draws=0))
    if not design.packed:
        from thali.model.features.general.chain import warm_up_general

        warm_up_general(inference.draws > 0)

"""Compile the kernels that an inference needs, or load them from the cache, by running it briefly on tiny data."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import numpy as np

from thali.core.objects import Objects
from thali.model.protocol import Model
from thali.model.settings import ChainSettings, Gibbs, Inference, LocalMAP, Particle

SamplerSettings = ChainSettings | Particle | LocalMAP


def warm_up(model: Model, example: Callable[[], Objects], inference: Inference) -> None:
    """The body of `Model.compile`. A process runs each distinct warm-up once, so calling it again is cheap.

    `model` is a hashable instance that uses the same kernels as the one to be run, usually one with default
    arguments. `example` is a module's own function, not a lambda, and makes the smallest data that the model takes.
    """
    _run(model, example, _briefest(inference.sampler), inference.draws > 0)


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """The compiler makes millions of objects that last, and searching them for garbage takes a tenth of its time."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _briefest(settings: SamplerSettings) -> SamplerSettings:
    """The least work that takes the same paths through the code."""
    if isinstance(settings, Particle):
        return Particle(particles=1, revise=settings.revise)
    if isinstance(settings, LocalMAP):
        return LocalMAP()
    if isinstance(settings, Gibbs):
        settings = replace(settings, split_merge_every=min(settings.split_merge_every, 1))
    return replace(
        settings, sweeps=1, burn_in=0, thin=1, init=settings.init if isinstance(settings.init, str) else "empty"
    )


@cache
@_seldom_collecting()
def _run(model: Model, example: Callable[[], Objects], settings: SamplerSettings, predicts: bool) -> None:
    objects, rng = example(), np.random.default_rng(0)
    sampler = model.infer(objects, Inference(settings))
    posterior = sampler.collect(sampler.advance(sampler.init(rng), sampler.steps))
    if predicts:
        model.predict(objects, posterior.draws, objects, True, rng)

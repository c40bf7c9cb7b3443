"""Compile, or load from the cache, just the kernels that an inference needs, by running it on a single pixel."""

from functools import cache

import numpy as np

from thali.core.objects import Objects
from thali.model.features.ibp import IBP
from thali.model.settings import MCMC, ChainSettings, Inference, Particle


def warm_up(inference: Inference) -> None:
    sampler = inference.sampler
    if isinstance(sampler, Particle):
        _run(Particle(particles=1), inference.draws > 0)
    elif isinstance(sampler, ChainSettings):
        _run(MCMC(sweeps=1, init="search" if sampler.init == "search" else "empty"), inference.draws > 0)


@cache
def _run(settings: MCMC | Particle, predicts: bool) -> None:
    model, pixel, rng = IBP(), Objects(np.ones((1, 1, 1), np.uint8)), np.random.default_rng(0)
    sampler = model.infer(pixel, Inference(settings))
    posterior = sampler.collect(sampler.advance(sampler.init(rng), sampler.steps))
    if predicts:
        model.predict(pixel, posterior.draws, pixel, True, rng)

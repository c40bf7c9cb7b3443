"""Compile a model's kernels, or load them from the cache, by running it on a single labelled pixel."""

from functools import cache

import numpy as np

from thali.core.objects import Objects
from thali.model.protocol import Model
from thali.model.settings import Gibbs, Inference


@cache
def trial_run(kind: type[Model], predicts: bool) -> None:
    model, rng = kind(), np.random.default_rng(0)
    pixel = Objects(np.ones((1, 1, 1), np.uint8), labels=np.zeros(1, int), categories=("only",))
    sampler = model.infer(pixel, Inference(Gibbs(sweeps=1)))
    posterior = sampler.collect(sampler.advance(sampler.init(rng), sampler.steps))
    if predicts:
        model.predict(pixel, posterior.draws, pixel, True, rng)

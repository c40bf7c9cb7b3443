"""Samplers run against the CPU clock."""

import time
from typing import NamedTuple

import numpy as np

from thali.model import Gibbs, Inference, Model, Objects, Particle, Posterior


class Timed(NamedTuple):
    posterior: Posterior
    seconds: float  # the start-up search included, compiling not


def run(model: Model, objects: np.ndarray, settings: Gibbs | Particle, seed: int = 0, draws: int = 0) -> Timed:
    inference = Inference(settings, draws=draws)
    model.compile(inference)
    sampler, started = model.infer(Objects(objects), inference), time.process_time()
    state = sampler.advance(sampler.init(np.random.default_rng(seed)), sampler.steps)
    seconds = time.process_time() - started
    return Timed(sampler.collect(state), seconds)


def fastest(model: Model, objects: np.ndarray, settings: Gibbs | Particle) -> float:
    return min(run(model, objects, settings, seed).seconds for seed in range(3))


def heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    print("|" + "---|" * len(columns))


def row(*entries: object) -> None:
    print(f"| {' | '.join(map(str, entries))} |", flush=True)

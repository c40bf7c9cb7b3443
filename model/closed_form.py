"""Inference that needs no sampling."""

from collections.abc import Callable

import numpy as np

from thali.model.protocol import Arrays, Posterior, Sampler


class ClosedForm(Sampler):
    """Calls `solve` once. Whatever the sampler's settings and `chains` are, the planner makes one task of it."""

    steps = 0
    deterministic = True

    def __init__(self, solve: Callable[[], Posterior]) -> None:
        self.solve = solve

    def init(self, rng: np.random.Generator) -> Arrays:
        return {}

    def advance(self, state: Arrays, n: int) -> Arrays:
        return state

    def collect(self, state: Arrays) -> Posterior:
        return self.solve()

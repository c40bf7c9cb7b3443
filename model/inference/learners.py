"""Many independent particle filters of one ParticleKernel, held as one large set of particles.

A kernel treats each particle by itself, so one call serves all the filters. Only weighting and resampling must keep
to each filter's own particles, and they are done here as `ParticleKernel.run` does them for one.
"""

from typing import Protocol

import numpy as np

from thali.model.inference.resampling import count_copies
from thali.model.jit.decorators import entry
from thali.model.protocol import Arrays, Learners
from thali.model.settings import RESAMPLING, Particle


class SteppedKernel(Protocol):
    """What learners need of a kernel. `smc.ParticleKernel` is one, and describes these methods."""

    levels: int

    def start(self, count: int, rng: np.random.Generator) -> Arrays: ...

    def forecast(self, particles: Arrays, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    def extend(self, particles: Arrays, seen: np.ndarray, rng: np.random.Generator) -> tuple[Arrays, np.ndarray]: ...

    def select(self, particles: Arrays, indices: np.ndarray) -> Arrays: ...

    def refresh(self, particles: Arrays, seen: np.ndarray, rng: np.random.Generator) -> Arrays: ...


@entry
def resample_each(scheme: int, weights: np.ndarray, due: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """Each particle's ancestor, counted over all filters. A particle that survives keeps its place."""
    filters, size = weights.shape
    ancestors = np.arange(filters * size)
    for f in range(filters):
        if due[f]:
            copies, free = count_copies(scheme, weights[f], size, uniforms[f]), 0
            for p in range(size):
                for _ in range(copies[p] - 1):
                    while copies[free]:
                        free += 1
                    ancestors[f * size + free] = f * size + p
                    free += 1
    return ancestors


def _normalised(log_weights: np.ndarray) -> np.ndarray:
    weights = np.exp(log_weights - log_weights.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)


class KernelLearners(Learners):
    def __init__(self, kernel: SteppedKernel, settings: Particle, count: int, rng: np.random.Generator) -> None:
        self._kernel, self._settings, self._rng = kernel, settings, rng
        self._log_weights = np.zeros((count, settings.particles))
        self._particles = kernel.start(self._log_weights.size, rng)

    def present(self, trials: range) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(np.stack([self._step(np.arange(trial + 1)) for trial in trials], 1))

    def select(self, ancestors: np.ndarray) -> None:
        size = self._settings.particles
        self._log_weights = self._log_weights[ancestors]
        self._particles = self._kernel.select(self._particles, (ancestors[:, None] * size + np.arange(size)).ravel())

    def _step(self, seen: np.ndarray) -> np.ndarray:
        kernel, settings, shape = self._kernel, self._settings, self._log_weights.shape
        log_cues, chances = kernel.forecast(self._particles, seen)
        chances = np.broadcast_to(chances, (self._log_weights.size, kernel.levels)).reshape(*shape, -1)
        forecast = np.einsum("fp,fpl->fl", _normalised(self._log_weights + self._by_filter(log_cues)), chances)
        self._particles, increments = kernel.extend(self._particles, seen, self._rng)
        if settings.particles > 1:
            self._log_weights += self._by_filter(increments)
            self._resample_where_due()
        if settings.refresh:
            self._particles = kernel.refresh(self._particles, seen, self._rng)
        return forecast

    def _by_filter(self, values: np.ndarray) -> np.ndarray:
        return np.broadcast_to(values, self._log_weights.size).reshape(self._log_weights.shape)

    def _resample_where_due(self) -> None:
        weights, settings = _normalised(self._log_weights), self._settings
        due = 1 / (weights**2).sum(1) < settings.resample_below * settings.particles
        if due.any():
            uniforms = self._rng.random(weights.shape)
            ancestors = resample_each(RESAMPLING[settings.resampling], weights, due, uniforms)
            self._particles = self._kernel.select(self._particles, ancestors)
            self._log_weights[due] = 0

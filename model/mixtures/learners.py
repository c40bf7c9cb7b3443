"""Many runs of the mixture's filter, or of local MAP, side by side: what fitting a person's trials needs.

Small discrete tables go to the kernels in `discrete`. Any other table takes the filter's own steps, one trial a call.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from thali.model.inference.learners import KernelLearners
from thali.model.inference.smc import ParticleKernel
from thali.model.jit.decorators import entry
from thali.model.jit.random import new_stream
from thali.model.jit.struct_ref import by_reference
from thali.model.mixtures.discrete import SAMPLED, DiscreteLearners, supports
from thali.model.mixtures.forgetting import FadingCRP
from thali.model.mixtures.particles import MixtureParticles, Trials, join, new_particles, recount
from thali.model.mixtures.sequential import best_option, draw_option, present_object
from thali.model.partitions.conjugate import Columns
from thali.model.protocol import Arrays, Learners
from thali.model.settings import Particle

Revise = Callable[[Arrays, np.ndarray], None]  # changes the `labels` of the objects seen
SPARE_CLUSTERS = 4


def mixture_learners(
    trials: Trials,
    c: Columns,
    crp: FadingCRP,
    settings: Particle,
    count: int,
    rng: np.random.Generator,
    ties: int = SAMPLED,
    revise: Revise | None = None,
) -> Learners:
    if revise is None and supports(trials, c):
        return DiscreteLearners(trials, c, crp, settings, ties, count, rng)
    return KernelLearners(SteppedMixture(trials, c, crp, ties, revise), replace(settings, refresh=1), count, rng)


@entry
def _recount_all(c: Columns, crp: FadingCRP, particles: MixtureParticles, values: np.ndarray, seen: np.ndarray) -> None:
    c, particles = by_reference(c), by_reference(particles)
    for p in range(len(particles.count)):
        recount(c, crp, particles, p, values, seen)


@entry
def _present_to_all(
    c: Columns, particles: MixtureParticles, trials: Trials, i: int, alpha: float, logs: np.ndarray, chances: np.ndarray
) -> None:
    c, trials, particles = by_reference(c), by_reference(trials), by_reference(particles)
    for p in range(len(particles.count)):
        logs[0, p], logs[1, p] = present_object(c, particles, p, trials, i, alpha, chances[p])


@entry
def _seat_in_all(
    c: Columns, crp: FadingCRP, particles: MixtureParticles, i: int, row: np.ndarray, ties: int, rng: np.ndarray
) -> None:
    c, particles = by_reference(c), by_reference(particles)
    for p in range(len(particles.count)):
        k = draw_option(particles, p, rng) if ties == SAMPLED else best_option(particles, p, ties, rng)
        join(c, crp, particles, p, i, k, row)


class SteppedMixture(ParticleKernel):
    """Copies of a particle must choose their clusters apart, so a trial is seated in `refresh`, after resampling."""

    def __init__(self, trials: Trials, c: Columns, crp: FadingCRP, ties: int, revise: Revise | None) -> None:
        self.trials, self.c, self.crp, self.ties, self.revise = trials, c, crp, ties, revise
        self.levels = int(c.levels[trials.target])

    def start(self, count: int, rng: np.random.Generator) -> Arrays:
        return self._counted(np.full((count, len(self.trials.values)), -1, np.int64), np.arange(0))

    def forecast(self, particles: Arrays, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self._logs, chances = np.empty((2, len(particles["count"]))), np.empty((len(particles["count"]), self.levels))
        _present_to_all(
            self.c, MixtureParticles(**particles), self.trials, int(seen[-1]), self.crp.alpha, self._logs, chances
        )
        return self._logs[0], chances

    def extend(self, particles: Arrays, seen: np.ndarray, rng: np.random.Generator) -> tuple[Arrays, np.ndarray]:
        return particles, self._logs[1]

    def select(self, particles: Arrays, indices: np.ndarray) -> Arrays:
        moved = np.flatnonzero(indices != np.arange(len(indices)))
        for array in (array for name, array in particles.items() if name != "exponents"):
            array[moved] = array[indices[moved]]
        return particles

    def refresh(self, particles: Arrays, seen: np.ndarray, rng: np.random.Generator) -> Arrays:
        i, stream = int(seen[-1]), new_stream(rng)
        _seat_in_all(self.c, self.crp, MixtureParticles(**particles), i, self.trials.values[i], self.ties, stream)
        labels = particles["labels"]
        if self.revise:
            self.revise({"labels": labels, "log_joint": np.empty(len(labels)), "stream": stream}, seen)
        full = particles["count"].max() + 1 == particles["sizes"].shape[1]
        return self._counted(labels, seen) if self.revise or full else particles

    def measure(self, particles: Arrays, seen: np.ndarray) -> Arrays:
        raise TypeError("these particles only forecast")

    def _counted(self, labels: np.ndarray, seen: np.ndarray) -> Arrays:
        clusters = min(int(labels.max()) + 1, self.crp.most_clusters(labels.shape[1]))
        particles = new_particles(self.c, labels, 3 * clusters // 2 + SPARE_CLUSTERS)
        _recount_all(self.c, self.crp, particles, self.trials.values, seen)
        return particles._asdict()

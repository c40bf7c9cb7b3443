"""The CRP mixture as a kernel for the particle filter."""

from functools import partial

import numpy as np

from thali.core.objects import Objects
from thali.model.inference.smc import SequentialKernel
from thali.model.inference.weights import FilterRecord
from thali.model.jit.random import new_stream
from thali.model.mixtures.forgetting import FadingCRP
from thali.model.mixtures.particles import Trials, new_particles
from thali.model.mixtures.sequential import filter_steps
from thali.model.partitions.conjugate import Columns
from thali.model.protocol import Arrays, Learners, Partitions
from thali.model.settings import RESAMPLING, Particle

SPARE_CLUSTERS = 12


def as_trials(table: Objects, columns: Columns) -> tuple[Trials, int]:
    """With the number of levels to forecast, which is 0 unless the first target is discrete."""
    is_target = np.zeros(table.values.shape[1], bool)
    is_target[list(table.targets)] = True
    cues, feedback = np.where(is_target, np.nan, table.values), np.where(is_target, table.values, np.nan)
    target = int(table.targets[0]) if table.targets else 0
    return Trials(table.values, cues, feedback, target), int(columns.levels[target]) if table.targets else 0


def measure_partitions(labels: np.ndarray, log_joints: np.ndarray) -> Arrays:
    return {"n_clusters": labels.max(axis=1) + 1.0, "log_joint": log_joints}


class MixtureFilter(SequentialKernel):
    """A particle is a label for each object. Its clusters' statistics are counted again at the start of each run."""

    def __init__(self, table: Objects, columns: Columns, crp: FadingCRP) -> None:
        self.trials, self.levels = as_trials(table, columns)
        self.columns, self.crp = columns, crp

    def start(self, count: int, rng: np.random.Generator) -> Arrays:
        labels = np.full((count, len(self.trials.values)), -1, np.int64)
        return {"labels": labels, "log_joint": np.zeros(count), "stream": new_stream(rng)}

    def run(
        self, particles: Arrays, record: FilterRecord, steps: range, settings: Particle, rng: np.random.Generator
    ) -> Arrays:
        particles = {name: array.copy() for name, array in particles.items()}
        labels, log_joints, stream = particles["labels"], particles["log_joint"], particles["stream"]
        scheme, sweeps = RESAMPLING[settings.resampling], settings.refresh if settings.revise else 0
        step = steps.start
        while step < steps.stop:
            clusters = min(int(labels.max()) + 1, self.crp.most_clusters(labels.shape[1]))
            working = new_particles(self.columns, labels, 2 * clusters + SPARE_CLUSTERS)
            span = step, step + 1 if sweeps else steps.stop
            step = filter_steps(self.columns, self.trials, self.crp, working, log_joints, record, scheme, span, stream)
            if sweeps:
                self._revise(particles, record.order[:step], sweeps)
        return particles | ({"order": record.order} if self.crp.forgets else {})

    def learners(self, settings: Particle, count: int, rng: np.random.Generator) -> Learners:
        from thali.model.mixtures.learners import mixture_learners

        revise = partial(self._revise, sweeps=settings.refresh) if settings.revise and settings.refresh else None
        return mixture_learners(self.trials, self.columns, self.crp, settings, count, rng, revise=revise)

    def _revise(self, particles: Arrays, seen: np.ndarray, sweeps: int) -> None:
        from thali.model.mixtures.sweep import MixtureMoves, sweep_partitions

        labels, alphas = (
            np.ascontiguousarray(particles["labels"][:, seen]),
            np.full(len(particles["labels"]), self.crp.alpha),
        )
        moves, counts = MixtureMoves(split_merges=1), np.zeros(2, np.int64)
        for _ in range(sweeps):
            particles["log_joint"][:] = sweep_partitions(
                self.columns, self.trials.values[seen], labels, alphas, moves, particles["stream"], counts
            ).sum(1)
        particles["labels"][:, seen] = labels

    def measure(self, particles: Arrays, seen: np.ndarray) -> Arrays:
        return measure_partitions(particles["labels"], particles["log_joint"])

    def draw(self, particles: Arrays, index: int) -> Arrays:
        order = {"order": particles["order"]} if "order" in particles else {}
        return {"labels": particles["labels"][index : index + 1]} | order

    def partitions(self, draw: Arrays) -> Partitions:
        return {"objects": draw["labels"][0]}

"""Local MAP (Anderson 1991): each object in turn joins its most probable cluster, and is never moved.

It is a model of a learner, and no approximation to the posterior that improves with effort. Each presentation order is
one learner, and gives one draw.
"""

import itertools
import math

import numpy as np

from thali.core.objects import Objects
from thali.model.inference.mcmc import spread
from thali.model.jit.random import new_stream
from thali.model.mixtures.filter import as_trials, measure_partitions
from thali.model.mixtures.forgetting import FadingCRP
from thali.model.mixtures.particles import new_particles
from thali.model.mixtures.sequential import local_map_steps
from thali.model.partitions.conjugate import Columns
from thali.model.protocol import Arrays, Learners, Posterior, Sampler
from thali.model.settings import TIES, LocalMAP, Particle

TOO_MANY_TO_ENUMERATE = 12  # objects, whose orders outnumber any `sampler.orders`


class LocalMAPSampler(Sampler):
    sequential = True

    def __init__(self, table: Objects, columns: Columns, crp: FadingCRP, settings: LocalMAP, shown: int) -> None:
        self.trials, self.levels = as_trials(table, columns)
        self.columns, self.crp, self.settings, self.shown = columns, crp, settings, shown
        self.steps = len(table)
        self.every_order = math.factorial(min(self.steps, TOO_MANY_TO_ENUMERATE)) <= settings.orders
        self.deterministic = settings.ties != "random" and (self.every_order or not settings.shuffle)

    def _orders(self, rng: np.random.Generator) -> np.ndarray:
        if not self.settings.shuffle:
            return np.arange(self.steps)[None]
        if self.every_order:
            return np.array(list(itertools.permutations(range(self.steps))))
        return np.array([rng.permutation(self.steps) for _ in range(self.settings.orders)])

    def init(self, rng: np.random.Generator) -> Arrays:
        orders = self._orders(rng)
        return {
            "done": np.array(0),
            "orders": orders,
            "labels": np.full(orders.shape, -1, np.int64),
            "log_joint": np.zeros(len(orders)),
            "chances": np.full((*orders.shape, self.levels), np.nan),
            "streams": np.array([new_stream(rng) for _ in orders]),
        }

    def advance(self, state: Arrays, n: int) -> Arrays:
        state = {name: array.copy() for name, array in state.items()}
        span = int(state["done"]), min(int(state["done"]) + n, self.steps)
        ties, log_joints = TIES[self.settings.ties], state["log_joint"]
        problem, empty = (
            (self.columns, self.trials, self.crp),
            new_particles(self.columns, state["labels"][:1], span[1] + 1),
        )
        for r, (order, chances, stream) in enumerate(
            zip(state["orders"], state["chances"], state["streams"], strict=True)
        ):
            particles = empty._replace(labels=state["labels"][r : r + 1])
            log_joints[r] = local_map_steps(*problem, particles, order, chances, ties, span, log_joints[r], stream)
        return state | {"done": np.array(span[1])}

    def learners(self, count: int, rng: np.random.Generator) -> Learners | None:
        from thali.model.mixtures.learners import mixture_learners

        if self.settings.shuffle or not self.levels:
            return None
        ties = TIES[self.settings.ties]
        return mixture_learners(self.trials, self.columns, self.crp, Particle(1), count, rng, ties)

    def collect(self, state: Arrays) -> Posterior:
        labels, log_joints = state["labels"], state["log_joint"]
        orders = [{"order": order} if self.crp.forgets else {} for order in state["orders"]]
        return Posterior(
            method="exact" if self.deterministic else "particles",
            traces=measure_partitions(labels, log_joints),
            draws=[{"labels": row[None], "own_learner": np.array(True)} | orders[r] for r, row in enumerate(labels)],
            best_log_joint=float(log_joints.max()),
            best_partitions={"objects": labels[log_joints.argmax()]},
            partition_draws=[{"objects": labels[r]} for r in spread(len(labels), self.shown)],
            forecasts=np.log(state["chances"].mean(axis=0)) if self.levels else None,
        )

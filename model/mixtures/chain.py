"""The CRP mixture as a kernel for the Markov chain runner, and what CrossCat's kernel shares with it.

A draw holds `labels` (views, objects), each view's α in `alphas`, and the columns' `prior`. A mixture has one view.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from thali.model.mixtures.conjugate import Columns
from thali.model.mixtures.crp import simulate_partition
from thali.model.mixtures.sweep import FIXED, Plan, seat_in_turn, sweep_partitions
from thali.model.partition_chain import PartitionChain
from thali.model.protocol import Arrays, Partitions
from thali.model.reseating import Moves
from thali.model.settings import Gibbs
from thali.model.stream import new_stream
from thali.model.validate import SettingError


class Concentration(NamedTuple):
    value: float
    prior: Sequence[float] | None

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if self.prior is None:
            return np.full(count, float(self.value))
        return rng.gamma(self.prior[0], 1 / self.prior[1], count).clip(1e-100)


def gamma_or_fixed(prior: Sequence[float] | None) -> tuple[float, float]:
    return FIXED if prior is None else (float(prior[0]), float(prior[1]))


def given_partition(arrays: Mapping[str, np.ndarray], name: str, members: int) -> np.ndarray:
    found = np.asarray(arrays.get(name, ()))
    if found.shape != (members,) or found.dtype.kind not in "iuf" or (found != np.round(found)).any():
        raise SettingError(f"sampler.init needs an array '{name}' of {members} whole numbers, a cluster for each")
    return np.unique(found, return_inverse=True)[1].astype(np.int64)


class MixtureChain(PartitionChain):
    def __init__(
        self,
        values: np.ndarray,
        columns: Columns,
        alpha: Concentration,
        beta_prior: Sequence[float] | None,
        settings: Gibbs,
    ) -> None:
        self.values, self.columns, self.alpha = values, columns, alpha
        self.priors = gamma_or_fixed(alpha.prior), gamma_or_fixed(beta_prior)
        super().__init__(settings)

    def complete(self, partitions: Arrays) -> Arrays:
        """A first draw with these partitions, and the hyperparameters at their set values."""
        alphas = np.full(len(partitions["labels"]), float(self.alpha.value))
        return partitions | {"alphas": alphas, "prior": self.columns.prior}

    def members(self) -> dict[str, int]:
        return {"objects": len(self.values)}

    def given(self, arrays: Mapping[str, np.ndarray]) -> Arrays:
        return self.complete({"labels": given_partition(arrays, "objects", len(self.values))[None]})

    def from_prior(self, rng: np.random.Generator) -> Arrays:
        return self.complete({"labels": simulate_partition(len(self.values), self.alpha.value, rng)[None]})

    def scattered(self, rng: np.random.Generator) -> Arrays:
        """The rows seated one by one, in a random order."""
        order, labels = rng.permutation(len(self.values)), np.full(len(self.values), -1, np.int64)
        seat_in_turn(self.columns, self.values, order, labels, float(self.alpha.value), 1.0, new_stream(rng))
        return self.complete({"labels": labels[None]})

    def update(self, draw: Arrays, moves: Moves, stream: np.ndarray) -> float:
        columns, plan = self.columns._replace(prior=draw["prior"]), self.plan(moves)
        return sweep_partitions(columns, self.values, draw["labels"], draw["alphas"], plan, stream, draw["moves"])[0]

    def plan(self, moves: Moves) -> Plan:
        return Plan(moves.heat, moves.gibbs, moves.split_merges, *self.priors)

    def measure(self, draw: Arrays) -> dict[str, float]:
        found = {"n_clusters": draw["labels"].max() + 1.0, "log_joint": float(draw["log_joint"])}
        return found | ({"alpha": draw["alphas"][0]} if self.alpha.prior else {})

    def partitions(self, draw: Arrays) -> Partitions:
        return {"objects": draw["labels"][0]}

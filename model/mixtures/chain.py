"""The CRP mixture as a kernel for the Markov chain runner, and what CrossCat's kernel shares with it.

A draw holds `labels` (views, objects), each view's α in `alphas`, and the columns' `prior`. A mixture has one view.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from thali.model.jit.random import new_stream
from thali.model.mixtures.sweep import MixtureMoves, seat_in_turn, sweep_partitions
from thali.model.partitions.chain import PartitionChain, given_partition
from thali.model.partitions.concentration import Concentration, gamma_or_fixed
from thali.model.partitions.conjugate import Columns
from thali.model.partitions.crp import simulate_partition
from thali.model.partitions.reseating import PartitionMoves
from thali.model.protocol import Arrays, Partitions
from thali.model.settings import Gibbs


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

    def overdispersed(self, rng: np.random.Generator) -> Arrays:
        """The rows seated one by one, in a random order."""
        order, labels = rng.permutation(len(self.values)), np.full(len(self.values), -1, np.int64)
        seat_in_turn(self.columns, self.values, order, labels, float(self.alpha.value), 1.0, new_stream(rng))
        return self.complete({"labels": labels[None]})

    def update(self, draw: Arrays, moves: PartitionMoves, stream: np.ndarray) -> tuple[float, float]:
        columns, all_moves = self.columns._replace(prior=draw["prior"]), self.with_priors(moves)
        logs = sweep_partitions(columns, self.values, draw["labels"], draw["alphas"], all_moves, stream, draw["moves"])
        return logs[0, 0], logs[0, 1]

    def with_priors(self, moves: PartitionMoves) -> MixtureMoves:
        return MixtureMoves(moves.inverse_temperature, moves.gibbs, moves.split_merges, *self.priors)

    def seconds_per_pass(self, draw: Arrays) -> float:
        return 5e-5 + 1.5e-9 * self.values.size * (draw["labels"].max() + 20)

    def measure(self, draw: Arrays) -> dict[str, float]:
        found = {"n_clusters": draw["labels"].max() + 1.0, "log_joint": float(draw["log_joint"])}
        return found | ({"alpha": draw["alphas"][0]} if self.alpha.prior else {})

    def partitions(self, draw: Arrays) -> Partitions:
        return {"objects": draw["labels"][0]}

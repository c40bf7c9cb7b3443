"""The mixture of Gaussian processes as a kernel. A draw holds `labels` and `alpha`."""

from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from thali.model.functions.experts import Experts
from thali.model.functions.sweep import sweep_experts
from thali.model.partitions.chain import PartitionChain, given_partition
from thali.model.partitions.concentration import Concentration, gamma_or_fixed
from thali.model.partitions.crp import simulate_partition
from thali.model.partitions.reseating import PartitionMoves
from thali.model.protocol import Arrays, Partitions
from thali.model.settings import Gibbs


class ExpertChain(PartitionChain):
    def __init__(self, points: int, build: Callable[[], Experts], alpha: Concentration, settings: Gibbs) -> None:
        self.points, self.build, self.alpha = points, build, alpha
        super().__init__(settings)

    @cached_property
    def experts(self) -> Experts:
        return self.build()

    def members(self) -> dict[str, int]:
        return {"objects": self.points}

    def given(self, arrays: Mapping[str, np.ndarray]) -> Arrays:
        return {"labels": given_partition(arrays, "objects", self.points), "alpha": np.array(float(self.alpha.value))}

    def from_prior(self, rng: np.random.Generator) -> Arrays:
        return self.given({"objects": simulate_partition(self.points, self.alpha.value, rng)})

    def update(self, draw: Arrays, moves: PartitionMoves, stream: np.ndarray) -> tuple[float, float]:
        alpha = float(draw["alpha"]), gamma_or_fixed(self.alpha.prior)
        found = sweep_experts(self.experts, draw["labels"], *alpha, moves, stream, draw["moves"])
        draw["alpha"][()] = found[0]
        return found[1:]

    def seconds_per_pass(self, draw: Arrays) -> float:
        return 5e-5 + 1e-8 * len(self.experts.log_kernel_prior) * self.points * (np.bincount(draw["labels"]) ** 2).sum()

    def measure(self, draw: Arrays) -> dict[str, float]:
        found = {"n_clusters": draw["labels"].max() + 1.0, "log_joint": float(draw["log_joint"])}
        return found | ({"alpha": float(draw["alpha"])} if self.alpha.prior else {})

    def partitions(self, draw: Arrays) -> Partitions:
        return {"objects": draw["labels"]}

"""The infinite relational model as a kernel. A draw holds `labels`, through all the domains, and each one's α."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from thali.core.objects import Objects
from thali.model.partitions.chain import PartitionChain, given_partition
from thali.model.partitions.concentration import Concentration, gamma_or_fixed
from thali.model.partitions.crp import simulate_partition
from thali.model.partitions.reseating import PartitionMoves
from thali.model.protocol import Arrays, Partitions
from thali.model.relations.blocks import Blocks, new_blocks
from thali.model.relations.links import domain_bounds, index_links
from thali.model.relations.sweep import sweep_domains
from thali.model.settings import Gibbs


class RelationChain(PartitionChain):
    split_merges = 4

    def __init__(self, train: Objects, alpha: Concentration, betas: tuple[float, float], settings: Gibbs) -> None:
        self.train, self.alpha, self.betas, self.bounds = train, alpha, betas, domain_bounds(train)
        super().__init__(settings)

    @cached_property
    def blocks(self) -> Blocks:
        return new_blocks(index_links(self.train), len(self.train), *self.betas)

    def members(self) -> dict[str, int]:
        return {domain.name: len(domain.entities) for domain in self.train.domains}

    def given(self, arrays: Mapping[str, np.ndarray]) -> Arrays:
        labels = [given_partition(arrays, name, size) for name, size in self.members().items()]
        return {"labels": np.concatenate(labels), "alphas": np.full(len(labels), float(self.alpha.value))}

    def from_prior(self, rng: np.random.Generator) -> Arrays:
        alpha = self.alpha.value
        return self.given({name: simulate_partition(size, alpha, rng) for name, size in self.members().items()})

    def update(self, draw: Arrays, moves: PartitionMoves, stream: np.ndarray) -> tuple[float, float]:
        prior = gamma_or_fixed(self.alpha.prior)
        return sweep_domains(self.blocks, draw["labels"], draw["alphas"], prior, moves, stream, draw["moves"])

    def seconds_per_pass(self, draw: Arrays) -> float:
        return 5e-5 + 1e-8 * len(self.blocks.links.named) * (draw["labels"].max() + 5)

    def measure(self, draw: Arrays) -> dict[str, float]:
        counts = np.maximum.reduceat(draw["labels"], self.bounds[:-1]) + 1.0
        found = {"n_clusters": counts.sum(), "log_joint": float(draw["log_joint"])}
        if len(counts) > 1:
            found |= {f"n_clusters {name}": count for name, count in zip(self.members(), counts, strict=True)}
        if self.alpha.prior:
            found |= {f"alpha {name}": alpha for name, alpha in zip(self.members(), draw["alphas"], strict=True)}
        return found

    def partitions(self, draw: Arrays) -> Partitions:
        return dict(zip(self.members(), np.split(draw["labels"], self.bounds[1:-1]), strict=True))

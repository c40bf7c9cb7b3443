"""The nested CRP as a kernel. A draw holds `paths` (depth, objects) and `label_levels` (objects, labels)."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from thali.model.partitions.chain import PartitionChain, given_partition
from thali.model.partitions.conjugate import Columns
from thali.model.partitions.reseating import PartitionMoves
from thali.model.protocol import Arrays, Partitions
from thali.model.settings import MCMC, Gibbs
from thali.model.trees.data import TreeData
from thali.model.trees.paths import nest_partitions, simulate_paths
from thali.model.trees.sites import Sites, new_sites
from thali.model.trees.sweep import sweep_tree
from thali.model.trees.tree import Tree, new_tree


class TreeChain(PartitionChain):
    grouping = "paths"

    def __init__(self, data: TreeData, columns: Columns, alpha: float, settings: Gibbs) -> None:
        self.data, self.columns, self.alpha, self.depth = data, columns, alpha, len(data.stop) - 1
        self.all_moves = isinstance(settings, MCMC)
        super().__init__(settings)

    @cached_property
    def workspace(self) -> tuple[Tree, Sites]:
        tree = new_tree(self.data, self.columns, self.alpha)
        return tree, new_sites(tree)

    def members(self) -> dict[str, int]:
        return {f"level {level + 1}": len(self.data.rows) for level in range(self.depth)}

    def given(self, arrays: Mapping[str, np.ndarray]) -> Arrays:
        """Each level divides the one above it. Labels start by naming the root."""
        paths = nest_partitions([given_partition(arrays, name, size) for name, size in self.members().items()])
        objects, width = self.data.rows.shape
        labels = (width - self.data.features) // (self.depth + 1)
        return {"paths": paths, "label_levels": np.zeros((objects, labels), np.int64)}

    def from_prior(self, rng: np.random.Generator) -> Arrays:
        return self.given(self.partitions({"paths": simulate_paths(len(self.data.rows), self.depth, self.alpha, rng)}))

    def update(self, draw: Arrays, moves: PartitionMoves, stream: np.ndarray) -> tuple[float, float]:
        state = draw["paths"], draw["label_levels"]
        return sweep_tree(*self.workspace, *state, moves, self.all_moves, stream, draw["moves"])

    def seconds_per_pass(self, draw: Arrays) -> float:
        return 5e-5 + 2e-8 * self.data.rows.size * self.depth * (draw["paths"].max() + 5)

    def measure(self, draw: Arrays) -> dict[str, float]:
        counts = draw["paths"].max(1) + 1.0
        by_level = {f"n_clusters {name}": count for name, count in zip(self.members(), counts, strict=True)}
        return {"n_clusters": counts[-1], "log_joint": float(draw["log_joint"])} | by_level

    def partitions(self, draw: Arrays) -> Partitions:
        return dict(zip(self.members(), draw["paths"], strict=True))

"""The nested Chinese restaurant process (Blei et al. 2004), as a model. Kernels are imported when needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from thali.core.objects import Column, Objects
from thali.core.validate import require_count_within
from thali.model.data_table import as_table
from thali.model.inference.mcmc import MarkovChain
from thali.model.inference.warm_up import warm_up
from thali.model.partitions.concentration import require_concentration
from thali.model.partitions.conjugate_model import ConjugateModel, tiny_table
from thali.model.protocol import Arrays, Prediction, Sampler
from thali.model.settings import Gibbs, Inference
from thali.model.trees.data import repeat_labels, tree_data

DEEPEST = 20


@dataclass(frozen=True, kw_only=True)
class NestedCRP(ConjugateModel):
    """Each object takes a path of `depth` steps from the root, by a CRP(alpha) at each node.

    Along each branch a feature column is explained at one level, by a parameter of the node there. A target column
    holds labels. Each label comes from a node of its object's path, at a level of its own.
    """

    alpha: float = 1.0
    depth: int = 3
    target_beta: float | None = 0.05  # so that a node has few names

    revision: ClassVar[str] = "2"
    unchanged_since: ClassVar[Mapping[type, str]] = {Gibbs: "1"}

    def __post_init__(self) -> None:
        super().__post_init__()
        require_concentration("model.alpha", self.alpha)
        require_count_within("model.depth", self.depth, 1, DEEPEST)

    def simulate_table(
        self, objects: int, columns: tuple[Column, ...], rng: np.random.Generator, targets: tuple[int, ...] = ()
    ) -> Objects:
        """A table with columns of any type, whose targets are labels."""
        from thali.model.partitions.conjugate import simulate_column
        from thali.model.trees.paths import simulate_paths, simulate_sources

        names = tuple(map(str, range(objects)))
        table = Objects(np.full((objects, len(columns)), np.nan), names, "table", columns, targets)
        priors, paths = self.column_priors(table), simulate_paths(objects, self.depth, self.alpha, rng)
        for j in range(len(columns)):
            table.values[:, j] = simulate_column(priors, j, simulate_sources(paths, j in targets, rng), rng)
        return table

    def infer(self, train: Objects, inference: Inference) -> Sampler:
        from thali.model.partitions.chain import chain_settings
        from thali.model.trees.chain import TreeChain

        settings, table = chain_settings(inference, "ncrp"), repeat_labels(as_table(train), self.depth)
        kernel = TreeChain(tree_data(table, self.depth), self.column_priors(table), self.alpha, settings)
        return MarkovChain(kernel, inference)

    def predict(
        self, train: Objects, draws: Sequence[Arrays], test: Objects, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        """A new object may always take a new path.

        Its features are evidence about the draws too: P(label | features) = Σ_d P(both | d) / Σ_d P(features | d).
        """
        from thali.model.trees.sites import new_sites
        from thali.model.trees.sweep import log_rows
        from thali.model.trees.tree import new_tree

        table, rows = (repeat_labels(as_table(objects), self.depth) for objects in (train, test))
        data = tree_data(table, self.depth)
        tree = new_tree(data, self.column_priors(table), self.alpha)
        extends = np.full(len(test), -1) if test.extends is None else test.extends.astype(np.int64)
        labelled = ~np.isnan(rows.values[:, data.features :]).all(1)
        unlabelled = np.where(np.arange(len(rows.columns)) < data.features, rows.values[labelled], np.nan)
        asked, sites = (np.vstack([rows.values, unlabelled]), np.append(extends, extends[labelled])), new_sites(tree)
        logs = np.array([log_rows(tree, sites, draw["paths"], draw["label_levels"], *asked) for draw in draws])
        logs[:, np.flatnonzero(labelled)] -= np.logaddexp.reduce(logs[:, len(test) :]) - np.log(len(draws))
        return Prediction(logs[:, : len(test)])

    def compile(self, inference: Inference) -> None:
        warm_up(NestedCRP(), tiny_table, inference)

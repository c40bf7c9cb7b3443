"""CrossCat as a kernel for the Markov chain runner. A draw is a mixture's, with `views` and `view_alpha` added."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from thali.model.jit.random import new_stream
from thali.model.mixtures.chain import MixtureChain
from thali.model.mixtures.crosscat.sweep import ViewMoves, sweep_views
from thali.model.mixtures.crosscat.views import CODES, CrossTable
from thali.model.partitions.chain import given_partition, unswept
from thali.model.partitions.concentration import FIXED, Concentration, gamma_or_fixed
from thali.model.partitions.conjugate import Columns
from thali.model.partitions.crp import simulate_partition
from thali.model.partitions.reseating import PartitionMoves
from thali.model.protocol import Arrays, Partitions
from thali.model.settings import Gibbs

MOST_SEEDS, MERGING_SWEEPS = 100, 60
MOST_AT_ONCE = 6  # passes that share one try of the dearer moves


def _coded(entries: np.ndarray, levels: int) -> np.ndarray:
    """A discrete entry's level, or a continuous entry's third of the column; -1 where it is missing."""
    known, codes = ~np.isnan(entries), np.full(len(entries), -1, np.int64)
    if levels:
        codes[known] = entries[known] % CODES
    elif known.any():
        codes[known] = np.searchsorted(np.quantile(entries[known], [1 / 3, 2 / 3]), entries[known])
    return codes


class CrossCatChain(MixtureChain):
    counters: ClassVar[Mapping[str, str]] = {
        "split_merge": "moves",
        "view_split_merge": "view_moves",
        "view_birth_death": "view_births",
    }

    def __init__(
        self,
        values: np.ndarray,
        columns: Columns,
        alpha: Concentration,
        view_alpha: Concentration,
        beta_prior: Sequence[float] | None,
        settings: Gibbs,
    ) -> None:
        self.view_alpha = view_alpha
        super().__init__(values, columns, alpha, beta_prior, settings)

    @cached_property
    def _table(self) -> CrossTable:
        entries = np.ascontiguousarray(self.values.T)
        codes = np.array([_coded(*column) for column in zip(entries, self.columns.levels, strict=True)])
        return CrossTable(self.columns, self.values, entries, codes, float(self.alpha.value), self.priors[0])

    def members(self) -> dict[str, int]:
        return {"columns": self.values.shape[1], "view 1": len(self.values)}

    def given(self, arrays: Mapping[str, np.ndarray]) -> Arrays:
        views = given_partition(arrays, "columns", self.values.shape[1])
        labels = [given_partition(arrays, f"view {view + 1}", len(self.values)) for view in range(views.max() + 1)]
        return self.complete({"views": views, "labels": np.array(labels)})

    def from_prior(self, rng: np.random.Generator) -> Arrays:
        views = simulate_partition(self.values.shape[1], self.view_alpha.value, rng)
        labels = [simulate_partition(len(self.values), self.alpha.value, rng) for _ in range(views.max() + 1)]
        return self.complete({"views": views, "labels": np.array(labels)})

    def complete(self, partitions: Arrays) -> Arrays:
        one_view = {"views": np.zeros(self.values.shape[1], np.int64)}
        own = {"view_alpha": np.array(float(self.view_alpha.value))}
        untried = {name: np.zeros(2, np.int64) for name in ("view_moves", "view_births")}
        return one_view | super().complete(partitions) | own | untried

    def search(self, rng: np.random.Generator) -> Arrays:
        """Many views, each begun from one column, which merge as `view_alpha` is lowered to its value.

        A chain loses a needless view far sooner than it finds a missing one, whose first column must pay for a whole
        partition. States with more views have a lower log joint and far more neighbours, so none is picked by that.
        """
        columns = self.values.shape[1]
        seeds = rng.permutation(columns)[:MOST_SEEDS]
        views = rng.integers(len(seeds), size=(columns,))
        views[seeds] = np.arange(len(seeds))
        labels = [np.unique(self._table.codes[j], return_inverse=True)[1] for j in seeds]
        draw, stream = self.complete({"views": views, "labels": np.array(labels)}) | unswept(), new_stream(rng)
        draw["prior"] = draw["prior"].copy()
        for boost in np.geomspace(len(seeds), 1, MERGING_SWEEPS):
            draw["view_alpha"] = np.array(boost * self.view_alpha.value)
            self.update(draw, PartitionMoves(split_merges=1), stream, ViewMoves(True, 1, FIXED))
        return draw

    def another_start(self, start: Arrays, rng: np.random.Generator) -> Arrays:
        return self.start(rng)

    def repeat(
        self, draw: Arrays, temperature: float, passes: int, rng: np.random.Generator
    ) -> tuple[Arrays, Mapping[str, np.ndarray]]:
        last = draw
        for done in range(0, passes, MOST_AT_ONCE):
            last = self.sweep(last, temperature, rng, min(MOST_AT_ONCE, passes - done))
        return last, self.count_moves(draw, last)

    def _view_moves(self, draw: Arrays, moves: PartitionMoves) -> ViewMoves:
        """Each move of whole views costs about a pass over the columns, so they take turns."""
        due, turn = min(moves.split_merges, 1), int(draw["age"]) // max(self.settings.split_merge_every, 1) % 3
        return ViewMoves(True, due * (turn == 0), gamma_or_fixed(self.view_alpha.prior), due * (turn > 0))

    def update(
        self, draw: Arrays, moves: PartitionMoves, stream: np.ndarray, of_views: ViewMoves | None = None
    ) -> tuple[float, float]:
        table = self._table._replace(c=self.columns._replace(prior=draw["prior"]))
        of_views = of_views or self._view_moves(draw, moves)
        state = draw["views"], draw["labels"], draw["alphas"]
        counts = draw["moves"], draw["view_moves"], draw["view_births"]
        draw["labels"], draw["alphas"], logs = sweep_views(
            table,
            *state,
            draw["view_alpha"].reshape(1),
            self.with_priors(moves),
            of_views,
            moves.passes,
            stream,
            *counts,
        )
        return logs

    def measure(self, draw: Arrays) -> dict[str, float]:
        """Views have no lasting identity, so `n_clusters` and `alpha` are means over the columns, of their views'."""
        shares = np.bincount(draw["views"]) / len(draw["views"])
        found = {"n_views": float(len(shares)), "n_clusters": shares @ (draw["labels"].max(axis=1) + 1)}
        found |= {"alpha": shares @ draw["alphas"]} if self.alpha.prior else {}
        found |= {"view_alpha": float(draw["view_alpha"])} if self.view_alpha.prior else {}
        return found | {"log_joint": float(draw["log_joint"])}

    def partitions(self, draw: Arrays) -> Partitions:
        return {"columns": draw["views"]} | {f"view {view}": labels for view, labels in enumerate(draw["labels"], 1)}

"""CrossCat as a kernel for the Markov chain runner. A draw is a mixture's, with `views` and `view_alpha` added.

Moving one column at a time can't undo a view whose clusters are the product of two groupings: the first column to leave
would pay for a whole partition. So views are also split and merged, with their rows seated afresh.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from thali.model.jit.random import new_stream
from thali.model.mixtures.chain import MixtureChain
from thali.model.mixtures.crosscat.reassign import CODES, Views, allocate_columns, gibbs_columns
from thali.model.mixtures.crosscat.subtable import select_columns, select_entries
from thali.model.mixtures.sweep import MixtureMoves, seat_in_turn, sweep_partitions
from thali.model.partitions.chain import given_partition
from thali.model.partitions.concentration import Concentration, gamma_or_fixed
from thali.model.partitions.conjugate import Columns
from thali.model.partitions.crp import simulate_partition
from thali.model.partitions.reseating import PartitionMoves
from thali.model.protocol import Arrays, Partitions
from thali.model.settings import Gibbs

# A high weight splits a view that holds two groupings. A weight of 0 lets two views of one grouping merge.
DEPENDENCE_WEIGHTS = (0.0, 0.3, 1.0)


def _coded(entries: np.ndarray, levels: int) -> np.ndarray:
    """A discrete entry's level, or a continuous entry's third of the column; -1 where it is missing."""
    known, codes = ~np.isnan(entries), np.full(len(entries), -1, np.int64)
    if levels:
        codes[known] = entries[known] % CODES
    elif known.any():
        codes[known] = np.searchsorted(np.quantile(entries[known], [1 / 3, 2 / 3]), entries[known])
    return codes


class CrossCatChain(MixtureChain):
    counters: ClassVar[Mapping[str, str]] = {"split_merge": "moves", "view_split_merge": "view_moves"}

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
    def _entries(self) -> np.ndarray:
        return np.ascontiguousarray(self.values.T)

    @cached_property
    def _codes(self) -> np.ndarray:
        return np.array([_coded(*column) for column in zip(self._entries, self.columns.levels, strict=True)])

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
        own = {"view_alpha": np.array(float(self.view_alpha.value)), "view_moves": np.zeros(2, np.int64)}
        return one_view | super().complete(partitions) | own

    def split_merge_views(self, draw: Arrays, inverse_temperature: float, rng: np.random.Generator) -> bool:
        """Split a view, or merge two. Returns whether it was accepted.

        Proposal: two different columns are drawn uniformly. If they are apart, their views merge. If not, each starts
        a view, and `allocate_columns` shares out the rest of theirs, with probability q. Every view that comes has its
        rows seated one at a time, in one random order, and every view that goes is scored along the same order. The
        first column's view keeps its α, and a new one draws its own from the prior, which cancels.

        With τ the inverse temperature, and m_k the size of cluster k after t rows, or α for a new one, a view's
        importance weight is W = Π_t Σ_k m_k P(the next row | k)^τ / (t + α). A split into d_1 and d_2 columns is
        accepted with probability min(1, R), and the merge that undoes it with min(1, 1 / R), where

            R = view_alpha Γ(d_1) Γ(d_2) / Γ(d_1 + d_2) × W_1 W_2 / W_merged / q.
        """
        views, stream, columns = draw["views"], new_stream(rng), self.columns._replace(prior=draw["prior"])
        order, rows = rng.permutation(len(views)), rng.permutation(len(self.values))
        kept, other = views[order[:2]]
        splitting, both = bool(kept == other), (views == kept) | (views == other)
        second = np.arange(len(views)) == order[1] if splitting else views == other
        dependence_weight = inverse_temperature * DEPENDENCE_WEIGHTS[rng.integers(len(DEPENDENCE_WEIGHTS))]
        log_proposal = allocate_columns(self._codes, order[both[order]], second, splitting, dependence_weight, stream)
        merged, first_rows, second_rows = fresh = np.full((3, len(rows)), -1, np.int64)
        if splitting:
            merged[:], second_alpha = draw["labels"][kept], self.alpha.draw(1, rng)[0]
        else:
            fresh[1:], second_alpha = draw["labels"][[kept, other]], draw["alphas"][other]

        def log_weight(chosen: np.ndarray, labels: np.ndarray, alpha: float) -> float:
            own = select_columns(columns, chosen)[0], select_entries(self.values, chosen)
            return math.lgamma(np.count_nonzero(chosen)) + seat_in_turn(
                *own, rows, labels, alpha, inverse_temperature, stream
            )

        alpha = draw["alphas"][kept]
        log_ratio = log_weight(both & ~second, first_rows, alpha) + log_weight(second, second_rows, second_alpha)
        log_ratio += math.log(draw["view_alpha"]) - log_weight(both, merged, alpha) - log_proposal
        if -rng.exponential() >= (log_ratio if splitting else -log_ratio):
            return False
        draw["labels"][kept] = first_rows if splitting else merged
        views[second] = len(draw["labels"]) if splitting else kept
        used, draw["views"] = np.unique(views, return_inverse=True)
        draw["labels"] = np.vstack([draw["labels"], second_rows])[used]
        draw["alphas"] = np.append(draw["alphas"], second_alpha)[used]
        return True

    def update_columns(self, draw: Arrays, inverse_temperature: float, rng: np.random.Generator) -> float:
        """Returns the log prior of the views."""
        columns, spare = self.columns._replace(prior=draw["prior"]), self.alpha.draw(len(self._entries), rng)
        views = Views(draw["views"], draw["labels"], draw["alphas"], float(draw["view_alpha"]))
        prior = gamma_or_fixed(self.view_alpha.prior)
        views, log_prior = gibbs_columns(
            columns, self._entries, views, spare, prior, inverse_temperature, new_stream(rng)
        )
        draw.update(
            views=views.of_column, labels=views.labels, alphas=views.alphas, view_alpha=np.array(views.view_alpha)
        )
        return log_prior

    def update_rows(self, draw: Arrays, moves: MixtureMoves, rng: np.random.Generator) -> float:
        """Sweep each view as a mixture of its own, and return the sum of their log joints."""
        columns, stream, total = self.columns._replace(prior=draw["prior"]), new_stream(rng), 0.0
        for view in range(len(draw["labels"])):
            chosen, state = draw["views"] == view, (draw["labels"][view : view + 1], draw["alphas"][view : view + 1])
            own, theirs = select_columns(columns, chosen)
            total += sweep_partitions(own, select_entries(self.values, chosen), *state, moves, stream, draw["moves"])[0]
            draw["prior"][theirs] = own.prior
        return total

    def update(self, draw: Arrays, moves: PartitionMoves, stream: np.ndarray) -> float:
        rng = np.random.default_rng(stream)
        if moves.split_merges and len(draw["views"]) > 1:
            draw["view_moves"] += 1, self.split_merge_views(draw, moves.inverse_temperature, rng)
        return self.update_columns(draw, moves.inverse_temperature, rng) + self.update_rows(
            draw, self.with_priors(moves), rng
        )

    def measure(self, draw: Arrays) -> dict[str, float]:
        """Views have no lasting identity, so `n_clusters` and `alpha` are means over the columns, of their views'."""
        shares = np.bincount(draw["views"]) / len(draw["views"])
        found = {"n_views": float(len(shares)), "n_clusters": shares @ (draw["labels"].max(axis=1) + 1)}
        found |= {"alpha": shares @ draw["alphas"]} if self.alpha.prior else {}
        found |= {"view_alpha": float(draw["view_alpha"])} if self.view_alpha.prior else {}
        return found | {"log_joint": float(draw["log_joint"])}

    def partitions(self, draw: Arrays) -> Partitions:
        return {"columns": draw["views"]} | {f"view {view}": labels for view, labels in enumerate(draw["labels"], 1)}

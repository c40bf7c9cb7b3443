"""What analysis is given: plain arrays and tables, so that it needs to know neither models nor the store."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from thali.core.study import Study
from thali.core.validate import require_between, require_choice

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

RISING, FALLING, SURPRISAL = "rising", "falling", "surprisal"


@dataclass(frozen=True)
class Response:
    """The Luce rule, P(item)^gamma / Σ P(item)^gamma over a condition's test items: the `response` config group."""

    gamma: float = 1.0
    denominator: bool = True
    reference: str = "total"  # or "best": the denominator is the largest term, not their sum
    background: str = "none"  # or "pixels": P(item) is divided by its probability as independent pixels
    runs: str = "each"  # each run of a stochastic learner responds by itself; or "average": their probabilities do
    link: str = RISING  # the response is the rule's result; or 1 minus it; or minus its log

    def __post_init__(self) -> None:
        require_between("response.gamma", self.gamma, 0)
        require_choice("response.reference", self.reference, ("total", "best"))
        require_choice("response.background", self.background, ("none", "pixels"))
        require_choice("response.runs", self.runs, ("each", "average"))
        require_choice("response.link", self.link, (RISING, FALLING, SURPRISAL))


@dataclass(frozen=True, eq=False)
class Batch:
    """Whole cells, with what the store holds for their tasks.

    The stored tables have one flush a key, in any row order, and may hold other columns and other keys. Where nothing
    is stored they are empty but have their columns. `key` has one type throughout.
    """

    cells: "pa.Table"  # `cell`, then one column for each swept key, of the same type in every batch
    responses: Sequence[Response]  # one for each row of `cells`
    # cell, variant ("" for the cell's own tasks), condition, chain, key, task_seed, status, error (null if none):
    # a row for every planned task, whether done, failed or missing. Cells may share a key.
    # It may have sweeps (null unless the task is a chain) and budget_spent.
    members: "pa.Table"
    # key, method, random_start, sampling_seconds, predicting_seconds, best_log_joint, feature_shifts, feature_draws
    tasks: "pa.Table"
    draws: "pa.Table"  # key, quantity, values, estimate
    predictions: "pa.Table"  # key, item, seen, log_probabilities, error
    features: "pa.Table"  # key, draw, feature, owners, image
    moves: "pa.Table"  # key, move, proposed, accepted
    steps: "pa.Table"  # key, step, object, ess, resampled, log_evidence
    partitions: "pa.Table"  # key, draw, name, clusters
    forecasts: "pa.Table"  # key, level, log_probabilities
    expectations: "pa.Table"  # key, mean, sd
    inner: "pa.Table | None" = None  # key, name, values
    efforts: "pa.Table | None" = None  # key, replicas, passes
    graphs: "pa.Table | None" = None  # key, form, clusters, object_lengths, sources, targets, lengths, rows, log_joint


@dataclass(frozen=True, eq=False)
class Run:
    """A run whose summary tables are written, read piece by piece."""

    study: Study
    axes: tuple[str, ...]  # the swept keys
    table: "Callable[[str, Sequence[int] | None], pd.DataFrame]"  # a summary table, for these cells or for all
    batch: Callable[[Sequence[int]], Batch]  # asked only for the few cells that are drawn
    settings: Mapping[str, object] = field(default_factory=dict)  # what is not swept, by dotted key
    published_cell: int | None = None  # the cell that has the study's published parameters
    versions: Mapping[str, str] = field(default_factory=dict)  # of Thali and its libraries
    command: str = ""

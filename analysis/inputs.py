"""What analysis is given: plain arrays and tables, so that it needs to know neither models nor the store."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from thali.core.study import Subject

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import pyarrow as pa


@dataclass(frozen=True)
class Response:
    """The Luce rule, P(item)^gamma / Σ P(item)^gamma over a condition's test items: the `response` config group."""

    gamma: float = 1.0
    denominator: bool = True
    reference: str = "total"  # or "best": the denominator is the largest term, not their sum
    background: str = "none"  # or "pixels": P(item) is divided by its probability as independent pixels
    runs: str = "each"  # each run of a stochastic learner responds by itself; or "average": their probabilities do

    def __post_init__(self) -> None:
        known = {"reference": ("total", "best"), "background": ("none", "pixels"), "runs": ("each", "average")}
        for name, choices in known.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"response.{name} must be {' or '.join(choices)}, not {getattr(self, name)!r}")
        if not (math.isfinite(self.gamma) and self.gamma > 0):
            raise ValueError(f"response.gamma must be a number above 0, not {self.gamma}")


@dataclass(frozen=True)
class Column:
    name: str
    type: str  # binary, categorical or continuous
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Domain:
    name: str
    entities: tuple[str, ...]


@dataclass(frozen=True)
class Relation:
    name: str
    domains: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Stimuli:
    """One condition's objects, laid out as thali.model.Objects describes for the study's kind."""

    train: "np.ndarray"
    train_names: tuple[str, ...]
    test: "np.ndarray | None" = None
    test_names: tuple[str, ...] = ()
    columns: tuple[Column, ...] = ()
    targets: tuple[int, ...] = ()
    labels: "np.ndarray | None" = None
    test_labels: "np.ndarray | None" = None
    categories: tuple[str, ...] = ()
    domains: tuple[Domain, ...] = ()
    relations: tuple[Relation, ...] = ()
    extends: "np.ndarray | None" = None
    truth: "Mapping[str, np.ndarray]" = field(default_factory=dict)  # true groupings, by name
    truth_of: Mapping[str, str] = field(default_factory=dict)  # what each groups: objects, columns or a domain
    held_out: int = 0  # how many of the test items, the last ones, were hidden from training
    fold_of: str = ""  # the condition that they were hidden from


def target_levels(objects: Any) -> tuple[str, ...]:
    """What the forecasts of these Stimuli or Objects choose among: the categories, or the first target's levels."""
    if not objects.targets:
        return objects.categories
    target = objects.columns[objects.targets[0]]
    return target.levels or (("0", "1") if target.type == "binary" else ())


@dataclass(frozen=True)
class Term(Subject):
    """One side of an effect: a measure, a constant, or the `difference` or `average` of its parts."""

    condition: str
    quantity: str
    item: str | None = None
    variant: str = ""  # the members that serve this side; the report shows it, so spell it as "model.alpha=1e-06"
    response: Mapping[str, object] = field(default_factory=dict)  # fields of Response that this side overrides
    parts: "tuple[Term, ...]" = ()


@dataclass(frozen=True)
class Contrast:
    """An effect: the claim that one term exceeds another."""

    greater: Term
    than: Term
    description: str = ""
    also: "tuple[Contrast, ...]" = ()  # further claims, all of which must hold


@dataclass(frozen=True, eq=False)
class StudyView:
    name: str
    conditions: Mapping[str, Stimuli]
    # Trials (participant, condition, item, response) or means (condition, item, mean, se, n; the last two may be NaN).
    human: "pd.DataFrame | None" = None
    effects: Mapping[str, Contrast] = field(default_factory=dict)
    kind: str = "images"
    title: str = ""
    description: str = ""
    citation: str = ""
    notes: tuple[str, ...] = ()
    published_fit: Mapping[str, float] = field(default_factory=dict)  # by column of `fit`, such as spearman_rho
    patterns: "Mapping[str, np.ndarray]" = field(default_factory=dict)  # named images that features may match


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


@dataclass(frozen=True, eq=False)
class Run:
    """A run whose summary tables are written, read piece by piece."""

    study: StudyView
    axes: tuple[str, ...]  # the swept keys
    table: "Callable[[str, Sequence[int] | None], pd.DataFrame]"  # a summary table, for these cells or for all
    batch: Callable[[Sequence[int]], Batch]  # asked only for the few cells that are drawn
    settings: Mapping[str, object] = field(default_factory=dict)  # what is not swept, by dotted key
    published_cell: int | None = None  # the cell that has the study's published parameters
    versions: Mapping[str, str] = field(default_factory=dict)  # of Thali and its libraries
    command: str = ""

"""From a model's settings to the priors of its conjugate columns. Importing this imports no kernel."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import SettingError, require_between
from thali.model.data_table import LARGEST_VALUE, count_levels
from thali.model.settings import ADDED_LATER

if TYPE_CHECKING:
    from thali.model.partitions.conjugate import Columns

MOST_NAMED = 8  # columns, in a message
WEIGHT_RANGE = (1e-12, 1e8)
SD_RANGE, MEAN_RANGE = (1 / LARGEST_VALUE, LARGEST_VALUE), (-LARGEST_VALUE, LARGEST_VALUE)


@dataclass(frozen=True, kw_only=True)
class ColumnPriors:
    """The config keys of a model whose clusters have conjugate columns."""

    beta: float = 1.0  # the pseudo-count of each level of a discrete column
    target_beta: float | None = None  # the same for target columns; by default `beta`
    mean: float | None = None  # where clusters' means centre; by default each continuous column's own mean
    sd: float | None = None  # the typical spread within a cluster; by default half of each column's own
    mean_weight: float = 0.25  # how many observations `mean` is worth
    sd_weight: float = 4.0  # how many observations `sd` is worth
    # In place of `beta`, `mean` and `sd`: one for each column of that type that is not a target, in the table's order.
    betas: Sequence[float] | None = field(default=None, metadata=ADDED_LATER)
    means: Sequence[float] | None = field(default=None, metadata=ADDED_LATER)
    sds: Sequence[float] | None = field(default=None, metadata=ADDED_LATER)

    def __post_init__(self) -> None:
        for name in ("beta", "mean_weight", "sd_weight"):
            require_between(f"model.{name}", getattr(self, name), *WEIGHT_RANGE)
        if self.target_beta is not None:
            require_between("model.target_beta", self.target_beta, *WEIGHT_RANGE)
        if self.sd is not None:
            require_between("model.sd", self.sd, *SD_RANGE)
        if self.mean is not None:
            require_between("model.mean", self.mean, *MEAN_RANGE)
        _require_list("model.betas", self.betas, *WEIGHT_RANGE)
        _require_list("model.means", self.means, *MEAN_RANGE)
        _require_list("model.sds", self.sds, *SD_RANGE)

    def column_priors(self, table: Objects) -> "Columns":
        """For a training table that `as_table` made."""
        from thali.model.partitions.conjugate import lay_out

        levels = [count_levels(column) for column in table.columns]
        betas = dict.fromkeys(table.targets, self.target_beta or self.beta)
        betas |= _by_column("model.betas", self.betas, table, "discrete")
        means = _by_column("model.means", self.means, table, "continuous")
        sds = _by_column("model.sds", self.sds, table, "continuous")
        priors = [
            (betas.get(j, self.beta),) * count
            if count
            else self._normal_prior(table.values[:, j], means.get(j, self.mean), sds.get(j, self.sd))
            for j, count in enumerate(levels)
        ]
        return lay_out(priors, levels)

    def _normal_prior(self, entries: np.ndarray, mean: float | None, sd: float | None) -> tuple[float, ...]:
        seen = entries[~np.isnan(entries)]
        mean = (float(seen.mean()) if len(seen) else 0.0) if mean is None else mean
        sd = sd or (float(seen.std()) / 2 if len(seen) and np.ptp(seen) else 1.0)
        return self.mean_weight, self.sd_weight / 2, self.sd_weight * sd**2 / 2, mean


def _require_list(key: str, values: Sequence[float] | None, low: float, high: float) -> None:
    if values is None:
        return
    if isinstance(values, str) or not isinstance(values, Sequence):
        raise SettingError(f"{key} must be null or a list of numbers, not {values!r}")
    for value in values:
        require_between(key, value, low, high)


def _by_column(key: str, values: Sequence[float] | None, table: Objects, kind: str) -> dict[int, float]:
    """`kind` is discrete or continuous."""
    if values is None:
        return {}
    own = {
        j: column.name
        for j, column in enumerate(table.columns)
        if j not in table.targets and (column.type == "continuous") == (kind == "continuous")
    }
    if len(values) != len(own):
        names = ", ".join(list(own.values())[:MOST_NAMED]) + ", ..." * (len(own) > MOST_NAMED)
        raise SettingError(
            f"{key} needs one number for each {kind} column that is not a target. It has {len(values)}, and the "
            + (f"table has {len(own)}: {names}" if own else "table has no such column")
        )
    return dict(zip(own, values, strict=True))

"""From a model's settings to the priors of its conjugate columns. Importing this imports no kernel."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import require_between
from thali.model.data_table import LARGEST_VALUE, count_levels

if TYPE_CHECKING:
    from thali.model.partitions.conjugate import Columns


@dataclass(frozen=True, kw_only=True)
class ColumnPriors:
    """The config keys of a model whose clusters have conjugate columns."""

    beta: float = 1.0  # the pseudo-count of each level of a discrete column
    target_beta: float | None = None  # the same for target columns; by default `beta`
    mean: float | None = None  # where clusters' means centre; by default each continuous column's own mean
    sd: float | None = None  # the typical spread within a cluster; by default half of each column's own
    mean_weight: float = 0.25  # how many observations `mean` is worth
    sd_weight: float = 4.0  # how many observations `sd` is worth

    def __post_init__(self) -> None:
        for name in ("beta", "mean_weight", "sd_weight"):
            require_between(f"model.{name}", getattr(self, name), 1e-12, 1e8)
        if self.target_beta is not None:
            require_between("model.target_beta", self.target_beta, 1e-12, 1e8)
        if self.sd is not None:
            require_between("model.sd", self.sd, 1 / LARGEST_VALUE, LARGEST_VALUE)
        if self.mean is not None:
            require_between("model.mean", self.mean, -LARGEST_VALUE, LARGEST_VALUE)

    def column_priors(self, table: Objects) -> "Columns":
        """For a training table that `as_table` made."""
        from thali.model.partitions.conjugate import lay_out

        levels = [count_levels(column) for column in table.columns]
        betas = dict.fromkeys(table.targets, self.target_beta or self.beta)
        priors = [
            (betas.get(j, self.beta),) * count if count else self._normal_prior(table.values[:, j])
            for j, count in enumerate(levels)
        ]
        return lay_out(priors, levels)

    def _normal_prior(self, entries: np.ndarray) -> tuple[float, ...]:
        seen = entries[~np.isnan(entries)]
        mean = (float(seen.mean()) if len(seen) else 0.0) if self.mean is None else self.mean
        sd = self.sd or (float(seen.std()) / 2 if len(seen) and np.ptp(seen) else 1.0)
        return self.mean_weight, self.sd_weight / 2, self.sd_weight * sd**2 / 2, mean

"""Whether a study's reference patterns are among the learned features."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from thali.analysis.schemas import stack
from thali.analysis.stats.matching import BLANK, SHIFT_AXES, cross_correlation
from thali.analysis.summary.layout import BatchLayout, numbers
from thali.analysis.summary.series import pool_series
from thali.core.study import MATCH


def inked(images: np.ndarray) -> np.ndarray:
    """The pixels that reach half of an image's peak, whichever its sign. A binary image stays as it is."""
    high, low = images.max((-2, -1), keepdims=True), images.min((-2, -1), keepdims=True)
    peak = np.where(high >= -low, high, low).astype(float)
    return (images * peak > peak**2 / 2).astype(float)


def dice(features: np.ndarray, pattern: np.ndarray, ignored: np.ndarray, shifts: str) -> np.ndarray:
    """2 |f ∩ p| / (|f| + |p|) for each binary feature, at its best shift, without the pixels that are ignored."""
    axes, pattern = SHIFT_AXES[shifts], pattern * (1 - ignored)
    shared, left_out = (
        cross_correlation(features, part, axes) if axes else (features * part).sum((1, 2), keepdims=True)
        for part in (pattern, ignored)
    )
    sizes = features.sum((1, 2), keepdims=True) - left_out + pattern.sum()
    return (2 * shared / np.maximum(sizes, BLANK)).max((1, 2))


class Patterns:
    def __init__(self, layout: BatchLayout, features: pa.Table, patterns: Mapping[str, np.ndarray]) -> None:
        self.layout, self.features = layout, features
        self.patterns = {name: inked(image) for name, image in patterns.items()}
        self._overlaps: dict[tuple[str, str | None], dict[str, np.ndarray]] = {}

    def measure(self, name: str, quantity: str, match: float = MATCH, ignore: str | None = None) -> pd.DataFrame:
        if (name, ignore) not in self._overlaps:
            pattern = self.patterns[name]
            self._overlaps[name, ignore] = self._closest(pattern, self.patterns[ignore] if ignore else 0 * pattern)
        series = self._overlaps[name, ignore]
        if quantity == "found":
            series = {key: overlaps >= match for key, overlaps in series.items()}
        return pool_series(self.layout, series)

    def table(self) -> pd.DataFrame:
        parts = []
        for name in self.patterns:
            found, overlap = (self.measure(name, quantity) for quantity in ("found", "overlap"))
            columns = {"overlap": overlap["value"], "overlap_mcse": overlap["error"], "pattern": name}
            parts.append(found.rename(columns={"value": "found", "error": "found_mcse"}).assign(**columns))
        return stack(parts, ["row", "variant"], ["group"])

    def _closest(self, pattern: np.ndarray, ignored: np.ndarray) -> dict[str, np.ndarray]:
        """By task: the overlap of the closest feature in each draw, or in the best draw if no other was stored."""
        tasks = self.layout.tasks.filter(pc.field("key").is_valid()).to_pandas().drop_duplicates("key")
        stored = self.features.select(["key", "draw"]).to_pandas()
        rows_of, draws, series = stored.groupby("key").indices, stored["draw"].to_numpy(), {}
        for key, n_draws, shifts in tasks[["key", "feature_draws", "feature_shifts"]].itertuples(index=False):
            closest = np.zeros(1 + int(n_draws))
            if (rows := rows_of.get(key)) is not None:
                images = numbers(pc.list_flatten(self.features["image"].take(rows))).reshape(len(rows), *pattern.shape)
                np.maximum.at(closest, draws[rows], dice(inked(images), pattern, ignored, shifts))
            if n_draws or rows is not None:
                series[key] = closest[1:] if n_draws else closest
        return series

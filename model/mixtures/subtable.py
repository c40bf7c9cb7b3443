"""Some of a table's columns, as a table of their own."""

import numpy as np

from thali.model.partitions.conjugate import Columns


def select_columns(c: Columns, chosen: np.ndarray) -> tuple[Columns, np.ndarray]:
    """By a mask of columns. Also returns the mask of the statistics that are theirs."""
    widths = c.start[1:] - c.start[:-1]
    theirs, start = chosen.repeat(widths), np.zeros(np.count_nonzero(chosen) + 1, np.int64)
    widths[chosen].cumsum(out=start[1:])
    return Columns(start, c.levels[chosen], c.prior[theirs]), theirs


def select_entries(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """values[:, chosen] with rows contiguous. Clipping spares NumPy a bounds check on every entry."""
    return values.take(np.flatnonzero(chosen), axis=1, mode="clip")

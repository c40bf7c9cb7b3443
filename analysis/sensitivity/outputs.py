"""Every number that a run gives for a cell, each under one name, such as `predicted/separate/one_bar`."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from thali.analysis.inputs import Run

# A table, the columns that name one of its rows in a cell, and its outputs with the word that starts their names.
_SOURCES: tuple[tuple[str, list[str], dict[str, str]], ...] = (
    ("fit", [], {name: name for name in ("pearson_r", "spearman_rho", "rmse", "log_likelihood")}),
    ("effects", ["effect"], {"value": "effect"}),
    ("posterior", ["quantity", "condition"], {"mean": ""}),
    ("patterns", ["condition", "pattern"], {"found": "found"}),
    ("agreement", ["condition", "truth"], {"adjusted_rand": "adjusted_rand"}),
    ("predictions", ["condition", "item"], {"predicted": "predicted", "log_predictive": "log_predictive"}),
    ("choices", ["condition", "item"], {"predicted": "choice", "log_ratio": "log_ratio"}),
    ("expectations", ["condition", "item"], {"mean": "expectation"}),
    ("forecasts", ["condition", "trial", "level"], {"probability": "forecast"}),
)


def gather_outputs(run: Run) -> pd.DataFrame:
    """A row for each cell, and a column for each output. A cell that lacks any of its tasks has no values."""
    cells = run.table("cells", None).set_index("cell")
    columns = {name: values for name, values in _outputs(run) if np.isfinite(values).any()}
    outputs = pd.DataFrame(columns, cells.index, dtype=float)
    return outputs.where(np.isfinite(outputs)).where(cells["complete"], axis=0)


def chosen(names: Sequence[str], pattern: str) -> list[str]:
    """`n_features` and `predicted/separate` stand for all the names below them, and `*` for any text."""
    return [name for name in names if f"{name}/".startswith(f"{pattern}/") or fnmatchcase(name, pattern)]


def _outputs(run: Run) -> Iterator[tuple[str, pd.Series]]:
    for table, keys, words in _SOURCES:
        rows = run.table(table, None).set_index("cell")
        for column, word in words.items():
            for parts, own in rows.groupby(keys, sort=False) if keys else [((), rows)]:
                yield "/".join(map(str, [word, *parts] if word else parts)), own[column].astype(float)

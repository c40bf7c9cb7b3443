"""Responses along a curve: a y at any x, which need not be a test item's."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from thali.core.study import WITHIN, Condition
from thali.pipeline.errors import InputError
from thali.pipeline.study.human.files import HumanFiles

if TYPE_CHECKING:
    import pandas as pd


def on_curves(frame: "pd.DataFrame", conditions: Mapping[str, Condition], files: HumanFiles) -> "pd.DataFrame":
    """The responses as they are, if the test items span them, or else read off at the test items' x's."""
    grids = {}
    for name, x in frame.groupby("condition", sort=False)["x"]:
        test = conditions[str(name)].test
        if test is None or test.kind != "function" or test.values.shape[1] != 2:
            raise InputError(f"human.columns.x needs a study of functions of one x, with test items in {name!r}")
        grid = test.values[:, 0]
        if not files.source.resample and (x.min() < grid.min() or x.max() > grid.max()):
            raise InputError(
                f"{files.path}: condition {name!r} has responses from x = {x.min():g} to {x.max():g}, but its test "
                f"items reach only from {grid.min():g} to {grid.max():g}. Widen the study's `test`."
            )
        grids[name] = grid, np.array(test.names, object)
    return _resampled(frame, grids, files) if files.source.resample else frame


def _resampled(
    frame: "pd.DataFrame", grids: Mapping[str, tuple[np.ndarray, np.ndarray]], files: HumanFiles
) -> "pd.DataFrame":
    """Straight lines join a curve's points, and several y's at one x count as their mean. Nothing is extrapolated."""
    keys = [key for key in ("participant", "condition", "group", "block") if key in frame]
    keys += [key for key in frame if key.startswith(WITHIN)]
    all_x, all_y, conditions = (frame[key].to_numpy() for key in ("x", "response", "condition"))
    firsts, items, responses = [], [], []
    for rows in sorted(frame.groupby(keys, observed=True).indices.values(), key=min):
        grid, names = grids[conditions[rows[0]]]
        x, point, count = np.unique(all_x[rows], return_inverse=True, return_counts=True)
        inside = (grid >= x[0]) & (grid <= x[-1])
        files.skipped["of curves that span no test item"] += 0 if inside.any() else len(rows)
        firsts += [rows[0]] * int(inside.sum())
        items += list(names[inside])
        responses += list(np.interp(grid[inside], x, np.bincount(point, all_y[rows]) / count))
    files.require_responses(len(firsts))
    files.remarks[f"{len(frame):,} points of curves were read off at the test items that each curve spans."] = None
    return frame.iloc[firsts].drop(columns="x").assign(item=items, response=responses).reset_index(drop=True)

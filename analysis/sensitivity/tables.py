"""The `sensitivity` and `regions` tables of a run whose cells are a design, once for each cell of its grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd

from thali.analysis.inputs import Run
from thali.analysis.sensitivity import regions
from thali.analysis.sensitivity.design import Design
from thali.analysis.sensitivity.indices import Indices, morris_indices, sobol_indices
from thali.analysis.sensitivity.outputs import chosen, gather_outputs


def _columns(dtype: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), dtype)


SENSITIVITY = {
    **_columns("string", "output parameter"),
    **_columns("float64", "first_order first_order_low first_order_high total total_low total_high total_with_noise"),
    **_columns("float64", "mu_star mu_star_low mu_star_high mu sigma mu_star_noise"),
    **_columns("float64", "mean sd noise_share noise_share_low noise_share_high"),
    **_columns("Int64", "n_samples n_trajectories"),
}
REGIONS = {
    **_columns("string", "effect parameter"),
    **_columns("float64", "start stop share low high reversed"),
    "n_points": "Int64",
}
MOSTLY_NOISE = 0.5
WIDE = 0.5
MOST_NAMED = 4
LATTICE = (
    "The effects' shares are of Morris's lattice, which has only four values of each parameter. For shares of the "
    "whole space, use `sensitivity.method=sobol,morris`."
)


@dataclass(frozen=True, eq=False)
class Analysis:
    """Of one cell of the grid."""

    settings: pd.DataFrame  # one row: its swept keys
    units: np.ndarray  # (points, parameters), each from 0 to 1
    outcomes: pd.DataFrame  # (points, effects)
    sensitivity: pd.DataFrame
    regions: pd.DataFrame


def analyse(run: Run, design: Design, patterns: Sequence[str]) -> tuple[list[Analysis], list[str]]:
    """With warnings. `patterns` choose the outputs, and their order; with none, all are taken."""
    cells, outputs = run.table("cells", None), gather_outputs(run)
    outcomes = regions.outcomes(run.table("effects", None)).reindex(cells["cell"])
    known = list(outputs.columns)
    names = list(dict.fromkeys(name for pattern in patterns for name in chosen(known, pattern))) if patterns else known
    axes = [key for key in run.axes if key not in (*design.parameters, "seed")]
    analyses = []
    for start in range(0, len(cells), design.size):
        own = slice(start, start + design.size)
        units = np.column_stack([bounds.unit(cells[key][own]) for key, bounds in design.parameters.items()])
        indices = _sensitivity(design, units, outputs[names].iloc[own])
        shares = _regions(design, units, outcomes.iloc[own])
        analyses.append(Analysis(cells[axes].iloc[[start]], units, outcomes.iloc[own], indices, shares))
    warnings = [_unmatched(pattern, known) for pattern in patterns if known and not chosen(known, pattern)]
    if run.study.effects and "sobol" not in design.methods:
        warnings.append(LATTICE)
    return analyses, warnings + _warnings(design, pd.concat([analysis.sensitivity for analysis in analyses]))


def tables_of(analyses: Sequence[Analysis]) -> dict[str, pd.DataFrame]:
    return {
        name: pd.concat([one.settings.merge(getattr(one, name), how="cross") for one in analyses], ignore_index=True)
        for name in ("sensitivity", "regions")
    }


def _sensitivity(design: Design, units: np.ndarray, outputs: pd.DataFrame) -> pd.DataFrame:
    places, rows = design.places(), []
    for name, column in outputs.dropna(axis=1, how="all").items():
        found: Indices = {"output": name, "parameter": list(design.parameters)}
        if "morris" in places:
            found |= morris_indices(design, units[places["morris"]], column.to_numpy()[places["morris"]])
        if "sobol" in places:
            found |= sobol_indices(column.to_numpy()[places["sobol"]])
        rows += pd.DataFrame(found).to_dict("records")
    return pd.DataFrame(rows, columns=list(SENSITIVITY)).astype(SENSITIVITY)


def _regions(design: Design, units: np.ndarray, outcomes: pd.DataFrame) -> pd.DataFrame:
    points = design.independent()
    rows = [
        {"effect": name} | share
        for name, outcome in outcomes.items()
        for share in regions.shares(outcome.to_numpy(float)[points], units[points], design.parameters)
    ]
    return pd.DataFrame(rows, columns=list(REGIONS)).astype(REGIONS)


def _unmatched(pattern: str, known: Sequence[str]) -> str:
    nearest = ", ".join(f"`{name}`" for name in get_close_matches(pattern, known, MOST_NAMED, 0))
    return (
        f"No output matches `{pattern}` in `sensitivity.outputs`. The nearest are {nearest}. Changing it runs no task."
    )


def _warnings(design: Design, table: pd.DataFrame) -> list[str]:
    def named(rows: pd.Series) -> str:
        names = table["output"][rows].unique()
        more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
        return ", ".join(f"`{name}`" for name in names[:MOST_NAMED]) + more

    warnings = []
    lost = table["n_samples"].lt(design.samples) | table["n_trajectories"].lt(design.trajectories)
    if (lost := lost.fillna(False)).any():
        warnings.append(
            f"Some points have no value for {named(lost)}. Their samples are left out, which biases the indices "
            "unless they are few: `n_samples` and `n_trajectories` count the rest."
        )
    if (noisy := table["noise_share"].gt(MOSTLY_NOISE) | table["noise_share_high"].ge(1)).any():
        warnings.append(
            f"Sampling noise may be most of the variance of {named(noisy)}. Where it may be all, there are no Sobol "
            "indices. Raise `chains` or `sampler.sweeps`, or widen the bounds."
        )
    if (width := (table["total_high"] - table["total_low"]).groupby(table["output"]).max().median()) > WIDE:
        warnings.append(
            f"The median output has a total index whose interval is {width:.1f} wide, too wide to rank close ones. "
            "Raise `sensitivity.samples`: finished points are kept."
        )
    return warnings

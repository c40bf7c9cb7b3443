"""Whether a log evidence can be believed, and the comparison of cells by it."""

import numpy as np
import pandas as pd
import pyarrow as pa

from thali.analysis.inputs import Run
from thali.analysis.summary.layout import BatchLayout, numbers

FEWEST_PARTICLES = 10  # effective ones, at any step
WIDEST_SPREAD, WIDEST_GAP = 1.0, 2.0  # nats
FEW_PARTICLES, REPLICATES_APART, WAYS_APART = "few effective particles", "replicates disagree", "wide gap"


def doubt_evidence(layout: BatchLayout, posterior: pd.DataFrame, steps: pa.Table) -> pd.DataFrame:
    """The table with a `doubt` for each log evidence. A chain's error is widened by half the gap between its bounds."""
    member, row = layout.join(steps, variants=True)
    fewest = pd.Series(numbers(steps["ess"])[row]).groupby(layout.members["group"].to_numpy()[member]).min()
    gaps = posterior[posterior["quantity"] == "log_evidence_gap"].set_index("group")["mean"].clip(lower=0)
    is_evidence = (posterior["quantity"] == "log_evidence") & (posterior["verdict"] != "exact")
    fewest, gaps = (posterior["group"].map(each).where(is_evidence).astype(float) for each in (fewest, gaps))
    tests = {
        FEW_PARTICLES: fewest < FEWEST_PARTICLES,
        REPLICATES_APART: fewest.notna() & (posterior["sd"] > WIDEST_SPREAD),
        WAYS_APART: gaps > WIDEST_GAP,
    }
    doubt = pd.Series(np.select(list(tests.values()), list(tests), ""), posterior.index, object)
    errors = posterior["mcse"].astype(float)
    return posterior.assign(doubt=doubt.mask(doubt == ""), mcse=errors.where(gaps.isna(), np.hypot(errors, gaps / 2)))


def compare_by_evidence(run: Run) -> pd.DataFrame | None:
    """The `evidence` table: a row for each cell and condition, averaged over its folds. None unless chains gave any."""
    posterior, cells = run.table("posterior", None), run.table("cells", None)
    if not (posterior["quantity"] == "log_evidence_gap").any():
        return None
    wholes = {name: stimuli.fold_of or name for name, stimuli in run.study.conditions.items()}
    own = posterior[
        (posterior["quantity"] == "log_evidence") & posterior["cell"].isin(cells["cell"][cells["complete"]])
    ]
    table = own.groupby(["cell", own["condition"].map(wholes)], sort=False).agg(
        n_folds=("mean", "size"),
        log_evidence=("mean", "mean"),
        mcse=("mcse", lambda errors: errors.mean(skipna=False)),  # a gap's bias need not average out
        doubt=("doubt", "first"),
    )
    table = cells[["cell", *run.axes]].merge(table.reset_index())
    best = table.sort_values("log_evidence", ascending=False, kind="stable").drop_duplicates("condition")
    best = best.set_index("condition").loc[table["condition"]].set_index(table.index)
    errors = np.hypot(table["mcse"], best["mcse"]).mask(table["cell"] == best["cell"], 0.0)
    return table.assign(behind=best["log_evidence"] - table["log_evidence"], behind_mcse=errors)

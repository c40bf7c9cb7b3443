"""The `forms` and `graphs` tables: how probable each structural form is, and its best structure."""

import numpy as np
import pandas as pd
import pyarrow as pa

from thali.analysis.schemas import Columns
from thali.analysis.summary.layout import BatchLayout, numbers

PROBABILITY, EVIDENCE, GAP = "form ", "log_evidence ", "log_evidence_gap "  # before a form's name, in a quantity's
HARMLESS_ERROR = 0.5  # nats: with less, a close call is the posterior's own


def compare_forms(posterior: pd.DataFrame) -> Columns:
    """From the quantities that name a form. The error of a log evidence includes half of the gap between its bounds."""
    names = posterior["quantity"].astype(str)

    def named(prefix: str) -> pd.DataFrame:
        own = posterior.assign(form=names.str.removeprefix(prefix))[names.str.startswith(prefix)]
        return own.set_index(["group", "form"])

    table = named(PROBABILITY).rename(columns={"mean": "probability", "mcse": "probability_mcse"})
    if not len(table := table.dropna(subset="probability")):
        return {}
    evidence, gap = named(EVIDENCE).reindex(table.index), named(GAP)["mean"].reindex(table.index)
    errors = np.hypot(evidence["mcse"].astype(float), gap.clip(lower=0) / 2)
    table = table.assign(log_evidence=evidence["mean"], mcse=errors, gap=gap).reset_index()
    best = table.loc[table.groupby("group")["probability"].transform("idxmax")].set_index(table.index)
    is_best, behind = table["form"] == best["form"], best["log_evidence"] - table["log_evidence"]
    error = np.hypot(table["mcse"], best["mcse"]).mask(is_best, 0.0)
    return table.assign(behind=behind, behind_mcse=error, in_doubt=(behind < 2 * error) & (error > HARMLESS_ERROR))


def quantities_of(forms: pd.DataFrame) -> list[str]:
    """Those that these rows of the table repeat."""
    return [prefix + form for form in forms["form"] for prefix in (PROBABILITY, EVIDENCE, GAP)]


def best_graphs(layout: BatchLayout, graphs: pa.Table) -> Columns:
    """Of each form, the one with the highest log joint in any chain."""
    member, row = layout.join(graphs)
    found = pd.DataFrame(
        {
            "group": layout.members["group"].to_numpy()[member],
            "form": graphs["form"].take(row).to_pylist(),
            "log_joint": numbers(graphs["log_joint"])[row],
        }
    )
    best = found.sort_values("log_joint", ascending=False, kind="stable").groupby(["group", "form"]).head(1)
    kept = best.sort_values(["group", "form"]).index.to_numpy()
    stored = {name: graphs[name].take(row[kept]) for name in graphs.column_names}
    return stored | {name: layout.members[name].iloc[member[kept]] for name in ("row", "condition", "chain")}

"""How many sweeps chains had, how much work each was, and whether they would have had more with a larger budget."""

import numpy as np
import pandas as pd
import pyarrow as pa

from thali.analysis.summary.layout import BatchLayout, numbers


def chain_lengths(layout: BatchLayout, planned: pa.Table) -> dict[str, np.ndarray]:
    """For each member. The plan of an earlier release has neither column."""
    members, names = planned.take(layout.members["planned"].to_numpy()), planned.column_names
    sweeps = numbers(members["sweeps"]) if "sweeps" in names else np.nan
    spent = numbers(members["budget_spent"]) if "budget_spent" in names else np.zeros(len(members), bool)
    return {"sweeps": np.where(layout.members["done"], sweeps, np.nan), "budget_spent": spent}


def cell_lengths(layout: BatchLayout, chains: dict[str, np.ndarray]) -> pd.DataFrame:
    """The sweeps are those of the cell's own longest chain. An effect's chains count only in `budget_spent`."""
    rows, own = layout.members["row"], layout.members["variant"] == ""
    sweeps = pd.Series(chains["sweeps"])[own].groupby(rows).max()
    spent = layout.complete.index.isin(rows[chains["budget_spent"]])
    return pd.DataFrame({"sweeps": sweeps.reindex(layout.complete.index), "budget_spent": spent})


def efforts(layout: BatchLayout, stored: pa.Table | None) -> dict[str, np.ndarray]:
    """For each member. Only a chain whose sweep was more than one pass has a stored row."""
    found = {name: np.where(layout.is_chain, 1.0, np.nan) for name in ("replicas", "passes")}
    if stored is not None:
        member, row = layout.join(stored, variants=True)
        for name, values in found.items():
            values[member] = numbers(stored[name])[row]
    return found

"""What an emulated model learns from each condition's images, at the group's best setting."""

import pandas as pd
import pyarrow.compute as pc

from thali.analysis.inputs import Batch


def features_at_optimum(model: str, batch: Batch) -> pd.DataFrame:
    """From a batch of one cell. For each condition, those of the most probable draw that any chain found."""
    members = batch.members.select(["condition", "chain", "key"]).to_pandas()
    tasks = batch.tasks.select(["key", "best_log_joint", "feature_shifts"]).to_pandas()
    chains = members.merge(tasks).sort_values(["best_log_joint", "chain"], ascending=[False, True])
    best = members.merge(chains.drop_duplicates("condition"))
    features = batch.features.filter(pc.field("draw") == 0).sort_by("feature").to_pandas()
    found = best.merge(features, on="key").rename(columns={"feature_shifts": "shifts"})
    return found.assign(model=model, n_owners=found["owners"].map(sum))

"""Which chains would gain by being longer."""

import numpy as np

from thali.analysis.inputs import Batch
from thali.analysis.summary.layout import BatchLayout
from thali.analysis.summary.posterior import summarise_quantities

MENDABLE = ("too short", "not converged", "stuck apart")
BEYOND_MENDING = ("duplicated", "not finite")  # these are faults of the model, which no length of chain cures


def need_longer_chains(batch: Batch, r_hat: float | None, ess: float | None) -> np.ndarray:
    """For each of the batch's members, whether its group has a mendable verdict, or misses one of these targets."""
    layout = BatchLayout(batch)
    posterior = summarise_quantities(layout, batch.draws, batch.steps).posterior
    falls_short = posterior["verdict"].isin(MENDABLE)
    if r_hat is not None:
        falls_short |= posterior["r_hat"] > r_hat
    if ess is not None:
        falls_short |= posterior["ess_bulk"] < ess
    groups = np.setdiff1d(
        posterior["group"][falls_short], posterior["group"][posterior["verdict"].isin(BEYOND_MENDING)]
    )
    return layout.members.sort_values("planned")["group"].isin(groups).to_numpy()

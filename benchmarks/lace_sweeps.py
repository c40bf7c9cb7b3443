"""Time Lace's CrossCat: lace_sweeps.py TABLE.npy SEED WARM_UP SWEEPS. Prints JSON.

Lace pins an old pandas, so this runs under an interpreter of its own, and imports nothing of Thali's.
"""

import json
import sys
import time

import lace
import numpy as np
import polars
from lace import ColumnKernel, RowKernel, StateTransition

KERNELS = {
    "default": None,
    "fast": "fast",
    "sams": "sams",
    "gibbs": [
        StateTransition.column_assignment(ColumnKernel.gibbs()),
        StateTransition.row_assignment(RowKernel.gibbs()),
        StateTransition.component_parameters(),
        StateTransition.view_prior_process_params(),
        StateTransition.feature_priors(),
    ],
}


def main(path: str, seed: int, warm_up: int, sweeps: int) -> None:
    table = np.load(path)
    entries = {f"c{j}": np.where(column, "yes", "no") for j, column in enumerate(table.T)}
    frame, found = polars.DataFrame({"ID": np.arange(len(table)).astype(str), **entries}), {}
    for name, transitions in KERNELS.items():
        engine = lace.Engine.from_df(frame, n_states=1, rng_seed=seed)
        engine.update(warm_up, transitions=transitions, quiet=True)
        started = time.process_time()
        engine.update(sweeps, transitions=transitions, quiet=True)
        seconds = (time.process_time() - started) / sweeps
        found[name] = {"seconds": seconds, "views": engine.row_assignments(0)}
    print(json.dumps(found))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))

"""How the packed engine grows features in the search for a start.

Features are born before any object may keep a feature to itself, since an object that does so explains itself and
leaves no reason to share.
"""

import numpy as np

from thali.model.features.shared.draws import FeatureDraws
from thali.model.features.shared.engine import Engine, SweepResult
from thali.model.features.shared.schedule import SweepSchedule, mcmc_schedule
from thali.model.features.shared.search import FIXED

LEAST_GROWING_SWEEPS, MOST_GROWING_SWEEPS = 3, 60


def grow(engine: Engine, stream: np.ndarray, draw: FeatureDraws, shifted: bool) -> SweepResult:
    # Births come first, while what was removed is still unexplained.
    births = SweepSchedule(FIXED, engine.moves.tries({"birth_death": 4}), images=True)
    draw = engine.sweep(stream, births, draw, np.ones(1)).last
    for done in range(1, MOST_GROWING_SWEEPS + 1):
        count = len(draw.images)
        tries = engine.moves.tries({"birth_death": max(8, count), "split_merge": 2, "recombine": 2})
        draw = engine.sweep(stream, SweepSchedule(FIXED, tries, owners=True, images=True), draw, np.ones(1)).last
        if done >= LEAST_GROWING_SWEEPS and len(draw.images) <= count:
            break
    return engine.sweep(
        stream, mcmc_schedule(engine.moves, FIXED, 1, shifted, len(engine.pixels.values)), draw, np.ones(2)
    )


def polish(engine: Engine, stream: np.ndarray, draw: FeatureDraws) -> SweepResult:
    trades = engine.moves.tries({"trade": len(engine.pixels.values)})
    return engine.sweep(stream, SweepSchedule(FIXED, trades, owners=True, images=True), draw, np.ones(2))

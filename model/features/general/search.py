"""How the general engine grows features in the search for a start: one at a time, each the best of many births.

That seldom finds the parts that wholes share. The packed engine's search does, so it is asked too where it can be.
"""

from collections.abc import Callable

import numpy as np

from thali.model.features.general.moves.table import MOVES
from thali.model.features.packed.engine import PackedEngine
from thali.model.features.shared.draws import FeatureDraws, take
from thali.model.features.shared.engine import Engine, ScoredDraw, SweepResult
from thali.model.features.shared.schedule import SweepSchedule
from thali.model.features.shared.search import FIXED, search

# The engine's sweep, tracing the log joint with the images roughly summed out.
ScoringSweep = Callable[[np.ndarray, SweepSchedule, FeatureDraws, np.ndarray], SweepResult]

_BIRTH = SweepSchedule(FIXED, MOVES.tries({"birth_death": 1}))
_POLISH = SweepSchedule(FIXED, MOVES.tries({"regrow": 2, "split_merge": 2}), owners=True, placements=True, images=True)
_SETTLE = _POLISH._replace(tries=_POLISH.tries + MOVES.tries({"birth_death": 4, "rebuild": 1}), singletons=True)
MOST_FEATURES_ADDED = 200


def _grow(engine: Engine, scoring_sweep: ScoringSweep, stream: np.ndarray, draw: FeatureDraws) -> ScoredDraw:
    # A birth must guess how its first owner transforms it, unless all ways are alike, as in a group.
    placing = engine.spec.transformations
    copies = np.zeros(
        12 if placing.is_group(engine.pixels.shape) else 8 + 4 * min(placing.bounds(engine.pixels.shape)[-1], 12), int
    )
    for _ in range(MOST_FEATURES_ADDED):
        count = len(draw.images)
        draw = scoring_sweep(stream, _BIRTH, take(draw, copies), np.ones(1)).best
        draw = engine.sweep(stream, _POLISH, draw, np.ones(1)).last
        if len(draw.images) <= count:
            break
    settled = scoring_sweep(stream, _SETTLE, draw, np.ones(2))
    return ScoredDraw(settled.traces[0, -1, 1], settled.last)


def grow_with_help(engine: Engine, scoring_sweep: ScoringSweep, stream: np.ndarray, draw: FeatureDraws) -> ScoredDraw:
    """From nothing, also grow on from the packed search, which ignores the coupling."""
    spec, pixels, own = engine.spec, engine.pixels, _grow(engine, scoring_sweep, stream, draw)
    if len(draw.images) or not spec.transformations.is_group(pixels.shape):
        return own
    found = search(PackedEngine(spec._replace(coupling=0.0), pixels), draw, np.random.default_rng(stream))
    return max(own, _grow(engine, scoring_sweep, stream, found), key=lambda scored: scored.score)


def polish(scoring_sweep: ScoringSweep, stream: np.ndarray, draw: FeatureDraws) -> ScoredDraw:
    swept = scoring_sweep(stream, _POLISH._replace(tries=MOVES.tries({})), draw, np.ones(2))
    return ScoredDraw(swept.traces[0, -1, 1], swept.last)

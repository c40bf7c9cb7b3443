"""The packed kernels behind the `Engine` interface.

Pixels that do not move are all alike, so an object with label bits is simply one longer row of pixels.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from thali.model.features.packed.gibbs.images import image_surprisal
from thali.model.features.packed.moves.table import MOVES
from thali.model.features.packed.predict.predictive import predict
from thali.model.features.packed.search import grow
from thali.model.features.packed.shifts import Torus, make_torus
from thali.model.features.packed.state import growing_state
from thali.model.features.packed.sweep import run_sweeps
from thali.model.features.shared.bits import unpack
from thali.model.features.shared.capacity import GrowingState
from thali.model.features.shared.draws import NOT_OWNED, FeatureDraws
from thali.model.features.shared.engine import ScoredDraw, SweepResult, collect_sweeps
from thali.model.features.shared.parameters import TRACED
from thali.model.features.shared.pixels import Pixels
from thali.model.features.shared.schedule import SweepSchedule, gibbs_schedule, mcmc_schedule
from thali.model.features.shared.spec import NoisyOrSpec
from thali.model.protocol import Arrays, Features, Prediction
from thali.model.settings import MCMC, Gibbs


class PackedEngine:
    moves = MOVES

    def __init__(self, spec: NoisyOrSpec, pixels: Pixels) -> None:
        self.spec, self.pixels = spec, pixels

    @cached_property
    def torus(self) -> Torus:
        height, width = (1, self.pixels.values.shape[1]) if self.pixels.labelled else self.pixels.shape
        return make_torus(height, width, self.spec.transformations.translations)

    @cached_property
    def growing(self) -> GrowingState:
        return growing_state(self.pixels.values, self.torus, self.spec.ibp_prior)

    @property
    def shifted(self) -> bool:
        return self.torus.down * self.torus.across > 1

    def schedule(self, settings: Gibbs) -> SweepSchedule:
        if isinstance(settings, MCMC):
            return mcmc_schedule(MOVES, self.spec.priors, settings.split_merge_every, self.shifted)
        return gibbs_schedule(MOVES, self.spec.priors, settings.split_merge_every)

    def sweep(
        self, stream: np.ndarray, schedule: SweepSchedule, draws: FeatureDraws, temperatures: np.ndarray, age: int = 0
    ) -> SweepResult:
        return collect_sweeps(
            self.growing,
            stream,
            lambda state, stream, out: run_sweeps(state, self.torus, stream, schedule, draws, temperatures, age, out),
            (len(draws.parameters), len(temperatures), len(TRACED)),
            len(schedule.tries),
        )

    def grow(self, stream: np.ndarray, draw: FeatureDraws) -> ScoredDraw:
        grown = grow(self, stream, draw, self.shifted)
        surprisal = self.growing.call(lambda state, _: image_surprisal(state, self.torus, grown.last), stream)
        return ScoredDraw(grown.traces[0, -1, 1] + surprisal, grown.last)

    def name_traces(self, traces: np.ndarray) -> Arrays:
        return self.spec.name_traces(traces)

    def features(self, draw: FeatureDraws) -> Features:
        order, (height, width) = np.argsort(-(draw.placement != NOT_OWNED).sum(1), kind="stable"), self.pixels.shape
        placement = draw.placement[order]
        owners = placement != NOT_OWNED
        images = unpack(draw.images[order], height * width).reshape(len(order), height, width)
        if self.shifted:
            for k, row in enumerate(placement):
                images[k] = np.roll(images[k], divmod(int(row[owners[k]][0]), self.torus.across), (0, 1))
        return Features(owners.astype(np.uint8), images)

    def predict(
        self, draws: Sequence[Arrays], items: Pixels, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        return predict(self.spec, draws, items, new_features, rng)

"""The packed kernels behind the `Engine` interface."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from thali.model.features.packed.extension import extend_particles
from thali.model.features.packed.gibbs.images import image_surprisal
from thali.model.features.packed.moves.table import MOVES
from thali.model.features.packed.predict.predictive import predict
from thali.model.features.packed.search import grow, polish
from thali.model.features.packed.state import growing_state
from thali.model.features.packed.sweep import run_sweeps
from thali.model.features.shared.capacity import GrowingState
from thali.model.features.shared.draws import FeatureDraws
from thali.model.features.shared.engine import (
    ScoredDraw,
    SweepResult,
    collect_extended,
    collect_sweeps,
    describe_features,
)
from thali.model.features.shared.parameters import TRACED
from thali.model.features.shared.pixels import Pixels
from thali.model.features.shared.schedule import SweepSchedule, gibbs_schedule, mcmc_schedule
from thali.model.features.shared.search import FIXED
from thali.model.features.shared.spec import NoisyOrSpec
from thali.model.protocol import Arrays, Features, Prediction
from thali.model.settings import MCMC, Gibbs


class PackedEngine:
    moves = MOVES

    def __init__(self, spec: NoisyOrSpec, pixels: Pixels) -> None:
        self.spec, self.pixels = spec, pixels

    @cached_property
    def growing(self) -> GrowingState:
        return growing_state(self.spec, self.pixels)

    @cached_property
    def shifted(self) -> bool:
        return bool(self.spec.transformations.bounds(self.pixels.shape)[-1] > 1)

    def schedule(self, settings: Gibbs) -> SweepSchedule:
        if isinstance(settings, MCMC):
            return mcmc_schedule(
                MOVES, self.spec.priors, settings.split_merge_every, self.shifted, len(self.pixels.values)
            )
        return gibbs_schedule(MOVES, self.spec.priors, settings.split_merge_every)

    def sweep(
        self, stream: np.ndarray, schedule: SweepSchedule, draws: FeatureDraws, temperatures: np.ndarray, age: int = 0
    ) -> SweepResult:
        return collect_sweeps(
            self.growing,
            stream,
            lambda state, stream, out: run_sweeps(state, stream, schedule, draws, temperatures, age, out),
            (len(draws.parameters), len(temperatures), len(TRACED)),
            len(schedule.tries),
        )

    def grow(self, stream: np.ndarray, draw: FeatureDraws) -> ScoredDraw:
        return self._scored(stream, grow(self, stream, draw, self.shifted).last)

    def polish(self, stream: np.ndarray, draw: FeatureDraws) -> ScoredDraw:
        return self._scored(stream, polish(self, stream, draw).last)

    def _scored(self, stream: np.ndarray, draw: FeatureDraws) -> ScoredDraw:
        """The images are redrawn first. A pixel that several lack, and one should have, would count in each."""
        swept = self.sweep(stream, SweepSchedule(FIXED, MOVES.tries({}), images=True), draw, np.ones(1))
        surprisal = self.growing.call(lambda state, _: image_surprisal(state, swept.last), stream)
        return ScoredDraw(swept.traces[0, -1, 1] + surprisal, swept.last)

    def extend(self, stream: np.ndarray, particles: FeatureDraws) -> tuple[FeatureDraws, np.ndarray]:
        return collect_extended(
            self.growing,
            stream,
            len(particles.parameters),
            lambda state, stream, out: extend_particles(state, stream, particles, out),
        )

    def seconds_per_sweep(self, n_features: int) -> float:
        (n_objects, n_pixels), ways = self.pixels.values.shape, self.spec.transformations.bounds(self.pixels.shape)[-1]
        return 5e-8 * (n_pixels + n_objects * (n_features + 10) * (1 + n_pixels / 1000) * (1 + ways / 40))

    def name_traces(self, traces: np.ndarray) -> Arrays:
        return self.spec.name_traces(traces)

    def features(self, draw: FeatureDraws) -> Features:
        return describe_features(self.spec, self.pixels, draw)

    def predict(
        self, draws: Sequence[Arrays], items: Pixels, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        return predict(self.spec, draws, items, new_features, rng)

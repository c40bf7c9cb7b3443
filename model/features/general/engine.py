"""The general kernels behind the `Engine` interface."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from thali.model.features.general.extension import extend_particles
from thali.model.features.general.moves.table import MOVES
from thali.model.features.general.predict import beam_width, predict
from thali.model.features.general.search import grow_with_help, polish
from thali.model.features.general.state import growing_state
from thali.model.features.general.sweep import FIRST_TYPE, run_sweeps
from thali.model.features.shared.capacity import GrowingState
from thali.model.features.shared.draws import FeatureDraws
from thali.model.features.shared.engine import (
    ScoredDraw,
    SweepResult,
    collect_extended,
    collect_sweeps,
    describe_features,
)
from thali.model.features.shared.pixels import Pixels
from thali.model.features.shared.schedule import SweepSchedule, gibbs_schedule, mcmc_schedule
from thali.model.features.shared.spec import NoisyOrSpec
from thali.model.protocol import Arrays, Features, Prediction
from thali.model.settings import MCMC, Gibbs


class GeneralEngine:
    moves = MOVES

    def __init__(self, spec: NoisyOrSpec, pixels: Pixels) -> None:
        self.spec, self.pixels = spec, pixels
        self.typed = len(spec.transformations.type_chances) > 1

    @cached_property
    def growing(self) -> GrowingState:
        return growing_state(self.spec, self.pixels)

    def schedule(self, settings: Gibbs) -> SweepSchedule:
        priors, every = self.spec.priors, settings.split_merge_every
        if isinstance(settings, MCMC):
            shifted = self.spec.transformations.translations != "none"
            return mcmc_schedule(MOVES, priors, every, shifted)._replace(placements=self.typed)
        return gibbs_schedule(MOVES, priors, every)._replace(placements=self.typed)

    def sweep(
        self,
        stream: np.ndarray,
        schedule: SweepSchedule,
        draws: FeatureDraws,
        temperatures: np.ndarray,
        age: int = 0,
        summed_out: bool = False,
    ) -> SweepResult:
        """With the images `summed_out`, one at a time, the traced log joint is roughly that of the rest."""
        return collect_sweeps(
            self.growing,
            stream,
            lambda state, stream, out: run_sweeps(state, stream, schedule, draws, temperatures, age, summed_out, out),
            (len(draws.parameters), len(temperatures), FIRST_TYPE + 1),
            len(schedule.tries),
        )

    def grow(self, stream: np.ndarray, draw: FeatureDraws) -> ScoredDraw:
        return grow_with_help(self, partial(self.sweep, summed_out=True), stream, draw)

    def polish(self, stream: np.ndarray, draw: FeatureDraws) -> ScoredDraw:
        return polish(partial(self.sweep, summed_out=True), stream, draw)

    def extend(self, stream: np.ndarray, particles: FeatureDraws) -> tuple[FeatureDraws, np.ndarray]:
        return collect_extended(
            self.growing,
            stream,
            len(particles.parameters),
            lambda state, stream, out: extend_particles(state, stream, particles, beam_width(state), out),
        )

    def seconds_per_sweep(self, n_features: int) -> float:
        ways = self.spec.transformations.bounds(self.pixels.shape)[-1]
        return 2e-9 * self.pixels.values.size * (n_features + 20) * (10 + ways)

    def name_traces(self, traces: np.ndarray) -> Arrays:
        rotating = traces[:, FIRST_TYPE]
        types = {"n_rotating": rotating, "n_scaling": traces[:, 0] - rotating} if self.typed else {}
        return self.spec.name_traces(traces) | types

    def features(self, draw: FeatureDraws) -> Features:
        return describe_features(self.spec, self.pixels, draw)

    def predict(
        self, draws: Sequence[Arrays], items: Pixels, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        return predict(self.spec, draws, items, new_features, rng)

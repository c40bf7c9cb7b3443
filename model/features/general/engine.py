"""The general kernels behind the `Engine` interface."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from thali.model.features.general.moves.table import MOVES
from thali.model.features.general.predict import predict
from thali.model.features.general.search import grow_with_help
from thali.model.features.general.state import growing_state
from thali.model.features.general.sweep import FIRST_TYPE, run_sweeps
from thali.model.features.shared.bits import unpack
from thali.model.features.shared.capacity import GrowingState
from thali.model.features.shared.draws import NOT_OWNED, FeatureDraws
from thali.model.features.shared.engine import ScoredDraw, SweepResult, collect_sweeps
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

    def name_traces(self, traces: np.ndarray) -> Arrays:
        rotating = traces[:, FIRST_TYPE]
        types = {"n_rotating": rotating, "n_scaling": traces[:, 0] - rotating} if self.typed else {}
        return self.spec.name_traces(traces) | types

    def features(self, draw: FeatureDraws) -> Features:
        owners, (height, width) = draw.placement != NOT_OWNED, self.pixels.shape
        firsts = draw.placement[np.arange(len(owners)), owners.argmax(1)]
        images = unpack(draw.images, self.pixels.values.shape[1])
        placed = self.spec.transformations.place(images, self.pixels.shape, firsts)
        order = np.argsort(-owners.sum(1), kind="stable")
        return Features(owners[order].astype(np.uint8), placed[order, : height * width].reshape(-1, height, width))

    def predict(
        self, draws: Sequence[Arrays], items: Pixels, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        return predict(self.spec, draws, items, new_features, rng)

"""What an engine of the noisy-OR models offers. The chain, its starts and the search know an engine by this alone."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from thali.model.features.shared.bits import unpack
from thali.model.features.shared.capacity import GrowingState
from thali.model.features.shared.draws import NOT_OWNED, FeatureDraws, reserve, trimmed
from thali.model.features.shared.move_table import MoveTable
from thali.model.features.shared.pixels import Pixels
from thali.model.features.shared.schedule import SweepSchedule
from thali.model.features.shared.spec import NoisyOrSpec
from thali.model.protocol import Arrays, Features, Prediction
from thali.model.settings import Gibbs
from thali.model.transformations import Transformations


class SweepResult(NamedTuple):
    last: FeatureDraws
    best: FeatureDraws  # one draw: the first with the highest log joint
    traces: np.ndarray  # (draws, sweeps, columns): those of parameters.TRACED, and then any of the engine's own
    moves: np.ndarray  # (move numbers, 2 directions, [proposed, accepted])
    log_likelihoods: np.ndarray  # (draws,): of `last`, untempered


class ScoredDraw(NamedTuple):
    score: float  # the log joint, with the images roughly summed out
    draw: FeatureDraws


class Engine(Protocol):
    """One model on one set of objects. Making an engine is cheap, and compiles nothing.

    All engines take and give `FeatureDraws`, so each can carry on from another's. A `stream` is the state of the
    kernels' random generator, and is advanced in place.
    """

    spec: NoisyOrSpec
    pixels: Pixels
    moves: MoveTable

    def schedule(self, settings: Gibbs) -> SweepSchedule:
        """The updates that make up a sweep of this sampler."""

    def sweep(
        self, stream: np.ndarray, schedule: SweepSchedule, draws: FeatureDraws, temperatures: np.ndarray, age: int = 0
    ) -> SweepResult:
        """Give each draw one sweep at each temperature. `age` is the number of sweeps that came before."""

    def grow(self, stream: np.ndarray, draw: FeatureDraws) -> ScoredDraw:
        """One round of the search for a start: add features to the draw while they help."""

    def polish(self, stream: np.ndarray, draw: FeatureDraws) -> ScoredDraw:
        """For the search: let the objects and images settle after a change, adding no feature."""

    def extend(self, stream: np.ndarray, particles: FeatureDraws) -> tuple[FeatureDraws, np.ndarray]:
        """Draws that have seen all objects but the last, extended to it; and the logs of their weights."""

    def seconds_per_sweep(self, n_features: int) -> float:
        """Roughly, with the moves of `mcmc`."""

    def name_traces(self, traces: np.ndarray) -> Arrays:
        """Name the columns of (rows, columns)."""

    def features(self, draw: FeatureDraws) -> Features:
        """The most widely owned first, each as its first owner has it, and without its label bits."""

    def predict(
        self, draws: Sequence[Arrays], items: Pixels, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        """The log probability of each item as the next object, with its missing entries summed out."""


def measure(engine: Engine, draws: FeatureDraws) -> np.ndarray:
    """What a sweep would trace for the draws as they stand, as (draws, columns)."""
    nothing = SweepSchedule(engine.spec.priors, engine.moves.tries({}))
    return engine.sweep(np.ones(4, np.uint64), nothing, draws, np.ones(1)).traces[:, 0]


def describe_features(spec: NoisyOrSpec, pixels: Pixels, draw: FeatureDraws) -> Features:
    """The body of `Engine.features`."""
    owners, (height, width) = draw.placement != NOT_OWNED, pixels.shape
    images = unpack(draw.images, pixels.values.shape[1])
    if spec.transformations != Transformations():
        firsts = draw.placement[np.arange(len(owners)), owners.argmax(1)]
        images = spec.transformations.place(images, pixels.shape, firsts)
    order = np.argsort(-np.count_nonzero(owners, axis=1), kind="stable")
    images = images[order, : height * width].reshape(-1, height, width)
    return Features(owners[order].view(np.uint8), spec.depict(images) if spec.depict else images)


def collect_sweeps(
    growing: GrowingState,
    stream: np.ndarray,
    run: Callable[[Any, np.ndarray, SweepResult], None],
    traces_shape: tuple[int, int, int],
    n_moves: int,
) -> SweepResult:
    """Have a kernel fill in a result. `run` takes the working state, the stream and the result."""

    def work(state: Any, stream: np.ndarray) -> SweepResult:
        traces, moves = np.empty(traces_shape), np.zeros((n_moves, 2, 2), np.int64)
        out = SweepResult(reserve(len(traces), state), reserve(1, state), traces, moves, np.empty(len(traces)))
        run(state, stream, out)
        return out._replace(last=trimmed(out.last), best=trimmed(out.best))

    return growing.call(work, stream)


def collect_extended(
    growing: GrowingState, stream: np.ndarray, count: int, run: Callable[[Any, np.ndarray, FeatureDraws], np.ndarray]
) -> tuple[FeatureDraws, np.ndarray]:
    """The same for `Engine.extend`. `run` saves so many draws, and returns their log weights."""

    def work(state: Any, stream: np.ndarray) -> tuple[FeatureDraws, np.ndarray]:
        out = reserve(count, state)
        log_weights = run(state, stream, out)
        return trimmed(out), log_weights

    return growing.call(work, stream)

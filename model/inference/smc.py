"""One sequential Monte Carlo engine for every model.

Objects arrive one at a time. Each particle is extended to the new object and reweighted by target over proposal. The
weighted mean of those factors estimates P(object | earlier objects), and the product over objects estimates the
evidence without bias. When the effective sample size falls too low the particles are resampled, and then they are
refreshed by moves that leave the posterior so far invariant.

Weights, evidence, forecasts and resampling are compiled, in `weights` and `resampling`. A ParticleKernel's steps call
them from Python. A model with cheap steps subclasses SequentialKernel, and calls them from a compiled loop.
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from thali.core.validate import SettingError
from thali.model.generator import load_generator, own_generator, save_generator
from thali.model.inference.kernel import nest, unnest
from thali.model.protocol import Arrays, Features, Learners, Partitions, Posterior, Sampler
from thali.model.settings import Inference, Particle

if TYPE_CHECKING:
    from thali.model.inference.weights import FilterRecord

MOST_TRACED = 1000
MOST_HELD = 10**9  # particles × objects, each of which takes several bytes
COPIES_TO_SHOW_WEIGHTS = 16


class SequentialKernel(ABC):
    """What a model gives the engine. All particles are held in one dict of arrays.

    `seen` lists the indices of the training objects so far, in the order presented.
    """

    levels = 0  # of the target that is forecast before each object's feedback; 0 for none

    @abstractmethod
    def start(self, count: int, rng: np.random.Generator) -> Arrays:
        """Particles that have seen nothing."""

    @abstractmethod
    def run(
        self, particles: Arrays, record: "FilterRecord", steps: range, settings: Particle, rng: np.random.Generator
    ) -> Arrays:
        """The particles after these steps, which are entered in the record. Those given may be used up."""

    @abstractmethod
    def measure(self, particles: Arrays, seen: np.ndarray) -> Arrays:
        """Quantities with one value per particle. They include `log_joint`."""

    def draw(self, particles: Arrays, index: int) -> Arrays:
        """One particle, as Model.predict takes it."""
        return {name: array[index] for name, array in particles.items()}

    def features(self, draw: Arrays, seen: np.ndarray) -> Features | None:
        return None

    def partitions(self, draw: Arrays) -> Partitions:
        return {}

    def learners(self, settings: Particle, count: int, rng: np.random.Generator) -> Learners | None:
        """As `Sampler.learners`."""
        return None


class ParticleKernel(SequentialKernel):
    """A kernel that is called for each object. It must treat each particle by itself, whatever the others hold."""

    @abstractmethod
    def extend(self, particles: Arrays, seen: np.ndarray, rng: np.random.Generator) -> tuple[Arrays, np.ndarray]:
        """The particles extended to the last object of `seen`, and the logs of their incremental weights."""

    def forecast(self, particles: Arrays, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Needed if there are `levels`, and called before `extend`.

        For each particle: log P(the last object without its feedback), and P(each level | that).
        """
        raise NotImplementedError("a kernel with levels must forecast them")

    def refresh(self, particles: Arrays, seen: np.ndarray, rng: np.random.Generator) -> Arrays:
        return particles

    def select(self, particles: Arrays, indices: np.ndarray) -> Arrays:
        return {name: array[indices] for name, array in particles.items()}

    def run(
        self, particles: Arrays, record: "FilterRecord", steps: range, settings: Particle, rng: np.random.Generator
    ) -> Arrays:
        from thali.model.inference.resampling import resample
        from thali.model.inference.weights import record_forecast, weigh

        count = settings.particles
        for step in steps:
            seen = record.order[: step + 1]
            if self.levels:
                log_cues, chances = self.forecast(particles, seen)
                record_forecast(record, step, _filled(count, log_cues), _filled((count, self.levels), chances))
            particles, increments = self.extend(particles, seen, rng)
            if weigh(record, step, _filled(count, increments)):
                particles = self.select(particles, resample(settings.resampling, record.weights, count, rng))
            if settings.refresh:
                particles = self.refresh(particles, seen, rng)
        return particles

    def learners(self, settings: Particle, count: int, rng: np.random.Generator) -> Learners | None:
        from thali.model.inference.learners import KernelLearners

        return KernelLearners(self, settings, count, rng) if type(self).run is ParticleKernel.run else None


def _filled(shape: int | tuple[int, int], values: np.ndarray) -> np.ndarray:
    """Compiled code checks no bounds, so what a kernel returns is copied into an array of the right shape."""
    return np.full(shape, values, float)


class ParticleFilter(Sampler):
    sequential = True

    def __init__(self, kernel: SequentialKernel, n_objects: int, inference: Inference) -> None:
        if not isinstance(inference.sampler, Particle):
            raise SettingError("sampler must be particle for this model")
        self.kernel, self.inference, self.settings = kernel, inference, inference.sampler
        self.steps = n_objects
        if self.settings.particles * n_objects > MOST_HELD:
            raise SettingError(
                f"sampler.particles={self.settings.particles} needs too much memory for {n_objects:,} objects: their "
                f"product may be at most {MOST_HELD:,}"
            )

    def init(self, rng: np.random.Generator) -> Arrays:
        count = self.settings.particles
        return {
            "done": np.array(0),
            "steps/object": rng.permutation(self.steps) if self.settings.shuffle else np.arange(self.steps),
            "steps/ess": np.zeros(self.steps),
            "steps/resampled": np.zeros(self.steps, bool),
            "steps/log_evidence": np.zeros(self.steps),
            "forecasts": np.full((self.steps, self.kernel.levels), np.nan),
            "log_weights": np.full(count, -np.log(count)),
            **nest("particles", self.kernel.start(count, rng)),
            "rng": own_generator(rng),
        }

    def advance(self, state: Arrays, n: int) -> Arrays:
        from thali.model.inference.weights import FilterRecord

        done, count = int(state["done"]), self.settings.particles
        goal = min(done + n, self.steps)
        names = ("steps/object", "steps/ess", "steps/resampled", "steps/log_evidence", "forecasts", "log_weights")
        kept = {name: state[name].copy() for name in names}
        record = FilterRecord._make((*kept.values(), np.empty(count), float(self.settings.resample_below * count)))
        rng = load_generator(state["rng"])
        particles = self.kernel.run(unnest("particles", state), record, range(done, goal), self.settings, rng)
        return {"done": np.array(goal), "rng": save_generator(rng), **kept, **nest("particles", particles)}

    def learners(self, count: int, rng: np.random.Generator) -> Learners | None:
        in_order = self.kernel.levels and not self.settings.shuffle
        return self.kernel.learners(self.settings, count, rng) if in_order else None

    def collect(self, state: Arrays) -> Posterior:
        from thali.model.inference.resampling import resample

        history = {name: array[: int(state["done"])] for name, array in unnest("steps", state).items()}
        seen, particles, rng = history["object"], unnest("particles", state), load_generator(state["rng"])
        kernel, measured = self.kernel, self.kernel.measure(particles, seen)
        # Systematic resampling of sorted particles keeps the distribution of the first quantity almost exactly.
        order = np.lexsort(list(measured.values())[::-1])
        weights = np.exp(state["log_weights"][order])
        enough = len(weights) * (1 if np.ptp(weights) == 0 else COPIES_TO_SHOW_WEIGHTS)

        def equally_weighted(most: int) -> np.ndarray:
            return rng.permutation(order[resample("systematic", weights, min(most, enough), rng)])

        traced, highest = equally_weighted(MOST_TRACED), int(np.argmax(measured["log_joint"]))
        draws = [kernel.draw(particles, index) for index in equally_weighted(self.inference.draws)]
        if self.settings.shuffle:  # a kernel may keep its objects in this order
            draws = [{"presented": seen, **draw} for draw in draws]
        shown = [kernel.draw(particles, index) for index in equally_weighted(self.inference.feature_draws)]
        best = kernel.draw(particles, highest)
        return Posterior(
            method="particles",
            traces={name: values[traced] for name, values in measured.items()},
            draws=draws,
            best_log_joint=float(measured["log_joint"][highest]),
            best_features=kernel.features(best, seen),
            feature_draws=[found for draw in shown if (found := kernel.features(draw, seen)) is not None],
            estimates={"log_evidence": float(history["log_evidence"][-1])},
            steps=history,
            best_partitions=kernel.partitions(best),
            partition_draws=[found for found in map(kernel.partitions, shown) if found],
            forecasts=state["forecasts"] if kernel.levels else None,
        )

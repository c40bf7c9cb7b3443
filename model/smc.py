"""One sequential Monte Carlo engine for every model.

Objects arrive one at a time. Each particle is extended to the new object and reweighted by target over proposal. The
weighted mean of those factors estimates P(object | earlier objects), and the product over objects estimates the
evidence without bias. When the effective sample size falls too low the particles are resampled, and then they are
refreshed by moves that leave the posterior so far invariant.
"""

from abc import ABC, abstractmethod

import numpy as np

from thali.model.chain import nest, unnest
from thali.model.generator import load_generator, own_generator, save_generator
from thali.model.protocol import Arrays, Features, Posterior, Sampler
from thali.model.resampling import resample
from thali.model.settings import Inference, Particle
from thali.model.validate import SettingError

MOST_TRACED = 1000
COPIES_TO_SHOW_WEIGHTS = 16


class ParticleKernel(ABC):
    """What a model gives the engine. All particles are held in one dict of arrays.

    `seen` lists the indices of the training objects so far, in the order presented.
    """

    @abstractmethod
    def start(self, count: int, rng: np.random.Generator) -> Arrays:
        """Particles that have seen nothing."""

    @abstractmethod
    def extend(self, particles: Arrays, seen: np.ndarray, rng: np.random.Generator) -> tuple[Arrays, np.ndarray]:
        """The particles extended to the last object of `seen`, and the logs of their incremental weights."""

    @abstractmethod
    def measure(self, particles: Arrays, seen: np.ndarray) -> Arrays:
        """Quantities with one value a particle. They include `log_joint`."""

    def refresh(self, particles: Arrays, seen: np.ndarray, rng: np.random.Generator) -> Arrays:
        return particles

    def select(self, particles: Arrays, indices: np.ndarray) -> Arrays:
        return {name: array[indices] for name, array in particles.items()}

    def draw(self, particles: Arrays, index: int) -> Arrays:
        """One particle, as Model.predict takes it."""
        return {name: array[index] for name, array in particles.items()}

    def features(self, draw: Arrays, seen: np.ndarray) -> Features | None:
        return None


class ParticleFilter(Sampler):
    sequential = True

    def __init__(self, kernel: ParticleKernel, n_objects: int, inference: Inference) -> None:
        if not isinstance(inference.sampler, Particle):
            raise SettingError("sampler must be particle for this model")
        self.kernel, self.inference, self.settings = kernel, inference, inference.sampler
        self.steps = n_objects

    def init(self, rng: np.random.Generator) -> Arrays:
        count = self.settings.particles
        return {
            "done": np.array(0),
            "steps/object": rng.permutation(self.steps) if self.settings.shuffle else np.arange(self.steps),
            "steps/ess": np.zeros(self.steps),
            "steps/resampled": np.zeros(self.steps, bool),
            "steps/log_evidence": np.zeros(self.steps),
            "log_weights": np.full(count, -np.log(count)),
            **nest("particles", self.kernel.start(count, rng)),
            "rng": own_generator(rng),
        }

    def advance(self, state: Arrays, n: int) -> Arrays:
        done, count = int(state["done"]), self.settings.particles
        goal = min(done + n, self.steps)
        rng, particles, log_weights = load_generator(state["rng"]), unnest("particles", state), state["log_weights"]
        history = {name: array.copy() for name, array in unnest("steps", state).items()}
        for step in range(done, goal):
            seen = history["object"][: step + 1]
            particles, increments = self.kernel.extend(particles, seen, rng)
            log_predictive = np.logaddexp.reduce(log_weights + increments)
            log_weights = log_weights + increments - log_predictive
            weights = np.exp(log_weights)
            history["log_evidence"][step] = log_predictive + (history["log_evidence"][step - 1] if step else 0)
            history["ess"][step] = 1 / np.sum(weights**2)
            if history["ess"][step] < self.settings.resample_below * count:
                particles = self.kernel.select(particles, resample(self.settings.resampling, weights, count, rng))
                log_weights = np.full(count, -np.log(count))
                history["resampled"][step] = True
            if self.settings.refresh:
                particles = self.kernel.refresh(particles, seen, rng)
        moved = {"done": np.array(goal), "log_weights": log_weights, "rng": save_generator(rng)}
        return {**moved, **nest("steps", history), **nest("particles", particles)}

    def collect(self, state: Arrays) -> Posterior:
        history = {name: array[: int(state["done"])] for name, array in unnest("steps", state).items()}
        seen, particles, rng = history["object"], unnest("particles", state), load_generator(state["rng"])
        measured = self.kernel.measure(particles, seen)
        # Systematic resampling of sorted particles keeps the distribution of the first quantity almost exactly.
        order = np.lexsort(list(measured.values())[::-1])
        weights = np.exp(state["log_weights"][order])
        enough = len(weights) * (1 if np.ptp(weights) == 0 else COPIES_TO_SHOW_WEIGHTS)

        def equally_weighted(most: int) -> np.ndarray:
            return rng.permutation(order[resample("systematic", weights, min(most, enough), rng)])

        def features(index: int) -> Features | None:
            return self.kernel.features(self.kernel.draw(particles, index), seen)

        traced, best = equally_weighted(MOST_TRACED), int(np.argmax(measured["log_joint"]))
        return Posterior(
            method="particles",
            traces={name: values[traced] for name, values in measured.items()},
            draws=[self.kernel.draw(particles, index) for index in equally_weighted(self.inference.draws)],
            best_log_joint=float(measured["log_joint"][best]),
            best_features=features(best),
            feature_draws=[f for f in map(features, equally_weighted(self.inference.feature_draws)) if f is not None],
            estimates={"log_evidence": float(history["log_evidence"][-1])},
            steps=history,
        )

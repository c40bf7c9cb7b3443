"""Any engine of the noisy-OR models as a kernel for the particle filter."""

from collections.abc import Callable

import numpy as np

from thali.model.features.shared.draws import batches, featureless, from_arrays, join, take
from thali.model.features.shared.engine import Engine, measure
from thali.model.features.shared.pixels import Pixels
from thali.model.features.shared.schedule import refresh_schedule
from thali.model.features.shared.spec import NoisyOrSpec
from thali.model.inference.smc import ParticleKernel
from thali.model.jit.random import new_stream
from thali.model.protocol import Arrays, Features
from thali.model.settings import MCMC, Particle


class NoisyOrFilter(ParticleKernel):
    """The particles are one `FeatureDraws`, whose objects are in the order presented."""

    def __init__(
        self,
        make_engine: Callable[[NoisyOrSpec, Pixels], Engine],
        spec: NoisyOrSpec,
        pixels: Pixels,
        settings: Particle,
    ) -> None:
        self.make_engine, self.spec, self.pixels, self.settings = make_engine, spec, pixels, settings
        self._last_engine: tuple[np.ndarray, Engine] | None = None

    def _engine(self, seen: np.ndarray) -> Engine:
        if self._last_engine is None or not np.array_equal(self._last_engine[0], seen):
            self._last_engine = seen, self.make_engine(self.spec, self.pixels._replace(values=self.pixels.values[seen]))
        return self._last_engine[1]

    def start(self, count: int, rng: np.random.Generator) -> Arrays:
        return featureless(self.spec.draw_parameters(count, rng), 0, -(-self.pixels.values.shape[1] // 64))._asdict()

    def extend(self, particles: Arrays, seen: np.ndarray, rng: np.random.Generator) -> tuple[Arrays, np.ndarray]:
        engine, stream = self._engine(seen), new_stream(rng)
        extended = [engine.extend(stream, batch) for batch in batches(from_arrays(particles))]
        parts, log_weights = zip(*extended, strict=True)
        return join(parts)._asdict(), np.concatenate(log_weights)

    def refresh(self, particles: Arrays, seen: np.ndarray, rng: np.random.Generator) -> Arrays:
        engine, stream, temperatures = self._engine(seen), new_stream(rng), np.ones(self.settings.refresh)
        moving = bool(self.spec.transformations.bounds(self.pixels.shape)[-1] > 1)
        schedule = (
            engine.schedule(MCMC())
            if self.settings.revise
            else refresh_schedule(engine.moves, self.spec.priors, moving)
        )
        parts = [engine.sweep(stream, schedule, batch, temperatures).last for batch in batches(from_arrays(particles))]
        return join(parts)._asdict()

    def measure(self, particles: Arrays, seen: np.ndarray) -> Arrays:
        parts = [measure(self._engine(seen), batch) for batch in batches(from_arrays(particles))]
        return self.spec.name_traces(np.concatenate(parts))

    def select(self, particles: Arrays, indices: np.ndarray) -> Arrays:
        return take(from_arrays(particles), indices)._asdict()

    def draw(self, particles: Arrays, index: int) -> Arrays:
        return self.select(particles, np.array([index]))

    def features(self, draw: Arrays, seen: np.ndarray) -> Features:
        found = self._engine(seen).features(from_arrays(draw))
        owners = np.zeros((len(found.owners), len(self.pixels.values)), np.uint8)
        owners[:, seen] = found.owners
        return Features(owners, found.images)

"""The packed engine as a kernel for the particle filter.

The proposal sees the new object. It draws the number j of new features and the object's row of old ones from close to
their conditional distribution, and the particle's weight is an unbiased estimate of the object's probability. The new
features' images are then drawn exactly.
"""

import math

import numpy as np

from thali.model.features.packed.engine import PackedEngine
from thali.model.features.packed.gibbs.rows import set_row
from thali.model.features.packed.gibbs.singletons import add_singletons
from thali.model.features.packed.likelihood import log_on_pixels, reset_noise
from thali.model.features.packed.loading import load, save
from thali.model.features.packed.predict.branch_and_bound import rank_features
from thali.model.features.packed.predict.descent import descend
from thali.model.features.packed.predict.new_features import enter_stratum, strata_end
from thali.model.features.packed.state import PackedState
from thali.model.features.shared.draws import (
    FeatureDraws,
    batches,
    featureless,
    from_arrays,
    join,
    reserve,
    take,
    trimmed,
)
from thali.model.features.shared.engine import measure
from thali.model.features.shared.pixels import Pixels
from thali.model.features.shared.schedule import mcmc_schedule, refresh_schedule
from thali.model.features.shared.spec import NoisyOrSpec
from thali.model.inference.smc import ParticleKernel
from thali.model.jit.decorators import allocating, entry
from thali.model.jit.random import chance, log_add, new_stream, uniform
from thali.model.jit.struct_ref import by_reference
from thali.model.protocol import Arrays, Features
from thali.model.settings import Particle

NEGLIGIBLE = 20.0  # nats: strata that together hold less than about 1e-8 of the weight are left out
DESCENTS = 16  # a stratum's allowance, unless its bound is less than the sum so far


@allocating
def _add_object(state: PackedState, stream: np.ndarray, n: int) -> float:
    row, kept_row = np.empty(state.scalars.n_features, np.int64), np.empty(state.scalars.n_features, np.int64)
    j, kept_j, log_total, kept = 0, 0, -np.inf, row[:0]
    log_bound = enter_stratum(state, n, j)
    while not strata_end(state, j, log_bound, log_total - NEGLIGIBLE):
        luck = uniform(stream)
        least = 0.0 if state.scalars.n_features else 1.0  # with no features, every stratum's term is at hand
        if luck < max(least, DESCENTS * math.exp(log_bound - log_total)):
            features, factors, log_none = rank_features(state, n)
            log_empty = log_none + log_bound + log_on_pixels(state, n)
            allowance = max(least, DESCENTS * math.exp(min(min(log_bound, log_empty + factors[0]) - log_total, 0.0)))
            if luck < allowance:
                log_weight = log_empty + descend(state, stream, n, features, factors, max(allowance, 1.0), row)
                log_weight -= math.log(min(allowance, 1.0))
                if chance(stream, log_weight - log_total):
                    kept_j, kept, row, kept_row = j, features, kept_row, row
                log_total = log_add(log_total, log_weight)
        j += 1
        log_bound = enter_stratum(state, n, j)
    reset_noise(state)
    set_row(state, n, kept, kept_row)
    add_singletons(state, stream, n, kept_j)
    return log_total


@entry
def extend_particles(state: PackedState, stream: np.ndarray, particles: FeatureDraws, out: FeatureDraws) -> np.ndarray:
    state = by_reference(state)
    log_weights = np.empty(len(particles.parameters))
    for p in range(len(log_weights)):
        load(state, particles, p)
        log_weights[p] = _add_object(state, stream, state.scalars.n_objects - 1)
        save(state, out, p)
    return log_weights


class PackedFilter(ParticleKernel):
    """The particles are one `FeatureDraws`, whose objects are in the order presented."""

    def __init__(self, spec: NoisyOrSpec, pixels: Pixels, settings: Particle) -> None:
        self.spec, self.pixels, self.settings = spec, pixels, settings
        self._last_engine: tuple[np.ndarray, PackedEngine] | None = None

    def _engine(self, seen: np.ndarray) -> PackedEngine:
        if self._last_engine is None or not np.array_equal(self._last_engine[0], seen):
            self._last_engine = seen, PackedEngine(self.spec, self.pixels._replace(values=self.pixels.values[seen]))
        return self._last_engine[1]

    def start(self, count: int, rng: np.random.Generator) -> Arrays:
        return featureless(self.spec.draw_parameters(count, rng), 0, -(-self.pixels.values.shape[1] // 64))._asdict()

    def extend(self, particles: Arrays, seen: np.ndarray, rng: np.random.Generator) -> tuple[Arrays, np.ndarray]:
        engine, stream = self._engine(seen), new_stream(rng)

        def extend_batch(batch: FeatureDraws) -> tuple[FeatureDraws, np.ndarray]:
            def work(state: PackedState, stream: np.ndarray) -> tuple[FeatureDraws, np.ndarray]:
                out = reserve(len(batch.parameters), state)
                log_weights = extend_particles(state, stream, batch, out)
                return trimmed(out), log_weights

            return engine.growing.call(work, stream)

        parts, log_weights = zip(*map(extend_batch, batches(from_arrays(particles))), strict=True)
        return join(parts)._asdict(), np.concatenate(log_weights)

    def refresh(self, particles: Arrays, seen: np.ndarray, rng: np.random.Generator) -> Arrays:
        engine, stream, temperatures = self._engine(seen), new_stream(rng), np.ones(self.settings.refresh)
        if self.settings.revise:
            schedule = mcmc_schedule(engine.moves, self.spec.priors, 1, engine.shifted, len(seen))
        else:
            schedule = refresh_schedule(engine.moves, self.spec.priors, engine.shifted)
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

"""The Indian buffet models as a kernel for the particle filter.

The proposal sees the new object. For each number j of new features it builds one row, giving the object each old
feature in turn with its probability given the object and those before it. One of these rows is kept, in proportion to
its importance weight, and the particle's weight is their sum. The new features' images are then drawn exactly.
"""

import numpy as np

from thali.model.features.packed.draws import (
    Population,
    batches,
    featureless,
    from_arrays,
    join,
    load,
    reserve,
    save,
    take,
    trimmed,
)
from thali.model.features.packed.engine import Workspace
from thali.model.features.packed.gibbs.rows import build_row, clear_row, set_row
from thali.model.features.packed.gibbs.singles import add_singles
from thali.model.features.packed.likelihood import log_on_pixels, reset_noise
from thali.model.features.packed.predict.new_features import enter_stratum, strata_end
from thali.model.features.packed.shifts import Torus
from thali.model.features.packed.state import Buffet
from thali.model.features.packed.sweep import measure, sweep
from thali.model.features.shared.bits import copy_into
from thali.model.features.shared.schedule import mcmc_plan, refresh_plan
from thali.model.features.shared.spec import Spec
from thali.model.inference.smc import ParticleKernel
from thali.model.jit.decorators import allocating, entry
from thali.model.jit.random import chance, log_add, new_stream, sample
from thali.model.jit.struct_ref import by_reference
from thali.model.protocol import Arrays, Features
from thali.model.settings import Particle

NEGLIGIBLE = 20.0  # nats: strata that together hold less than about 1e-8 of the weight are left out


@allocating
def _add_object(b: Buffet, torus: Torus, rng: np.ndarray, n: int) -> float:
    order = sample(rng, b.s.n_features, b.s.n_features)
    row, kept_row = np.empty(len(order), np.int64), np.empty(len(order), np.int64)
    j, kept_j, log_total = 0, 0, -np.inf
    log_bound = enter_stratum(b, n, j)
    while not strata_end(b, j, log_bound, log_total - NEGLIGIBLE):
        log_weight = log_bound + log_on_pixels(b, n)
        log_weight += build_row(b, rng, n, order, row, False)
        clear_row(b, n, order)
        if j == 0 or chance(rng, log_weight - log_total):
            kept_j = j
            copy_into(kept_row, row)
        log_total = log_add(log_total, log_weight)
        j += 1
        log_bound = enter_stratum(b, n, j)
    reset_noise(b)
    set_row(b, n, order, kept_row)
    add_singles(b, torus, rng, n, kept_j)
    return log_total


@entry
def extend_particles(b: Buffet, torus: Torus, rng: np.ndarray, particles: Population, out: Population) -> np.ndarray:
    b, torus = by_reference(b), by_reference(torus)
    log_weights = np.empty(len(particles.parameters))
    for p in range(len(log_weights)):
        load(b, torus, particles, p)
        log_weights[p] = _add_object(b, torus, rng, b.s.n_objects - 1)
        save(b, out, p)
    return log_weights


class BuffetFilter(ParticleKernel):
    """The particles are one Population, whose objects are in the order presented."""

    def __init__(self, spec: Spec, images: np.ndarray, settings: Particle) -> None:
        self.spec, self.images, self.settings = spec, images, settings
        self._last_workspace: tuple[np.ndarray, Workspace] | None = None

    def _workspace(self, seen: np.ndarray) -> Workspace:
        if self._last_workspace is None or not np.array_equal(self._last_workspace[0], seen):
            self._last_workspace = seen, Workspace(self.images[seen], self.spec.translations, self.spec.ownership)
        return self._last_workspace[1]

    def start(self, count: int, rng: np.random.Generator) -> Arrays:
        return featureless(self.spec.draw_parameters(count, rng), 0, -(-self.images[0].size // 64))._asdict()

    def extend(self, particles: Arrays, seen: np.ndarray, rng: np.random.Generator) -> tuple[Arrays, np.ndarray]:
        workspace, stream = self._workspace(seen), new_stream(rng)

        def extend_batch(batch: Population) -> tuple[Population, np.ndarray]:
            def work(b: Buffet, stream: np.ndarray) -> tuple[Population, np.ndarray]:
                out = reserve(len(batch.parameters), b)
                log_weights = extend_particles(b, workspace.torus, stream, batch, out)
                return trimmed(out), log_weights

            return workspace.call(work, stream)

        parts, log_weights = zip(*map(extend_batch, batches(from_arrays(particles))), strict=True)
        return join(parts)._asdict(), np.concatenate(log_weights)

    def refresh(self, particles: Arrays, seen: np.ndarray, rng: np.random.Generator) -> Arrays:
        workspace, stream, heat = self._workspace(seen), new_stream(rng), np.ones(self.settings.refresh)
        priors, shifted = self.spec.priors, workspace.shifts > 1
        plan = mcmc_plan(priors, 1, shifted) if self.settings.revise else refresh_plan(priors, shifted)
        parts = [sweep(workspace, stream, plan, batch, heat).last for batch in batches(from_arrays(particles))]
        return join(parts)._asdict()

    def measure(self, particles: Arrays, seen: np.ndarray) -> Arrays:
        parts = [measure(self._workspace(seen), self.spec.priors, batch) for batch in batches(from_arrays(particles))]
        return self.spec.name_traces(np.concatenate(parts))

    def select(self, particles: Arrays, indices: np.ndarray) -> Arrays:
        return take(from_arrays(particles), indices)._asdict()

    def draw(self, particles: Arrays, index: int) -> Arrays:
        return self.select(particles, np.array([index]))

    def features(self, draw: Arrays, seen: np.ndarray) -> Features:
        found = self._workspace(seen).features(from_arrays(draw))
        owners = np.zeros((len(found.owners), len(self.images)), np.uint8)
        owners[:, seen] = found.owners
        return Features(owners, found.images)

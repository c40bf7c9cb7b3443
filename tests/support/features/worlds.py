"""Many tiny (state, data) pairs at once, for showing that an update leaves the posterior as it is.

If the pairs come from the joint prior, each state is an exact draw from the posterior of its own data. So no statistic
of the pairs may drift under a valid update, whether or not that update can reach every state.
"""

from typing import NamedTuple

import numpy as np

from tests.support.features.helpers import FIXED, run_schedule
from tests.support.features.reference import MISSING, NOT_OWNED, list_shifts, transform, undo
from tests.support.montecarlo import assert_mean
from thali.model.features.shared.bits import pack, unpack
from thali.model.features.shared.draws import FeatureDraws, join, take


class World(NamedTuple):
    shape: tuple[int, int, int]
    translations: str
    parameters: tuple[float, float, float, float] = (1.2, 0.1, 0.8, 0.35)
    priors: np.ndarray = FIXED
    hidden: tuple[int, ...] = ()  # the entries that the sampler is not shown, counted through all objects

    @property
    def pixels(self):
        return self.shape[1] * self.shape[2]

    @property
    def shifts(self):
        return list_shifts(self.translations, self.shape[1:])

    @property
    def harmonic(self):
        return (1 / np.arange(1, self.shape[0] + 1)).sum()


def draw_states(world, count, rng):
    """From the Poisson process: α / m features, on average, have m owners."""
    n, parameters = world.shape[0], np.tile(world.parameters, (count, 1))
    for which, (a, b) in enumerate(world.priors):
        if a:
            parameters[:, which] = rng.beta(a, b, count) if which else rng.gamma(a, 1 / b, count)
    sizes = rng.poisson(parameters[:, 0] * world.harmonic)
    n_owners = 1 + rng.choice(n, sizes.sum(), p=1 / np.arange(1, n + 1) / world.harmonic)
    owned = rng.permuted(np.arange(n) < n_owners[:, None], axis=1)
    placement = np.where(owned, rng.integers(len(world.shifts), size=owned.shape), NOT_OWNED).astype(np.int32)
    images = rng.random((len(owned), world.pixels)) < np.repeat(parameters[:, 3], sizes)[:, None]
    return FeatureDraws(np.append(0, sizes.cumsum()), placement, pack(images), parameters)


def _by_state(states, values):
    """Sum whole numbers over each state's features."""
    running = np.concatenate([np.zeros((1, *values.shape[1:]), np.int32), values.cumsum(0, dtype=np.int32)])
    return np.diff(running[states.starts], axis=0)


def _placed(world, states):
    """(all features, objects, pixels)."""
    grid = np.arange(world.pixels).reshape(world.shape[1:])
    sources = [*(transform(grid, shift).ravel() for shift in world.shifts), np.full(world.pixels, world.pixels)]
    return unpack(states.images, world.pixels + 1)[:, sources][np.arange(len(states.images))[:, None], states.placement]


def _chance_on(states, covers):
    epsilon, lam = states.parameters[:, 1, None, None], states.parameters[:, 2, None, None]
    return 1 - (1 - epsilon) * (1 - lam) ** covers


def draw_data(world, states, rng, inverse_temperature=1.0):
    """Data drawn in proportion to the likelihood to the power β, and the weights that undo its normaliser."""
    on = _chance_on(states, _by_state(states, _placed(world, states)))
    normaliser = on**inverse_temperature + (1 - on) ** inverse_temperature
    data = (rng.random(on.shape) < on**inverse_temperature / normaliser).astype(np.int8)
    data.reshape(len(data), -1)[:, world.hidden] = MISSING
    weights = np.where(data == MISSING, 1, normaliser).prod((1, 2))
    return data, weights / weights.mean()


def _agreement(world, states, data):
    """For each feature that the first two objects share: lit pixels that they share in its frame, less the mean."""
    grid = np.arange(world.pixels).reshape(world.shape[1:])
    pulls = np.array([undo(grid, shift).ravel() for shift in world.shifts])
    state = np.repeat(np.arange(len(data)), np.diff(states.starts))[:, None]
    first, second = (data[state, n, pulls[states.placement[:, n]]].astype(int) for n in (0, 1))
    excess = world.pixels * (first * second).sum(1) - first.sum(1) * second.sum(1)
    return excess * (states.placement[:, :2] != NOT_OWNED).all(1)


def _relative_shifts(world):
    """[r, s]: the first shift that, followed by r, moves the pixels as s does."""
    grid = np.arange(world.pixels).reshape(world.shape[1:])
    moved = np.array([transform(grid, shift) for shift in world.shifts])
    return np.array([(undo(moved, shift)[:, None] == moved).all((2, 3)).argmax(1) for shift in world.shifts])


def statistics(world, states, data):
    """None depends on the features' order, or on where an image sits in its frame."""
    data = data == 1
    placed, owned, sizes = _placed(world, states), states.placement != NOT_OWNED, np.diff(states.starts)
    covers, n_owners, ink = _by_state(states, placed), owned.sum(1), np.bitwise_count(states.images[:, 0]).astype(int)
    on, rows = _chance_on(states, covers), _by_state(states, owned)
    shared = _by_state(states, owned[:, :, None] & owned[:, None, :])
    moved = _relative_shifts(world)[states.placement[:, 0], states.placement[:, 1]]
    stays = (_relative_shifts(world)[states.placement.max(1, keepdims=True), states.placement] == 0) | ~owned
    same_owners = _by_state(states, (owned @ 2 ** np.arange(world.shape[0]))[:, None] == np.arange(2 ** world.shape[0]))
    of_features = {
        "owners": n_owners,
        "features with one owner": n_owners == 1,
        "features that all own": n_owners == world.shape[0],
        "ink": ink,
        "agreement of owners": _agreement(world, states, data),
        "squared ink": ink**2,
        "features that stay in one place": stays.all(1) & (n_owners > 1),
        "features one step on in the second object": owned[:, 0] & owned[:, 1] & (moved == 1),
        "how far features are moved in the second object": (owned[:, 0] & owned[:, 1]) * moved,
    }
    found = {name: _by_state(states, values) for name, values in of_features.items()} | {
        "features": sizes,
        "one feature": sizes == 1,
        "two features": sizes == 2,
        "no object has two features": rows.max(1) < 2,
        "features of the first object": rows[:, 0],
        "squared sharing": (shared**2).sum((1, 2)),
        "pairs with the same owners": (same_owners**2).sum(1) - sizes,
        "cover of lit pixels": (covers * data).sum((1, 2)),
        "cover of dark pixels": (covers * ~data).sum((1, 2)),
        "squared cover": (covers**2).sum((1, 2)),
        "log likelihood": np.log(np.where(data, on, 1 - on)).sum((1, 2)),
    }
    if world.priors.any():
        partners = (sizes, data.sum((1, 2)), found["cover of dark pixels"], found["ink"])
        for name, values, partner in zip("αελθ", states.parameters.T, partners, strict=True):
            found |= {name: values, f"{name} squared": values**2, f"{name} times what informs it": values * partner}
    return found


def update(world, schedule, states, data, rng, inverse_temperature=1.0, sweeps=1):
    """Sweep each state on its own data. Returns the states, and the moves' counts."""
    codes = (
        (data == 1).reshape(len(data), -1) @ 2 ** np.arange(data[0].size)
        if inverse_temperature
        else np.zeros(len(data))
    )
    order = np.argsort(codes, kind="stable")
    records = []
    for alike in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        objects, temperature = (
            data[alike[0]].reshape(world.shape),
            1 / inverse_temperature if inverse_temperature else np.inf,
        )
        records.append(
            run_schedule(schedule, objects, world.translations, take(states, alike), rng, sweeps, temperature)
        )
    return take(join([r.last for r in records]), np.argsort(order)), sum(r.moves for r in records)


def assert_no_drift(before, after, weights=1.0):
    changes = {name: np.subtract(after[name], before[name], dtype=float) for name in before}
    for name, change in changes.items():
        assert_mean(weights * change, 0, f"the drift in '{name}'")
    moved = np.any([np.abs(change) > 1e-9 for change in changes.values()], axis=0)
    assert moved.sum() > 300, "the update changed too few states for the test to have power"

"""Tiny models that between them have every part of the general engine, and many draws from their joint priors."""

from typing import NamedTuple

import numpy as np

from tests.support.features import exact, helpers
from thali.model.features import IBP, TransformedIBP
from thali.model.features.general.engine import GeneralEngine
from thali.model.features.general.moves.table import MOVES
from thali.model.features.general.state import encode
from thali.model.features.shared.bits import pack, unpack
from thali.model.features.shared.draws import FeatureDraws, join, take
from thali.model.features.shared.pixels import MISSING, Pixels
from thali.model.jit.random import new_stream

SETTINGS = {"alpha": 1.2, "epsilon": 0.1, "lam": 0.8, "theta": 0.35}


class Case(NamedTuple):
    model: IBP
    objects: Pixels  # random data keep their missing entries
    item: Pixels


def only(moves=(), **updates):
    return helpers.only(moves, table=MOVES, **updates)


def pixels(shape, *texts):
    return Pixels(np.array([[{"0": 0, "1": 1, "?": MISSING}[c] for c in text] for text in texts], np.int8), shape)


def _case(model, shape, *texts):
    return Case(model, pixels(shape, *texts[:-1]), pixels(shape, texts[-1]))


CASES = {
    "contiguity": _case(IBP(coupling=0.7, **SETTINGS), (2, 2), "1100", "0110", "1101", "1010"),
    # Here a scale of 1/2 hides two of an image's pixels, and one of 3 spreads one over all three.
    "types": _case(
        TransformedIBP(
            translations="none",
            rotations=[0, 180],
            scales=["1/2", 1, 3],
            pi=0.3,
            concentration=0.5,
            discount=0.3,
            **SETTINGS,
        ),
        (1, 3),
        *("110", "011", "111", "101"),
    ),
    "clipped_with_a_label_and_gaps": _case(
        TransformedIBP(translations="vertical", edges="clip", coupling=0.4, **SETTINGS),
        (3, 1),
        *("1101", "0?11", "101?", "1?01"),
    ),
}


def draw_states(case, count, rng):
    """From the Poisson process, with images from the enumerated prior."""
    spec, (n, n_pixels), shape = case.model.spec(), case.objects.values.shape, case.objects.shape
    parameters = spec.draw_parameters(count, rng)
    sets = (np.arange(1, 2**n)[:, None] >> np.arange(n)) % 2 == 1
    rates = exact.owner_rates(n, *spec.ibp_prior)[sets.sum(1)].astype(float)
    sizes = rng.poisson(parameters[:, 0] * rates.sum())
    owners = rng.choice(sets, sizes.sum(), p=rates / rates.sum())
    if spec.coupling:
        images, weights = exact.image_prior(shape, n_pixels, case.model.theta, spec.coupling)
        images = rng.choice(images, len(owners), p=weights / weights.sum())
    else:
        images = rng.random((len(owners), n_pixels)) < np.repeat(parameters[:, 3], sizes)[:, None]
    placement = spec.transformations.draw(owners, shape, rng).astype(np.int32)
    return FeatureDraws(np.append(0, sizes.cumsum()), placement, pack(images), parameters)


def _by_state(states, values):
    running = np.concatenate([np.zeros((1, *values.shape[1:]), int), values.cumsum(0)])
    return np.diff(running[states.starts], axis=0)


def _covers(case, states):
    n_pixels, placing = case.objects.values.shape[1], case.model.spec().transformations
    sources = placing.sources(case.objects.shape, n_pixels, np.arange(placing.bounds(case.objects.shape)[-1]))
    by_transformation = unpack(states.images, n_pixels + 1)[:, [*sources, [n_pixels] * n_pixels]].astype(int)
    return _by_state(states, by_transformation[np.arange(len(states.images))[:, None], states.placement])


def _chance_on(states, covers):
    return 1 - (1 - states.parameters[:, 1, None, None]) * (1 - states.parameters[:, 2, None, None]) ** covers


def draw_data(case, states, rng, inverse_temperature=1.0):
    """In proportion to the likelihood to the power β, with the weights that undo its normaliser."""
    on, seen = _chance_on(states, _covers(case, states)), case.objects.values != MISSING
    normaliser = on**inverse_temperature + (1 - on) ** inverse_temperature
    weights = np.where(seen, normaliser, 1).prod((1, 2))
    return np.where(
        seen, rng.random(on.shape) < on**inverse_temperature / normaliser, MISSING
    ), weights / weights.mean()


def statistics(case, states, data):
    covers, owned, sizes = _covers(case, states), states.placement >= 0, np.diff(states.starts)
    images, on = unpack(states.images, data.shape[2]).astype(int), _chance_on(states, covers)
    bounds = case.model.spec().transformations.bounds(case.objects.shape)
    of_features = {
        "owners": owned.sum(1),
        "features with one owner": owned.sum(1) == 1,
        "features that all own": owned.all(1),
        "squared ink": images.sum(1) ** 2,
        "equal pixels in a row": (images[:, 1:] == images[:, :-1]).sum(1),
        "features of the first type": states.placement.max(1) < bounds[1],
        "features placed alike twice": owned[:, 0] & (states.placement[:, 0] == states.placement[:, 1]),
        **{f"ink of pixel {d}": images[:, d] for d in range(images.shape[1])},
        **{f"uses of transformation {r}": (states.placement == r).sum(1) for r in range(bounds[-1])},
    }
    found = {name: _by_state(states, values) for name, values in of_features.items()} | {
        "features": sizes,
        "one feature": sizes == 1,
        "two features": sizes == 2,
        "squared sharing": (_by_state(states, owned[:, :, None] & owned[:, None, :]) ** 2).sum((1, 2)),
        "cover of lit pixels": (covers * (data == 1)).sum((1, 2)),
        "cover of dark pixels": (covers * (data == 0)).sum((1, 2)),
        "squared cover": (covers**2).sum((1, 2)),
        "log likelihood": np.log(np.where(data == MISSING, 1, np.where(data, on, 1 - on))).sum((1, 2)),
    }
    partners = (sizes, (data == 1).sum((1, 2)), found["cover of dark pixels"], found["squared ink"])
    for name, values, partner in zip("αελθ", states.parameters.T, partners, strict=True):
        found |= {name: values, f"{name} times what informs it": values * partner}
    return found


def update(case, schedule, states, data, rng, inverse_temperature=1.0, sweeps=1):
    """Sweep each state on its own data. Returns the states, and the moves' counts."""
    keys = (
        (data.reshape(len(data), -1) == 1) @ 2 ** np.arange(data[0].size)
        if inverse_temperature
        else np.zeros(len(data))
    )
    order, engine, records = np.argsort(keys, kind="stable"), GeneralEngine(case.model.spec(), case.objects), []
    stream, temperatures = new_stream(rng), np.full(sweeps, 1 / inverse_temperature if inverse_temperature else np.inf)
    for alike in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        # Making an engine for each set of data would take most of the time.
        state = engine.growing.make_state(64) if not records else engine.growing.state
        state.codes[:], state.scalars["n_features"], engine.growing.state = encode(data[alike[0]]), 0, state
        records.append(engine.sweep(stream, schedule, take(states, alike), temperatures))
    assert engine.growing.state is state, "a larger state would have had the wrong data"
    return take(join([record.last for record in records]), np.argsort(order)), sum(record.moves for record in records)

"""Between the reference's dense states and the kernels' packed ones, and shorthands for running samplers."""

import io
from functools import cache

import numpy as np

from tests.support.features.reference import NOT_OWNED, State, cover, list_shifts, log_pixels
from thali.model import Inference, Objects
from thali.model.features import IBP, TransformedIBP
from thali.model.features.packed.engine import PackedEngine
from thali.model.features.packed.moves.table import MOVES
from thali.model.features.shared.bits import pack, unpack
from thali.model.features.shared.draws import from_arrays, single, take
from thali.model.features.shared.pixels import Pixels
from thali.model.features.shared.schedule import SweepSchedule
from thali.model.jit.random import new_stream

FIXED = np.zeros((4, 2))
TRANSLATIONS = ("none", "horizontal", "vertical", "both")
GROUPS = (*TRANSLATIONS, "both turned", "both turned mirrored", "horizontal mirrored", "vertical turned", "none turned")


def make_model(translations, shape=(1, 1), **settings):
    """`translations` as `list_shifts` takes it."""
    axes, *more = translations.split()
    if "turned" in more:
        settings["rotations"] = sorted({90 * shift[0] for shift in list_shifts(translations, shape)})
    if "mirrored" in more:
        settings["mirror"] = "left_right"
    return IBP(**settings) if translations == "none" else TransformedIBP(translations=axes, **settings)


def pictures(*texts):
    """Images from text such as "110/010", a row between each pair of strokes."""
    return np.array([[list(map(int, row)) for row in text.split("/")] for text in texts], np.uint8)


def random_state(rng, n_objects, n_features, shape, translations, parameters=(1.5, 0.05, 0.9, 0.3), share=0.5):
    owned = rng.random((n_features, n_objects)) < share
    owned[np.arange(n_features), rng.integers(n_objects, size=n_features)] = True
    placement = np.where(owned, rng.integers(len(list_shifts(translations, shape)), size=owned.shape), NOT_OWNED)
    images = (rng.random((n_features, *shape)) < parameters[3]).astype(np.uint8)
    return State(placement, images, translations, *parameters)


def draw_objects(state, rng):
    covers = cover(state)
    return (rng.random(covers.shape) < np.exp(log_pixels(state, 1, covers))).astype(np.uint8)


def packed(state, copies=1):
    images = pack(state.images.reshape(len(state.images), np.prod(state.images.shape[1:])))
    return take(single(state.placement, images, np.array([state[3:]], float)), np.zeros(copies, int))


def dense(draw, shape, translations):
    """One draw, as a FeatureDraws or as a sampler's arrays."""
    draw = from_arrays(draw) if isinstance(draw, dict) else draw
    images = unpack(draw.images, shape[0] * shape[1]).reshape(-1, *shape)
    return State(draw.placement, images, translations, *draw.parameters[0])


def only(moves=(), priors=FIXED, table=MOVES, **updates):
    return SweepSchedule(priors, table.tries(dict(moves)), **updates)


@cache
def _spec(translations, shape):
    return make_model(translations, shape).spec()


def packed_engine(objects, translations, priors=FIXED):
    pixels = Pixels(objects.reshape(len(objects), -1), objects.shape[1:])
    return PackedEngine(_spec(translations, objects.shape[1:])._replace(priors=priors), pixels)


def run_schedule(schedule, objects, translations, draws, rng, sweeps=1, temperature=1.0):
    return packed_engine(objects, translations).sweep(
        new_stream(rng), schedule, draws, np.full(sweeps, float(temperature))
    )


def infer(model, objects, settings, seed=0, **inference):
    return finish(model.infer(Objects(objects), Inference(settings, **inference)), seed)


def finish(sampler, seed=0):
    return sampler.collect(sampler.advance(sampler.init(np.random.default_rng(seed)), sampler.steps))


def finish_in_chunks(make_sampler, chunks, seed=0):
    """Each chunk is run by a new sampler, from a state that has been through a file."""
    state = make_sampler().init(np.random.default_rng(seed))
    for steps in [*chunks, make_sampler().steps]:
        file = io.BytesIO()
        np.savez(file, **state)
        file.seek(0)
        state = make_sampler().advance(dict(np.load(file, allow_pickle=False)), steps)
    return make_sampler().collect(state)


def assert_same_posterior(one, other):
    np.testing.assert_equal(vars(one), vars(other))


OBJECTS = pictures("11/00", "01/01", "11/01")


def assert_sound(model, objects, settings, **inference):
    posterior = infer(model, objects, settings, draws=2, feature_draws=2, **inference)
    prediction = model.predict(
        Objects(objects), posterior.draws, Objects(1 - objects[:1]), True, np.random.default_rng(0)
    )
    for values in (
        *posterior.traces.values(),
        *posterior.estimates.values(),
        prediction.log_probability,
        prediction.error,
    ):
        assert np.isfinite(values).all()
    assert (prediction.log_probability < 1e-9).all()
    assert posterior.best_features.owners.any(1).all()

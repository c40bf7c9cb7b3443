"""The packed kernels against the reference, at sizes on both sides of every word and byte boundary."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.special import log_expit, logsumexp

from tests.support.features import reference
from tests.support.features.helpers import (
    FIXED,
    TRANSLATIONS,
    dense,
    draw_objects,
    packed,
    packed_engine,
    random_state,
    run_schedule,
)
from thali.model.features.packed.collapsed import collapse
from thali.model.features.packed.cover_counts import block_of
from thali.model.features.packed.gibbs.images import image_surprisal
from thali.model.features.packed.likelihood import score_placements
from thali.model.features.packed.loading import load
from thali.model.features.packed.moves.table import MOVES
from thali.model.features.packed.state import NOT_OWNED, place, remove_from_cover
from thali.model.features.shared.bits import pack, unpack
from thali.model.features.shared.engine import measure
from thali.model.features.shared.schedule import mcmc_schedule
from thali.model.jit.decorators import entry
from thali.model.jit.random import HOPELESS, new_stream
from thali.model.jit.struct_ref import by_reference

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=40)


def problem(
    seed, n_objects, n_features, shape, translations, parameters=(1.5, 0.05, 0.9, 0.3), data="model", share=0.5
):
    rng = np.random.default_rng(seed)
    state = random_state(rng, n_objects, n_features, shape, translations, parameters, share)
    objects = draw_objects(state, rng)
    chance = {"model": objects, "noise": 0.5, "blank": 0, "full": 1}[data]
    return state, (rng.random(objects.shape) < chance).astype(np.uint8)


def problems(features=(0, 1, 2, 3, 6, 20), objects=(1, 2, 3, 7, 20, 65)):
    probability = st.sampled_from([1e-6, 0.01, 0.3, 0.6, 0.99, 1 - 1e-6])
    return st.builds(
        problem,
        st.integers(0, 2**32),
        st.sampled_from(objects),
        st.sampled_from(features),
        st.sampled_from([(1, 1), (2, 3), (7, 9), (8, 8), (5, 13), (1, 70), (67, 1), (2, 64), (3, 43)]),
        st.sampled_from(TRANSLATIONS),
        st.tuples(st.sampled_from([0.01, 2.0]), probability, probability, probability),
        st.sampled_from(["model", "noise", "blank", "full"]),
    )


MANY_FEATURES = problem(0, 5, 70, (5, 13), "both", (20.0, 0.05, 0.3, 0.1))
MANY_OWNERS = problem(1, 600, 3, (5, 13), "none", share=0.95)
MANY_SHIFTED_OWNERS = problem(2, 300, 2, (3, 23), "horizontal", share=0.95)


@entry
def probe(working, torus, draw, inverse_temperature, block, n):
    """With n ≥ 0, fills working.scores with object n's gains from block[0]. Else the block's collapsed gain."""
    working, torus = by_reference(working), by_reference(torus)
    load(working, torus, draw, 0)
    working.scalars.inverse_temperature = inverse_temperature
    if n >= 0:
        place(working, n, block[0], NOT_OWNED)
        score_placements(working, n, block[0], 0.0, False)
        return 0.0
    for k in block:
        remove_from_cover(working, k)
    return collapse(working, torus, block_of(working, block)).log_gain


def run_probe(state, objects, inverse_temperature, block, n=-1):
    engine = packed_engine(objects, state.translations)
    return engine.growing.call(
        lambda working, _: (probe(working, engine.torus, packed(state), inverse_temperature, block, n), working),
        np.ones(4),
    )


@seeded
@given(st.integers(0, 3), st.integers(1, 200), st.integers(0, 2**32))
def test_packing_loses_nothing_and_pads_with_zeros(count, pixels, seed):
    images = np.random.default_rng(seed).integers(2, size=(count, pixels))
    assert np.array_equal(unpack(pack(images), pixels), images)
    assert np.array_equal(np.bitwise_count(pack(images)).sum(1), images.sum(1))


@seeded
@given(problems())
@example(MANY_FEATURES)
@example(MANY_OWNERS)
def test_the_log_joint(case):
    state, objects = case
    found = measure(packed_engine(objects, state.translations), packed(state))[0]
    assert found == pytest.approx([len(state.images), reference.log_joint(state, objects), *state[3:]], rel=1e-9)


@seeded
@given(st.integers(1, 9), st.integers(1, 70), st.sampled_from(TRANSLATIONS))
def test_every_shift_of_an_image(height, width, translations):
    state, objects = problem(height * width, 1, 1, (height, width), translations)
    _, working = run_probe(state, objects, 1.0, np.array([0]))
    shifted = np.array([reference.placed(state, 0, r).ravel() for r in range(len(state.shifts))])
    assert np.array_equal(working.images[0], pack(shifted))


@seeded
@given(problems(features=(1, 2, 3, 6, 20)), st.sampled_from([1.0, 0.2]))
@example(MANY_FEATURES, 1.0)
def test_placement_scores_leave_out_only_the_hopeless(case, inverse_temperature):
    state, objects = case
    _, working = run_probe(state, objects, inverse_temperature, np.array([0]), n=len(objects) - 1)
    expected, kept = inverse_temperature * reference.placement_gains(state, objects, -1, 0), np.isfinite(working.scores)
    assert working.scores[kept] == pytest.approx(expected[kept], rel=1e-9, abs=1e-8)
    assert (expected[~kept] < 1e-8 - HOPELESS).all()


@seeded
@given(problems(features=(1, 2, 3, 6, 20)), st.integers(1, 5), st.sampled_from([1.0, 0.2]))
@example(MANY_FEATURES, 8, 1.0)
@example(MANY_OWNERS, 2, 1.0)
@example(MANY_SHIFTED_OWNERS, 1, 0.5)
def test_a_block_with_its_images_summed_out(case, size, inverse_temperature):
    state, objects = case
    placement, block = state.placement.copy(), np.arange(min(size, len(state.images)))
    placement[block] = np.where(placement[block] == NOT_OWNED, NOT_OWNED, placement[block].max(0))
    state = state._replace(placement=placement)
    expected = logsumexp(reference.pattern_scores(state, objects, block, inverse_temperature), 0).sum()
    assert run_probe(state, objects, inverse_temperature, block)[0] == pytest.approx(expected, rel=1e-9, abs=1e-7)


@seeded
@given(problems(features=(0, 1, 3), objects=(1, 3, 20)))
@example(MANY_OWNERS)
def test_the_surprisal_of_the_images(case):
    state, objects = case
    engine = packed_engine(objects, state.translations)
    found = engine.growing.call(lambda working, _: image_surprisal(working, engine.torus, packed(state)), np.ones(4))
    odds = [reference.image_log_odds(state, objects, k) * (2.0 * image - 1) for k, image in enumerate(state.images)]
    assert found == pytest.approx(-log_expit(odds).sum(), rel=1e-8, abs=1e-6)


@seeded
@given(problems(objects=(1, 2, 3, 7, 20)), st.sampled_from([1.0, 5.0]))
@example(MANY_FEATURES, 1.0)
@example(MANY_OWNERS, 1.0)
@example(MANY_SHIFTED_OWNERS, 5.0)
def test_the_planes_stay_in_step_through_every_move(case, temperature):
    state, objects = case
    schedule = mcmc_schedule(MOVES, FIXED, 1, True)._replace(
        tries=MOVES.tries(dict.fromkeys(MOVES.moves, 3)), placements=True
    )
    record = run_schedule(
        schedule, objects, state.translations, packed(state), np.random.default_rng(0), 3, temperature
    )
    last, best = (dense(draw, objects.shape[1:], state.translations) for draw in (record.last, record.best))
    assert record.traces[0, -1, 1] == pytest.approx(reference.log_joint(last, objects), rel=1e-9)
    assert record.traces[0, :, 1].max() == pytest.approx(reference.log_joint(best, objects), rel=1e-9)
    assert (last.n_owners > 0).all()
    assert np.bitwise_count(record.last.images).sum() == last.images.sum()


@pytest.mark.parametrize("translations", ["none", "both"])
def test_the_capacity_of_the_working_state_changes_nothing(translations):
    state, objects = problem(3, 4, 2, (3, 3), translations, (40.0, 0.1, 0.3, 0.2))
    cramped, roomy = packed_engine(objects, translations), packed_engine(objects, translations)
    measure(roomy, packed(random_state(np.random.default_rng(0), 4, 300, (3, 3), translations)))
    schedule, streams = mcmc_schedule(MOVES, FIXED, 1, True), [new_stream(np.random.default_rng(1)) for _ in range(2)]
    first_capacity = cramped.growing.call(lambda working, _: len(working.n_on), np.ones(4))
    records = [
        w.sweep(s, schedule, packed(state, 3), np.ones(30)) for w, s in zip((cramped, roomy), streams, strict=True)
    ]
    assert records[0].traces[..., 0].max() > first_capacity
    np.testing.assert_equal(*records)
    np.testing.assert_equal(*streams)

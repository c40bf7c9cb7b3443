"""The packed kernels against the reference, at sizes on both sides of every word and byte boundary."""

from functools import partial

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.special import log_expit, logsumexp

from tests.support.features import reference
from tests.support.features.helpers import (
    FIXED,
    GROUPS,
    dense,
    draw_objects,
    make_model,
    packed,
    packed_engine,
    random_state,
    run_schedule,
)
from thali.model.features.packed.collapsed import collapse
from thali.model.features.packed.cover_counts import block_of
from thali.model.features.packed.engine import PackedEngine
from thali.model.features.packed.gibbs.images import image_surprisal
from thali.model.features.packed.loading import load
from thali.model.features.packed.moves.table import MOVES
from thali.model.features.packed.placements import score_placements
from thali.model.features.packed.proposals.pairs import align
from thali.model.features.packed.shifts import compose, move_pixel
from thali.model.features.packed.state import NOT_OWNED, place, pull_into, remove_from_cover, shift_image
from thali.model.features.shared.bits import copy_into, pack, unpack
from thali.model.features.shared.draws import single
from thali.model.features.shared.engine import measure
from thali.model.features.shared.pixels import Pixels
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
    chance = {"model": objects, "gaps": objects, "noise": 0.5, "blank": 0, "full": 1}[data]
    hidden = rng.random(objects.shape) < (0.3 if data == "gaps" else 0)
    return state, np.where(hidden, reference.MISSING, rng.random(objects.shape) < chance).astype(np.int8)


def problems(features=(0, 1, 2, 3, 6, 20), objects=(1, 2, 3, 7, 20, 65)):
    probability = st.sampled_from([1e-6, 0.01, 0.3, 0.6, 0.99, 1 - 1e-6])
    return st.builds(
        problem,
        st.integers(0, 2**32),
        st.sampled_from(objects),
        st.sampled_from(features),
        st.sampled_from([(1, 1), (2, 3), (7, 9), (8, 8), (9, 9), (5, 13), (1, 70), (67, 1), (2, 64), (3, 43)]),
        st.sampled_from(GROUPS),
        st.tuples(st.sampled_from([0.01, 2.0]), probability, probability, probability),
        st.sampled_from(["model", "gaps", "noise", "blank", "full"]),
    )


MANY_FEATURES = problem(0, 5, 70, (5, 13), "both", (20.0, 0.05, 0.3, 0.1))
MANY_OWNERS = problem(1, 600, 3, (5, 13), "none", share=0.95)
MANY_SHIFTED_OWNERS = problem(2, 300, 2, (3, 23), "horizontal", data="gaps", share=0.95)


@entry
def probe(working, draw, inverse_temperature, block, n, floor, margin):
    """With n ≥ 0, scores block[0] for object n and counts the shifts found. Else the block's collapsed gain."""
    working = by_reference(working)
    load(working, draw, 0)
    working.scalars.inverse_temperature = inverse_temperature
    if n >= 0:
        place(working, n, block[0], NOT_OWNED)
        return float(score_placements(working, n, block[0], floor, margin))
    for k in block:
        remove_from_cover(working, k)
    return collapse(working, block_of(working, block)).log_gain


def run_probe(state, objects, inverse_temperature, block, n=-1, floor=0.0, margin=0.0):
    return packed_engine(objects, state.translations).growing.call(
        lambda working, _: (probe(working, packed(state), inverse_temperature, block, n, floor, margin), working),
        np.ones(4),
    )


@entry
def move_about(working, draw, pairs):
    """For pairs of shifts r and s: the first image at r, that pulled back by s, r after s, and where r takes pixels."""
    working = by_reference(working)
    load(working, draw, 0)
    images, products = np.zeros((len(pairs), 2, len(working.placed)), np.uint64), np.zeros(len(pairs), np.int64)
    pixels = np.zeros((len(pairs), working.scalars.n_pixels), np.int64)
    for i in range(len(pairs)):
        shift_image(working, 0, pairs[i, 0])
        copy_into(images[i, 0], working.placed)
        pull_into(working, images[i, 1], images[i, 0], pairs[i, 1])
        products[i] = compose(working.torus, pairs[i, 0], pairs[i, 1])
        for d in range(pixels.shape[1]):
            pixels[i, d] = move_pixel(working.torus, d, pairs[i, 0])
    return images, products, pixels


@entry
def align_pair(working, stream, draw):
    """The log probability of the first two features' alignment, and where each object then places them."""
    working, pair = by_reference(working), np.arange(2)
    load(working, draw, 0)
    block = block_of(working, pair)
    return align(working, stream, pair, block), block.shifts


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
@given(st.integers(1, 9), st.integers(0, 70), st.sampled_from(GROUPS), st.sampled_from([0, 1, 70]))
@example(9, 0, "both turned mirrored", 70)
def test_every_shift_of_an_image_and_its_label_bits(height, width, translations, label_bits):
    shape, rng = (height, width or height), np.random.default_rng(height * width)
    shifts, size = reference.list_shifts(translations, shape), shape[0] * shape[1]
    image, grid = rng.integers(2, size=(1, size + label_bits)), np.arange(size).reshape(shape)
    pairs = np.column_stack([np.arange(len(shifts)), rng.permutation(len(shifts))])
    engine = PackedEngine(make_model(translations, shape).spec(), Pixels(image, shape))
    draw = single(np.zeros((1, 1)), pack(image), np.full((1, 4), 0.5))
    images, products, pixels = engine.growing.call(lambda working, _: move_about(working, draw, pairs), np.ones(4))
    for (r, s), found, product, targets in zip(pairs, images, products, pixels, strict=True):
        moved = reference.transform(grid, shifts[r])
        sources = [np.append(each, size + np.arange(label_bits)) for each in (moved, reference.undo(moved, shifts[s]))]
        assert np.array_equal(found, pack(image[0][sources]))
        assert np.array_equal(sources[0][targets], np.arange(size + label_bits))
        in_turn = reference.transform(reference.transform(grid, shifts[s]), shifts[r])
        assert np.array_equal(reference.transform(grid, shifts[product]), in_turn)


@settings(seeded, max_examples=150)
@given(
    problems(features=(1, 2, 3, 6, 20), objects=(1, 3)),
    st.sampled_from([1.0, 0.2, 0.0]),
    st.sampled_from([-np.inf, -HOPELESS, -3.1, 0.1, 7.0]),
    st.sampled_from([0.5, HOPELESS, np.inf]),
)
@example(MANY_FEATURES, 1.0, -HOPELESS, np.inf)
def test_placement_scores_leave_out_only_those_below_the_floor_or_the_margin(case, inverse_temperature, floor, margin):
    state, objects = case
    count, working = run_probe(state, objects, inverse_temperature, np.array([0]), len(objects) - 1, floor, margin)
    expected, found = (
        inverse_temperature * reference.placement_gains(state, objects, -1, 0),
        working.found[: int(count)],
    )
    assert working.scores[: len(found)] == pytest.approx(expected[found], rel=1e-9, abs=1e-8)
    assert len(set(found)) == len(found) and (expected[found] > floor - 1e-8).all()
    assert (np.delete(expected, found) < 1e-8 + max(floor, expected.max() - margin)).all()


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


@pytest.mark.parametrize("translations", GROUPS[1:])
def test_label_bits_count_in_full_wherever_a_feature_is_placed(translations):
    """They are a second image, which has the same owners and never moves."""
    state, objects = problem(0, 6, 3, (5, 5), translations, data="gaps", share=0.7)
    rng, owned = np.random.default_rng(0), state.placement != NOT_OWNED
    labels = reference.State(np.where(owned, 0, NOT_OWNED), rng.integers(2, size=(3, 1, 70)), "none", *state[3:])
    parts = (state, objects), (labels, draw_objects(labels, rng).astype(np.int8))
    images = np.hstack([part.images.reshape(3, -1) for part, _ in parts])
    pixels = Pixels(np.hstack([seen.reshape(6, -1) for _, seen in parts]), (5, 5))
    engine, draw = PackedEngine(make_model(translations, (5, 5)).spec(), pixels), packed(state._replace(images=images))

    def run(n, floor=0.0):
        return engine.growing.call(
            lambda working, _: (probe(working, draw, 1.0, np.array([0]), n, floor, np.inf), working), np.ones(4)
        )

    for n in range(6):
        gains = sum(reference.placement_gains(*part, n, 0) for part in parts)
        floor = np.median(gains) - 1e-6
        count, working = run(n, floor)
        assert sorted(working.found[: int(count)]) == np.flatnonzero(gains > floor).tolist()
    assert run(-1)[0] == pytest.approx(sum(logsumexp(reference.pattern_scores(*part, [0]), 0).sum() for part in parts))


@pytest.mark.parametrize("translations", ["both", "horizontal mirrored", "both turned mirrored"])
def test_two_features_are_aligned_just_when_one_change_of_frame_suits_all_their_owners(translations):
    rng, grid = np.random.default_rng(0), np.arange(9).reshape(3, 3)
    shifts, engine = reference.list_shifts(translations, (3, 3)), packed_engine(np.ones((4, 3, 3), int), translations)
    maps = np.array([reference.transform(grid, shift) for shift in shifts])
    # [r, s]: the element that does s and then r.
    products = np.array([(reference.transform(maps, r)[:, None] == maps).all((2, 3)).argmax(1) for r in shifts])
    for trial in range(60):
        state = random_state(rng, 4, 2, (3, 3), translations, share=0.6)
        (first, second), owned = state.placement, state.placement != NOT_OWNED
        both = owned.all(0)
        if trial % 2:
            second[both] = products[first[both], rng.integers(len(shifts))]
        log_q, aligned = engine.growing.call(partial(align_pair, draw=packed(state)), new_stream(rng))
        assert np.isnan(log_q) != (products[second[both]] == first[both, None]).all(0).any()
        if not np.isnan(log_q):
            assert np.array_equal(aligned[owned[0]], first[owned[0]])
            assert (products[second[owned[1]]] == aligned[owned[1], None]).all(0).any()


@seeded
@given(problems(features=(0, 1, 3), objects=(1, 3, 20)))
@example(MANY_OWNERS)
def test_the_surprisal_of_the_images(case):
    state, objects = case
    engine = packed_engine(objects, state.translations)
    found = engine.growing.call(lambda working, _: image_surprisal(working, packed(state)), np.ones(4))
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

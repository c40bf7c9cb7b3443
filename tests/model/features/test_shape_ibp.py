from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.features import exact
from tests.support.montecarlo import assert_mean
from thali.core.objects import Objects
from thali.model import MCMC, Inference, Particle, SettingError
from thali.model.features import ShapeIBP
from thali.model.features.shared.bits import pack
from thali.model.features.shared.draws import single

AXES = {"both": (True, True), "horizontal": (False, True), "vertical": (True, False), "none": (False, False)}


def drawn(scenes):
    """Shape s has the binary digits of s in a 2 × 2 tile, so that the model numbers the shapes in their order."""
    scenes = np.asarray(scenes)
    tiles = (scenes[..., None] >> np.arange(3, -1, -1) & 1).reshape(*scenes.shape, 2, 2)
    return Objects(tiles.swapaxes(2, 3).reshape(len(scenes), 2 * scenes.shape[1], -1).astype(np.uint8))


def one_hot(scenes, count):
    return (np.asarray(scenes)[..., None] == np.arange(1, count + 1)).astype(np.uint8)


def rolls(array, translations="both"):
    ranges = (range(size if moves else 1) for size, moves in zip(array.shape, AXES[translations], strict=False))
    return np.array([np.roll(array, shift, (0, 1)).ravel() for shift in product(*ranges)])


def for_enumeration(model, shape):
    """The model as `exact` takes it, with shifts that come from `np.roll` alone."""
    sources = rolls(np.arange(np.prod(shape)).reshape(shape), model.translations)
    shifts = SimpleNamespace(
        only_shifts=False, type_chances=[1.0], bounds=lambda _: np.array([0, len(sources)]), sources=lambda *_: sources
    )
    spec = SimpleNamespace(transformations=shifts, coupling=0)
    return SimpleNamespace(**vars(model), concentration=1, discount=0, spec=lambda: spec)


def run(model, train, inference, seed):
    sampler = model.infer(train, inference)
    return sampler.collect(sampler.advance(sampler.init(np.random.default_rng(seed)), sampler.steps))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("translations", "sampler"), [("both", MCMC(sweeps=150, init="prior")), ("horizontal", Particle(300))]
)
def test_the_posterior_and_the_predictive_are_the_exact_ones(translations, sampler):
    scenes, item = [[[1, 0, 0], [2, 0, 0]], [[0, 0, 1], [0, 0, 2]]], [[[0, 1, 0], [0, 2, 0]]]
    model = ShapeIBP(2, alpha=1.0, epsilon=0.05, lam=0.95, theta=0.15, translations=translations)
    reference, bits = for_enumeration(model, (2, 3, 2)), one_hot(scenes + item, 2).reshape(3, 2, 6)
    counts, chances = [], []
    for seed in range(25):
        posterior = run(model, drawn(scenes), Inference(sampler, draws=60), seed)
        found = model.predict(drawn(scenes), posterior.draws, drawn(item), True, np.random.default_rng(seed))
        counts.append(posterior.traces["n_features"].mean())
        chances.append(np.exp(found.log_probability).mean())
    assert_mean(counts, exact.law_of_k(reference, bits[:2]) @ np.arange(30), within=0.25)
    expected = exact.predictive(reference, bits[:2], bits[2])
    assert_mean(chances, expected, within=0.3 * expected)


@pytest.mark.parametrize("translations", AXES)
def test_one_draws_predictive_is_the_sum_over_placements(translations):
    rng = np.random.default_rng(1)
    model = ShapeIBP(2, epsilon=0.02, lam=0.9, translations=translations)
    train = np.resize(np.arange(8), (3, 4, 5))  # 140 bits, so shifts cross from word to word
    chunks = rng.integers(1, 8, (2, 4, 5)) * (rng.random((2, 4, 5)) < 0.2)
    items = np.array([np.roll(chunks[0], (1, 3), (0, 1)), np.roll(chunks[1], 2, 1), np.roll(chunks.max(0), 3, 0)])
    owners = np.array([[0, 0, -1], [-1, -1, 0]])
    draw = single(owners, pack(one_hot(chunks, 7).reshape(2, -1)), np.array([[2, 0.02, 0.9, 0.01]]))
    found = model.predict(drawn(train), [draw._asdict()], drawn(items), False, rng).log_probability[0]

    options = [
        [(1 - share, 0), *((share / len(placed), one) for one in placed)]
        for share, placed in zip((2 / 4, 1 / 4), (rolls(one, translations) for one in one_hot(chunks, 7)), strict=True)
    ]
    expected = np.zeros(len(items))
    for (p, first), (q, second) in product(*options):
        off = 0.98 * 0.1 ** (first + second + np.zeros(140))
        expected += p * q * np.where(one_hot(items, 7).reshape(3, -1), 1 - off, off).prod(1)
    assert found == pytest.approx(np.log(expected), abs=1e-3)


def test_a_chunk_is_learned_and_drawn_as_the_scenes_are():
    chunk = np.pad([[3, 0], [0, 9]], ((0, 2), (0, 3)))
    train = drawn([np.roll(chunk, shift, (0, 1)) for shift in product(range(3), range(4))])
    found = run(ShapeIBP(2, theta=0.1), train, Inference(MCMC(sweeps=10)), 0).best_features
    assert found.owners.all() and np.array_equal(found.images, train.values[:1])


@pytest.mark.parametrize(
    ("tile", "test", "message"),
    [
        (None, [[[1, 0]]], "model.tile is needed"),
        (3, [[[1, 0]]], "does not divide images of 2 × 4"),
        (2, [[[1, 0]], [[0, 5]]], "item '1' has a shape in row 1, column 2"),
    ],
)
def test_what_is_no_grid_of_known_shapes_is_refused(tile, test, message):
    with pytest.raises(SettingError, match=message):
        ShapeIBP(tile).check_test(drawn([[[1, 2]]]), drawn(test))

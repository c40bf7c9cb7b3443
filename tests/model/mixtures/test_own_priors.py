"""A prior for each column: `betas`, `means` and `sds`."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from tests.support.mixtures import exact, fading
from tests.support.mixtures.exact import NAN, PRIORS, canonical, partitions, table, with_rows
from tests.support.mixtures.helpers import infer
from tests.support.montecarlo import assert_counts
from thali.model import MCMC, Column, Gibbs, Inference, LocalMAP, Particle, SettingError
from thali.model.mixtures import CrossCat, CRPMixture
from thali.model.trees import NestedCRP

SIZE, HUE = Column("size", "continuous"), Column("hue", "categorical", ("r", "g", "b"))
COLUMNS = (SIZE, Column("lit"), Column("kind"), HUE, Column("mass", "continuous"))
ROWS = [[0.1, 1, 0, 0, 30], [0.4, 1, 1, NAN, 35], [2.5, 0, 1, 2, NAN], [NAN, 0, 0, 2, 20]]
OBJECTS = table(ROWS, COLUMNS, targets=(2,))
MODEL = CRPMixture(betas=[0.1, 2.5], means=[1.0, 25.0], sds=[0.5, 6.0], **PRIORS)


@pytest.mark.parametrize("settings", [MCMC(6), Gibbs(6), Particle(5), Particle(5, revise=True), LocalMAP()], ids=str)
def test_every_sampler_has_the_exact_joint(settings):
    found = infer(MODEL, OBJECTS, settings)
    joints = dict(zip(partitions(4), exact.log_joints(MODEL, OBJECTS), strict=True))
    assert found.best_log_joint == pytest.approx(joints[canonical(found.best_partitions["objects"])])


def test_predictions_use_them():
    labels, rows = (0, 0, 1, 0), [[1.0, 1, kind, 2, 28] for kind in (0, 1)]
    joints = np.exp([exact.log_joints(MODEL, with_rows(OBJECTS, row)) for row in rows])
    joints = joints[:, [z[:4] == labels for z in partitions(5)]].sum(axis=1)
    found = MODEL.predict(OBJECTS, [{"labels": np.array([labels])}], table(rows, COLUMNS, targets=(2,)), True, None)
    assert np.exp(found.log_probability[0]) == pytest.approx(joints / joints.sum())


@pytest.mark.parametrize("varied", [("betas",), ("beta",), ("betas", "target_beta", "decay", "alpha")], ids=str)
def test_the_fast_paths_are_the_plain_loop(varied):
    rng, inference = np.random.default_rng(0), Inference(LocalMAP())
    trials = table(rng.integers([2, 2, 3], size=(15, 3)), COLUMNS[1:4], targets=(1,))
    model = CRPMixture(alpha=0.77, betas=[0.13, 2.3])
    batch = {name: rng.uniform(0.05, 1, (3, 2) if name == "betas" else 3) for name in varied}
    for setting, found in enumerate(model.batch_forecasts(trials, inference, varied)(batch)):
        own = replace(model, **{name: values[setting].tolist() for name, values in batch.items()})
        learned = own.infer(trials, inference).learners(1, rng).present(range(15))[0]
        assert np.exp([found, learned]) == pytest.approx(np.array([fading.local_map(own, trials)[1]] * 2))


def test_simulated_columns_use_them():
    model, rng, columns = CRPMixture(alpha=0.2, betas=[0.1, 5.0]), np.random.default_rng(0), COLUMNS[1:3]
    drawn = np.array([model.simulate_table(2, columns, rng).values.ravel() for _ in range(1000)])
    chances = softmax([exact.log_evidence(model, table([z[:2], z[2:]], columns)) for z in np.ndindex(2, 2, 2, 2)])
    assert_counts(np.bincount((drawn @ [8, 4, 2, 1]).astype(int), minlength=16), 1000, chances)


@pytest.mark.parametrize(
    "model", [CRPMixture(), CrossCat(beta_prior=None), NestedCRP()], ids=lambda m: type(m).__name__
)
@pytest.mark.parametrize(
    ("key", "message"),
    [("betas", "discrete column.* has 3, and the table has 2: lit, hue$"), ("sds", "continuous.*2: size, mass$")],
)
def test_a_wrong_length_is_refused_with_the_columns_names(model, key, message):
    with pytest.raises(SettingError, match=f"^model.{key} needs one number for each {message}"):
        replace(model, **{key: [1, 1, 1]}).infer(OBJECTS, Inference())


@pytest.mark.parametrize(("key", "value"), [("betas", [1, 0]), ("betas", 1), ("means", [NAN]), ("sds", "12")])
def test_a_bad_value_is_refused_by_its_key(key, value):
    with pytest.raises(SettingError, match=rf"^model\.{key} must"):
        CRPMixture(**{key: value})


def test_pseudo_counts_are_not_both_set_and_inferred():
    with pytest.raises(SettingError, match=r"^model\.betas .* model\.beta_prior"):
        CrossCat(betas=[1.0])

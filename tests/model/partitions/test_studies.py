"""The built-in studies are what they say, and the models find the structure that is in them."""

import os
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, homogeneity_score

import thali
from thali.model import MCMC, Inference
from thali.model.functions import GaussianProcessMixture
from thali.model.functions.points import Points, as_objects
from thali.model.relations import IRM
from thali.model.trees import NestedCRP
from thali.pipeline.study import TableSource, load_study

KINSHIP = Path(os.environ.get("THALI_TEST_DATA", "absent"), "tables", "alyawarra_ones.csv")


def best_partitions(model, train, sweeps):
    chain = model.infer(train, Inference(MCMC(sweeps)))
    return chain.collect(chain.advance(chain.init(np.random.default_rng(0)), sweeps)).best_partitions


@pytest.mark.parametrize("blocks", [4, 8, 12])
@pytest.mark.parametrize(("system", "share"), [("regular", 1), ("irregular", 0.5)])
def test_each_a_activates_its_share_of_the_bs(system, share, blocks):
    condition = load_study("causal_blocks").conditions[f"{system}_{blocks}"]
    _, source, sink, link = condition.train.values.T
    across = (source < blocks / 2) & (sink >= blocks / 2)
    assert len(link) == blocks * (blocks - 1)
    assert not link[~across].any()
    assert (np.bincount(source[across], link[across]) == share * blocks / 2).all()


def test_no_trout_is_called_an_animal():
    (condition,) = load_study("taxonomy").conditions.values()
    (target,), kinds = condition.train.targets, condition.truth["kind"]
    labels = np.array(condition.train.columns[target].levels)[condition.train.values[:, target].astype(int)]
    assert set(labels[kinds == kinds[labels == "trout"][0]]) == {"trout", "fish"}


@pytest.mark.slow
def test_a_smooth_kernel_extrapolates_as_people_do_and_a_polynomial_does_not(tmp_path):
    settings = {"grid": {"model.kernel": ["linear+se", "polynomial"]}, "model.length_scale": 3, "model.noise": 0.03}
    effects = thali.run(settings, experiment="extrapolation", executor="local", out=tmp_path).table("effects")
    failed = effects[~effects["holds"]]
    assert set(failed["model.kernel"]) == {"polynomial"}
    assert "underestimates_the_quadratic" in set(failed["effect"])


@pytest.mark.slow
def test_the_taxonomy_is_rebuilt():
    (condition,) = load_study("taxonomy").conditions.values()
    found = best_partitions(NestedCRP(beta=0.3), condition.train, 40)
    for level, name in enumerate(("kingdom", "family", "kind"), 1):
        assert adjusted_rand_score(condition.truth[name], found[f"level {level}"]) > 0.9


@pytest.mark.slow
def test_two_functions_of_the_same_inputs_are_told_apart():
    rng, which = np.random.default_rng(0), np.arange(60) % 2
    x = rng.uniform(0, 10, 60)
    y = np.where(which, np.sin(x), 3 + 0.3 * x) + rng.normal(0, 0.1, 60)
    model = GaussianProcessMixture("linear|se@0.5", noise=0.05, input_sd=None)
    assert adjusted_rand_score(which, best_partitions(model, as_objects(Points(x[:, None], y)), 100)["objects"]) > 0.9


@pytest.mark.slow
@pytest.mark.skipif(not KINSHIP.exists(), reason="THALI_TEST_DATA has no kinship data")
def test_kinship_clusters_lie_within_sections():
    (condition,) = load_study("kinship", data=TableSource(str(KINSHIP))).conditions.values()
    found = best_partitions(IRM(beta=0.1), condition.train, 20)["person"]
    assert homogeneity_score(condition.truth["person"], found) > 0.95
    assert found.max() < 25

"""What irm, ncrp and gp_mixture refuse. Nothing here is compiled."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.structures import Functions, Relations, Trees
from thali.model import MCMC, Inference, LocalMAP, Particle, SettingError
from thali.model.functions import GaussianProcessMixture
from thali.model.relations import IRM
from thali.model.trees import NestedCRP

WORLDS = {"irm": Relations(), "ncrp": Trees(), "gp_mixture": Functions()}


@pytest.mark.parametrize("sampler", [Particle(), LocalMAP()])
@pytest.mark.parametrize("name", WORLDS)
def test_other_samplers_are_refused_by_name(name, sampler):
    with pytest.raises(SettingError, match=f"sampler must be mcmc or gibbs for {name}"):
        WORLDS[name].chain(WORLDS[name].data, sampler)


@pytest.mark.parametrize(("name", "array"), [("irm", "person"), ("ncrp", "level 1"), ("gp_mixture", "objects")])
def test_a_start_is_checked_and_used(name, array):
    world = WORLDS[name]
    with pytest.raises(SettingError, match=f"needs an array '{array}'"):
        world.chain(world.data, MCMC(init={"Z": np.eye(2)}))
    apart = {each: np.arange(size) for each, size in world.chain(world.data).kernel.members().items()}
    kernel = world.chain(world.data, MCMC(init=apart)).kernel
    np.testing.assert_equal(kernel.partitions(kernel.start(np.random.default_rng(0))), apart)


@pytest.mark.parametrize(
    ("model", "key", "value"),
    [
        *((model, "alpha", 0) for model in (IRM, NestedCRP, GaussianProcessMixture)),
        (IRM, "absent_beta", -1),
        (IRM, "alpha_prior", [1]),
        (NestedCRP, "depth", 0),
        (GaussianProcessMixture, "input_sd", 0),
        (GaussianProcessMixture, "kernel_weights", [1, 2]),
        (GaussianProcessMixture, "noise", 0),
    ],
)
def test_bad_parameters_are_named(model, key, value):
    with pytest.raises(SettingError, match=f"model.{key} must"):
        model(**{key: value})


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([0, 0, 1, -1, 2], "the link column of likes"),
        ([1, 0, 2, 0, 1], "argument 2 of gives names an entity outside thing"),
        ([3, 0, 0, 0, 1], "a relation other than"),
    ],
)
def test_bad_cells_are_named(row, message):
    with pytest.raises(SettingError, match=message):
        IRM().infer(replace(WORLDS["irm"].data, values=np.array([row])), Inference())


def test_a_continuous_label_is_named():
    with pytest.raises(SettingError, match="column size is continuous"):
        NestedCRP().infer(replace(WORLDS["ncrp"].data, targets=(2,)), Inference())


@pytest.mark.parametrize(
    ("model", "shape"),
    [(IRM(), (20, 5)), (NestedCRP(), (6, 4)), (NestedCRP(), (6, 2, 3)), (GaussianProcessMixture(), (7, 3))],
)
def test_a_model_takes_what_it_simulates(model, shape):
    objects = model.simulate(shape, np.random.default_rng(0))
    assert objects.values.shape == shape
    assert objects.kind in model.kinds
    assert model.infer(objects, Inference()).steps == 1000

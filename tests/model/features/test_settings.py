"""Bad settings are refused with a message that starts with their config key."""

import numpy as np
import pytest

from thali.model import MCMC, Anneal, Gibbs, Inference, Objects, Particle, SettingError
from thali.model.features import IBP, TransformedIBP

NOT_NUMBERS = [np.nan, np.inf, True, "1", None]
NOT_PRIORS = [[1], [1, 2, 3], [0, 1], [1, -1], [1, np.nan], "12", 2]
BAD = [
    (IBP, "model", "alpha", [0, -1, *NOT_NUMBERS]),
    *((IBP, "model", name, [0, 1, *NOT_NUMBERS]) for name in ("epsilon", "lam", "theta")),
    *((TransformedIBP, "model", f"{name}_prior", NOT_PRIORS) for name in ("alpha", "epsilon", "lam", "theta")),
    (TransformedIBP, "model", "translations", ["none", "diagonal", None]),
    (MCMC, "sampler", "sweeps", [0, 10.5, *NOT_NUMBERS]),
    (MCMC, "sampler", "burn_in", [-1, 0.5, MCMC().sweeps]),
    (Gibbs, "sampler", "thin", [0, 1.5]),
    (Gibbs, "sampler", "split_merge_every", [-1, 0.5]),
    (Particle, "sampler", "particles", [0, 2.5]),
    (Particle, "sampler", "resampling", ["best", None]),
    (Particle, "sampler", "resample_below", [-0.1, 1.1, *NOT_NUMBERS]),
    (Particle, "sampler", "refresh", [-1, 0.5]),
    (Anneal, "anneal", "schedule", ["cosine", None]),
    (Anneal, "anneal", "start", [0.9, *NOT_NUMBERS]),
]


@pytest.mark.parametrize(("make", "group", "key", "values"), BAD, ids=[row[2] for row in BAD])
def test_a_bad_value(make, group, key, values):
    for value in values:
        with pytest.raises(SettingError, match=rf"^{group}\.{key} "):
            make(**{key: value})


@pytest.mark.parametrize(
    "init",
    [
        "random",
        {"Z": np.ones((2, 1))},
        {"Z": np.ones((3, 1)), "Y": np.ones((1, 6))},
        {"Z": np.ones(2), "Y": np.ones((1, 6))},
        {"Z": np.ones((2, 1)), "Y": np.ones((2, 6))},
        {"Z": np.ones((2, 1)), "Y": np.ones((1, 3, 2))},
        {"Z": np.ones((2, 1)), "Y": np.full((1, 6), 0.5)},
    ],
)
def test_a_bad_start(init):
    with pytest.raises(SettingError, match=r"^sampler\.init "):
        IBP().infer(Objects(np.ones((2, 2, 3), np.uint8)), Inference(MCMC(init=init)))


@pytest.mark.parametrize("images", [np.ones((2, 3)), np.ones((0, 2, 2)), *np.full((2, 2, 2, 3), [2, -1, 0.5]).T])
def test_images_that_are_not_binary(images):
    with pytest.raises(SettingError, match="0 or 1"):
        IBP().infer(Objects(images), Inference())


def test_images_too_large_to_tabulate_under_every_shift():
    large = Objects(np.zeros((1, 200, 200), np.uint8))
    TransformedIBP(translations="horizontal").infer(large, Inference())
    with pytest.raises(SettingError, match=r"^model\.translations"):
        TransformedIBP().infer(large, Inference())


def test_only_equal_work_compares_equal():
    hot = Anneal("linear", 5)
    assert Inference(MCMC(100)).canonical() == Inference(MCMC(100, 20), Anneal("none", 5)).canonical()
    assert Inference(MCMC(100, 0), hot).canonical() == Inference(MCMC(100, 0)).canonical()
    assert Inference(Particle(), hot).canonical() == Inference(Particle()).canonical()
    assert Inference(MCMC(100), hot).canonical() != Inference(MCMC(100)).canonical()

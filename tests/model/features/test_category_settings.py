import numpy as np
import pytest

from tests.support.objects import table
from thali.model import MCMC, Column, Inference, Objects, Particle, SettingError
from thali.model.encoding import answer_given_rest, flatten
from thali.model.features import IBP
from thali.model.features.franchise import IBF
from thali.model.features.gaussian import LinearGaussian

IMAGES = np.eye(2)[:, None]
LABELLED = Objects(IMAGES, labels=np.array([0, 1]), categories=("a", "b"))
PARTLY = Objects(IMAGES, labels=np.array([1, -1]), categories=("a", "b"))


def test_label_bits_follow_the_pixels():
    np.testing.assert_equal(flatten(PARTLY, 2), [[1, 0, 0, 0, 1, 1], [0, 1, *[np.nan] * 4]])


def test_draws_that_explain_an_item_have_more_say_in_its_label():
    assert np.exp(answer_given_rest(np.log([[0.09, 0.01], [0.001, 0.009]]), 0)[0]) == pytest.approx(0.091 / 0.11)


@pytest.mark.parametrize(
    ("model", "train", "settings", "message"),
    [
        (IBF(), Objects(IMAGES), MCMC(), "model=ibf needs a category label"),
        (IBF(), PARTLY, MCMC(), "model=ibf needs a category label"),
        (IBF(), Objects(IMAGES / 2), MCMC(), "model=linear_gaussian takes grey levels"),
        (IBF(), LABELLED, Particle(), "sampler must be mcmc or gibbs for model=ibf"),
        (IBF(), LABELLED, MCMC(init="wholes"), "sampler.init must be one of .* for model=ibf"),
        (IBP(), table([[2.5]], (Column("size", "continuous"),)), MCMC(), "column 'size' is continuous"),
        (LinearGaussian(), table([[1, np.nan]]), MCMC(), "missing entries, and column 'c1'"),
        (LinearGaussian(), PARTLY, MCMC(), "a label for every training object"),
        (LinearGaussian(), Objects(255 * IMAGES), MCMC(), "in the units of the data"),
        (LinearGaussian(), table([[2.5]], (Column("y", "continuous"),), (0,)), MCMC(), "binary targets.*'y'"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(model, train, settings, message):
    with pytest.raises(SettingError, match=message):
        model.infer(train, Inference(settings))


@pytest.mark.parametrize("model", [IBF(), LinearGaussian()])
def test_a_model_takes_what_it_simulates(model):
    objects = model.simulate((5, 2, 3), np.random.default_rng(0))
    assert objects.values.shape == (5, 2, 3)
    assert model.infer(objects, Inference()).steps == 1000

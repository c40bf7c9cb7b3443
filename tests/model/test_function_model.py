"""A function over a whole sequence, against the same rule as a learner."""

import inspect

import numpy as np
import pytest

from tests.support.learners import Delta, binary_trials, chances, coin_trials, delta, mixed_trials, predicted, solved
from thali.model import Inference, Model, SettingError, model_of

TRAIN = coin_trials(30, without_feedback=[0, 11])


def test_the_class_has_the_functions_name_and_parameters():
    def rule(cues, outcomes, needed, rate=0.3, *, steps: int = 2, weights=(1, 2), design=None): ...

    cls = model_of(rule)
    assert issubclass(cls, Model) and (cls.__name__, cls.__module__) == ("rule", __name__)
    found = {name: own.default for name, own in inspect.signature(cls).parameters.items()}
    assert found == {"needed": inspect.Parameter.empty, "rate": 0.3, "steps": 2, "weights": (1, 2)}


def test_it_gives_what_the_learner_gives():
    model, learner, test = model_of(delta)(rate=0.6), Delta(rate=0.6), coin_trials(4, seed=1)
    found, expected = solved(model, TRAIN), solved(learner, TRAIN)
    assert found.method == "exact"
    np.testing.assert_allclose(found.forecasts, expected.forecasts)
    np.testing.assert_allclose(found.inner["error"], expected.inner["error"])
    np.testing.assert_allclose(predicted(model, TRAIN, test), predicted(learner, TRAIN, test))


def test_three_levels_a_vector_parameter_and_a_vector_of_inner_values():
    def counting(cues, outcomes, design, prior=(1.0, 1.0, 1.0)):
        occurred = outcomes[:, None] == np.arange(design.n_levels)
        counts = prior + occurred.cumsum(0) - occurred
        return counts / counts.sum(1, keepdims=True), {"counts": counts}

    train = mixed_trials(3)
    train.values[:, 3] = [2, np.nan, 0]
    posterior = solved(model_of(counting)(prior=[1, 2, 1]), train)
    np.testing.assert_allclose(np.exp(posterior.forecasts), [[0.25, 0.5, 0.25], [0.2, 0.4, 0.4], [0.2, 0.4, 0.4]])
    assert posterior.inner["counts[2]"].tolist() == [1, 2, 2]


def test_a_function_that_takes_a_generator_is_random():
    model = model_of(lambda cues, outcomes, rng: np.full(len(cues), rng.random()))()
    assert not model.infer(TRAIN, Inference()).deterministic
    assert chances(model, TRAIN, seed=0)[0, 1] != chances(model, TRAIN, seed=1)[0, 1]
    test = binary_trials([[0, 0, 0, 1], [1, 0, 0, 1]])  # the run that learned is the one that is tested
    np.testing.assert_allclose(predicted(model, TRAIN, test), chances(model, TRAIN)[0, 1])


def known(outcomes):
    return np.nan_to_num(outcomes, nan=0.5)


MISTAKES = {
    "peeks: its forecast on trial 6 ": lambda cues, outcomes: 0.25 + known(outcomes) / 2,
    "peeks: its forecast on trial 1 ": lambda cues, outcomes: np.full(len(cues), known(outcomes).mean()),
    "peeks: its forecast on trial 5 ": lambda cues, outcomes: np.roll(known(outcomes), -1),
    r"for each of the 30 trials, .* not an array of shape \(29,\)": lambda cues, outcomes: np.full(29, 0.5),
    "on trial 3, <lambda> gave the outcomes the probabilities -1, 2": lambda cues, outcomes: np.arange(30),
    "two calls of <lambda> gave different": lambda cues, outcomes: np.random.default_rng().random(30),
    "inner value error of <lambda> needs one entry": lambda cues, outcomes: (np.full(30, 0.5), {"error": 1}),
    r"raised IndexError in <lambda> \(.*, line \d+\)": lambda cues, outcomes: cues[:, 3],
    "first two arguments": lambda cues: None,
    "needs a name by which it can be set": lambda cues, outcomes, *more: None,
    "give that parameter another name": lambda cues, outcomes, infer=1: None,
    "model_of takes a function": Delta,
}


@pytest.mark.parametrize("said", MISTAKES)
def test_a_mistake_is_named_before_any_work(said):
    with pytest.raises(SettingError, match=said):
        model_of(MISTAKES[said])().infer(TRAIN, Inference())

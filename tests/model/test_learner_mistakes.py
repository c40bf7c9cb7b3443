"""What a user is told about a mistake in their own learner."""

import itertools

import numpy as np
import pytest

from tests.support.learners import coin_trials, logistic
from thali.model import Inference, Learner, SettingError

TRAIN = coin_trials(30, without_feedback=[0, 11])
TICKS = itertools.count()


def start(self, design):
    self.weights, self.count = np.zeros(2), 0


def even(self, cues):
    return 0.5


def count(self, cues, outcome):
    self.count += 1


def keeps_a_list(self, design):
    self.count, self.items = 0, []


def changes_type(self, cues, outcome):
    self.weights = 1.0


def changes_cues(self, cues, outcome):
    cues[0] = 1


def seeds_itself(self, design):
    self.count, self.rng = 0, np.random.default_rng(0)


def aliases(self, design):
    self.count = 0
    self.weights = self.same = np.zeros(2)


def adds_to_alias(self, cues, outcome):
    self.same[0] += 1


def sets_late(self, cues, outcome):
    self.count += 1
    if self.count > 20:
        self.late = 1


def writes_beyond(self, cues, outcome):
    self.count += 1
    self.weights[self.count // 10] = 1


def scatters_beyond(self, cues, outcome):
    self.count += 1
    self.weights[np.full(1, self.count // 10)] = 1


def adds_too_few(self, cues, outcome):
    self.count += 1
    self.weights += np.ones(2 if self.count < 20 else 5)


FAST = {"compiled": True}
MISTAKES = {
    "on trial 1, Mine gave the outcomes the probabilities -0.5, 1.5": {"forecast": lambda self, cues: 1.5},
    "on trial 22, Mine gave the outcomes": {"forecast": lambda self, cues: self.count / 18.5, **FAST},
    "probabilities 0.2, 0.2. They must": {"forecast": lambda self, cues: [0.2, 0.2]},
    r"Mine.forecast must return .* not an array of shape \(3,\)": {"forecast": lambda self, cues: cues, **FAST},
    "Mine.forecast must return .* not None": {"forecast": lambda self, cues: None},
    "one probability for each level": {"forecast": lambda self, cues: np.full(2 + self.count // 20, 0.5), **FAST},
    r"raised AttributeError in <lambda> \(.*test_learner_mistakes.py, line \d+\).*wieghts": {
        "forecast": lambda self, cues: self.wieghts
    },
    r"must define update as update\(self, cues, outcome\)": {"update": even},
    "write compiled = True": {"compile": True},
    "inner must be a list of names": {"inner": "count"},
    "no method sets self.eror": {"inner": ["eror"]},
    "compiled has a meaning .* Remove its annotation": {"__annotations__": {"compiled": bool}, **FAST},
    "The cues are shared": {"update": changes_cues},
    "sets self.rng": {"start": seeds_itself},
    "two runs of Mine with one seed": {"forecast": lambda self, cues: 1 / (2 + next(TICKS))},
    "Take random numbers only from self.rng": {
        "forecast": lambda self, cues: np.random.random() if self.count > 20 else 0.5,
        **FAST,
    },
    "no attribute be a view of another": {
        "start": aliases,
        "forecast": lambda self, cues: logistic(self.weights[0]),
        "update": adds_to_alias,
        **FAST,
    },
    "self.items of Mine is a list": {"start": keeps_a_list, **FAST},
    "self.weights of Mine is first array": {"update": changes_type, **FAST},
    r"cannot compile Mine.update \(.*line \d+\): self.late needs a first value in start": {"update": sets_late, **FAST},
    r"cannot compile Mine.forecast \(.*test_learner_mistakes.py, line \d+\): .*numpy.piecewise": {
        "forecast": lambda self, cues: np.piecewise(0.5, [True], [0.5]) + 0,
        **FAST,
    },
    "Mine raised IndexError: an index was beyond the end": {"update": writes_beyond, **FAST},
    "To see the line, remove compiled = True": {"update": scatters_beyond, **FAST},
    "ValueError.*(broadcast|shape)": {"update": adds_too_few, **FAST},
}


@pytest.mark.parametrize("said", MISTAKES)
def test_a_mistake_is_named_in_one_line_before_any_work(said):
    cls = type("Mine", (Learner,), {"start": start, "forecast": even, "update": count} | MISTAKES[said])
    with pytest.raises(SettingError, match=said) as raised:
        cls().infer(TRAIN, Inference())
    assert "\n" not in str(raised.value) and len(str(raised.value)) < 500

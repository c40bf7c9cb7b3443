"""What a likelihood must offer. The last axis of every array runs over settings of the parameters.

`values` holds the response parameters by their names after `response.`. Each is one number, or an array with one number
for each setting. With probability `lapse`, a response is uniform over all that are allowed.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.questions import Questions
from thali.analysis.fitting.space import Values

Parameters = dict[str, Bounds | float]
LAPSE: Parameters = {"lapse": Bounds(0, 0.5)}


@dataclass(frozen=True)
class Likelihood(ABC):
    """Responses lie from `low` to `high`, in steps of `step`. A step of 0 is a continuum."""

    low: float = 0.0
    high: float = 1.0
    step: float = 0.0

    revision: ClassVar[str] = "1"  # a user's class has the hash of its source as well

    @abstractmethod
    def parameters(self, questions: Questions) -> Parameters:
        """Each response parameter's bounds, or its value if it is fitted only when the user asks."""

    @abstractmethod
    def simulate(self, predicted: np.ndarray, se: np.ndarray, values: Values, uniforms: np.ndarray) -> np.ndarray:
        """(responses, settings), from two uniform numbers for each: `uniforms` is (2, responses, settings)."""

    @classmethod
    @abstractmethod
    def objection(cls, questions: Questions) -> str:
        """Why this likelihood can't score answers to these questions. It is empty if it can."""


class OptionLikelihood(Likelihood):
    """A response is the position of an option. What is predicted is the chance of each option."""

    sharpness: ClassVar[str] = "gamma"  # the parameter that multiplies the signals, which the noise ceiling refits
    in_standard_units: ClassVar[bool] = False  # whether single test items' log probabilities are made z-scores

    @abstractmethod
    def chances(self, signals: np.ndarray, offered: np.ndarray, values: Values) -> np.ndarray:
        """(responses, options, settings), from log probabilities of that shape. `offered` is (responses, options)."""

    def log_probability(
        self, signals: np.ndarray, offered: np.ndarray, response: np.ndarray, values: Values
    ) -> np.ndarray:
        """(responses, settings)."""
        return np.log(self.chances(signals, offered, values)[np.arange(len(response)), response.astype(int)])

    def simulate(self, predicted: np.ndarray, se: np.ndarray, values: Values, uniforms: np.ndarray) -> np.ndarray:
        return (uniforms[0][:, None] > predicted.cumsum(1)[:, :-1]).sum(1).astype(float)

    @classmethod
    def objection(cls, questions: Questions) -> str:
        return "" if questions.has_levels else "the responses are to single test items, with no options"


class ScaleLikelihood(Likelihood):
    """A response is a number. What is predicted is its centre, intercept + slope × the model's response."""

    of_means: ClassVar[bool] = False  # whether it scores published means, and not participants' own responses

    @abstractmethod
    def log_probability(self, centre: np.ndarray, response: np.ndarray, se: np.ndarray, values: Values) -> np.ndarray:
        """(responses, settings), as `centre` is. `response` and `se`, which is 0 except for means, are vectors."""

    def parameters(self, questions: Questions) -> Parameters:
        found: Parameters = {
            "gamma": 1.0 if questions.has_levels else luce_exponent(questions),
            "intercept": Bounds(self.low - self.span / 2, self.high),
            "slope": Bounds(0, 2 * self.span),
        }
        if questions.form == "item":
            most_items = int(np.bincount(questions.conditions).max())
            found["slope"] = Bounds(self.span / 10, 2 * self.span * most_items, log=True)
        if questions.form == "value":
            found = {"intercept": 0.0, "slope": 1.0}
        least = float(f"{self.span / (40 if self.step else 200):.2g}")
        return found | {"noise": Bounds(least, float(f"{self.span:.2g}"), log=True)}

    @classmethod
    def objection(cls, questions: Questions) -> str:
        return "the responses are choices among options" if questions.form == "options" else ""

    @classmethod
    def step_for(cls, span: float, whole: bool) -> float:
        """The scale's step. `whole` says whether the responses and the scale's ends are all whole numbers."""
        return 0.0

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def uniform_chance(self) -> float:
        """The probability, or the density, of any one response under a lapse."""
        return 1 / (round(self.span / self.step) + 1) if self.step else 1 / self.span

    def with_lapses(self, attentive: np.ndarray, values: Values, uniforms: np.ndarray) -> np.ndarray:
        """For `simulate`: these responses, with some replaced by guesses."""
        guess = self.low - self.step / 2 + uniforms[0] * (self.span + self.step)
        return np.where(uniforms[1] < values["lapse"], guess, attentive)


def luce_exponent(questions: Questions) -> Bounds:
    """Whole items' log probabilities differ by tens of nats, and those of levels by a few."""
    return Bounds(0.001, 10, log=True) if questions.form in ("item", "options") else Bounds(0.05, 20, log=True)

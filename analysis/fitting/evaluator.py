"""What a fit needs of a model that it evaluates directly. A condition's outputs are laid out as `questions` says."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import numpy as np

from thali.analysis.fitting.space import Values

Setting = Mapping[str, float]
# Takes some numbers that say what is being computed, and a function that computes it. A fit is the same every time,
# so one that was paused can go on by recalling these results in turn.
Remember = Callable[[np.ndarray, Callable[[], np.ndarray]], np.ndarray]


def compute(about: np.ndarray, function: Callable[[], np.ndarray]) -> np.ndarray:
    """A `Remember` that keeps nothing."""
    return function()


class ResampledRuns(Protocol):
    """What a fit uses of `thali.model.Learners`, which analysis may not import."""

    def present(self, trials: range) -> np.ndarray: ...

    def select(self, ancestors: np.ndarray) -> None: ...

    def inner(self) -> Values: ...


class Evaluator(Protocol):
    """Outputs are NaN at a setting where the model is undefined."""

    def outputs(self, conditions: Sequence[str], values: Values, until: Mapping[str, int] | None = None) -> np.ndarray:
        """Of a deterministic model: (outputs, settings). With no values, there is one setting.

        `until` says how many of each condition's trials will be read. The forecasts of later ones may be anything.
        """

    def inner(self, condition: str, values: Values, until: int) -> Values:
        """Of a deterministic model: its named values on so many trials, as (trials, settings)."""

    def runs(self, condition: str, setting: Setting, seeds: Sequence[int]) -> np.ndarray:
        """Of a stochastic learner: (outputs, runs). A seed always gives the same run."""

    def learners(self, condition: str, setting: Setting, count: int, rng: np.random.Generator) -> ResampledRuns | None:
        """Runs that can be resampled, if the model has them."""

    def most_runs(self, setting: Setting) -> int:
        """How many runs one setting may cost."""

"""Which likelihood scores a study's responses, and which responses it allows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.errors import Unfittable
from thali.analysis.fitting.likelihoods.base import OptionLikelihood, Parameters, ScaleLikelihood
from thali.analysis.fitting.likelihoods.table import likelihood_named, target_of
from thali.analysis.fitting.questions import Questions
from thali.analysis.inputs import FALLING, RISING, SURPRISAL


@dataclass(frozen=True)
class Scale:
    """A likelihood's name, and the responses that it allows. Plans store these fields, and fits' keys hash them."""

    likelihood: str
    low: float = 0.0
    high: float = 1.0
    step: float = 0.0

    @property
    def distribution(self) -> Any:
        """The `Likelihood` itself: an `OptionLikelihood` if the scale is `categorical`, else a `ScaleLikelihood`."""
        return likelihood_named(self.likelihood)(self.low, self.high, self.step)

    @property
    def name(self) -> str:
        return target_of(self.likelihood)

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def categorical(self) -> bool:
        return issubclass(likelihood_named(self.likelihood), OptionLikelihood)

    @property
    def of_means(self) -> bool:
        return _scores_means(self.likelihood)

    def parameters(self, questions: Questions, link: str = RISING) -> Parameters:
        """By their config keys."""
        found = dict(self.distribution.parameters(questions))
        if link != RISING and questions.form == "value":
            raise Unfittable(f"response.link={link} applies to probabilities, and here the model predicts a value")
        if link == FALLING and not self.categorical:
            found["intercept"] = Bounds(self.low, self.high + self.span / 2)
        if link == SURPRISAL and not self.categorical:
            found.pop("gamma", None)  # the slope does its work
            by_item = {"intercept": Bounds(self.low, self.high), "slope": Bounds(0, self.span)}
            found |= (
                by_item if questions.form == "item" else {"slope": Bounds(self.span / 100, 2 * self.span, log=True)}
            )
        return {f"response.{name}": value for name, value in found.items()}


def choose_scale(
    questions: Questions,
    given: np.ndarray,
    stimuli: np.ndarray,
    means: bool,
    name: str | None,
    ends: list[float] | None,
) -> Scale:
    """Fills in what the user left open. In a recovery with no human data the responses are all NaN."""
    known = ~np.isnan(given)
    given, options = given[known], questions.offered.sum(1)[stimuli[known]]
    if not (name or len(given)):
        raise Unfittable("no participant's responses show what kind they are, so set fit.likelihood")
    name = name or _usual_likelihood(questions, means, given, options)
    kind = likelihood_named(name)
    of_data = "the human data are means" if means else "the data are participants' own responses"
    if reason := of_data if means != _scores_means(name) else kind.objection(questions):
        raise Unfittable(f"fit.likelihood={target_of(name)} does not suit this study: {reason}")
    if not issubclass(kind, ScaleLikelihood):
        levels = options if questions.form in ("trial", "options") else 2
        allowed = (given % 1 == 0) & (given >= 0) & (given < levels)
        _require_all(allowed, given, f"an option's position, for {target_of(name)}")
        return Scale(name)
    if not ends and len(set(given)) < 2:
        raise Unfittable("the responses don't show the ends of the scale, so set fit.scale, such as [0,6]")
    low, high = map(float, ends or (given.min(), given.max()))
    _require_all((given >= low) & (given <= high), given, f"within fit.scale, {low:g} to {high:g}")
    whole = (given % 1 == 0).all() and low.is_integer() and high.is_integer() and (len(given) > 0 or high - low > 1)
    return Scale(name, low, high, kind.step_for(high - low, bool(whole)))


def _scores_means(name: str) -> bool:
    kind = likelihood_named(name)
    return issubclass(kind, ScaleLikelihood) and kind.of_means


def _usual_likelihood(questions: Questions, means: bool, given: np.ndarray, options: np.ndarray) -> str:
    whole = (given % 1 == 0).all()
    if means or questions.form == "value":
        return "means" if means else "continuous"
    if questions.form == "options" or (
        questions.form == "trial" and whole and ((given >= 0) & (given < options)).all()
    ):
        return "choice"
    if np.isin(given, (0, 1)).all():
        return "yes_no"
    return "rating" if whole or questions.form == "trial" else "continuous"


def _require_all(allowed: np.ndarray, given: np.ndarray, wanted: str) -> None:
    if not allowed.all():
        raise Unfittable(
            f"a response must be {wanted}, and {(~allowed).sum():,} of them are not, such as {given[~allowed][0]:g}"
        )

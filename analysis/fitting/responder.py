"""A response rule, applied to one person's questions. The last axis of every array runs over settings."""

from collections.abc import Callable
from typing import Any

import numpy as np

from thali.analysis.fitting.person import Person
from thali.analysis.fitting.scale import Scale
from thali.analysis.fitting.search import Candidate
from thali.analysis.fitting.signals import in_standard_units, signals_of
from thali.analysis.fitting.space import Values
from thali.analysis.inputs import FALLING, RISING, SURPRISAL
from thali.analysis.response import Luce
from thali.core.study import RESPONSE

ALL = slice(None)


class Responder:
    """`rule` is what the method of that name gives. On trials, `chosen` says of which responses the signals are."""

    def __init__(self, candidate: Candidate, scale: Scale, person: Person) -> None:
        self.candidate, self.scale, self.questions, self.rows = candidate, scale, person.questions, person.rows
        self._offered = self.questions.offered[self.rows.stimulus]
        if self.questions.form == "label":
            self._offered = np.ones((len(self._offered), 2), bool)
        self.likelihood, self._categorical = scale.distribution, scale.categorical
        self._by_occasion = _copies_by_occasion(candidate, self.rows.occasion)

    def rule(self, values: Values) -> Values:
        """The response parameters, fitted and fixed, by their names after `response.`."""
        given = {key: np.array(value, float) for key, value in self.candidate.fixed.items()}
        given |= {key: values[key] for key in self.candidate.response}
        return {key.removeprefix(RESPONSE): value for key, value in given.items()}

    def signals(self, outputs: np.ndarray) -> np.ndarray:
        return signals_of(outputs, self.questions, self.scale, self.candidate.background)

    def predict(self, signals: np.ndarray, rule: Values, chosen: slice = ALL) -> np.ndarray:
        """Each option's chance, (responses, options, settings), or else the centre, (responses, settings)."""
        return self._in_each_occasion(lambda own: self._predict(signals, own, chosen), rule, chosen)

    def log_probabilities(self, signals: np.ndarray, rule: Values, chosen: slice = ALL) -> np.ndarray:
        """(responses, settings). They are NaN where the model is undefined."""
        with np.errstate(all="ignore"):
            return self._in_each_occasion(lambda own: self._log_probabilities(signals, own, chosen), rule, chosen)

    def simulate(self, predicted: np.ndarray, rule: Values, rng: np.random.Generator) -> np.ndarray:
        """(responses, settings). The points of a curve share their noise, as they share their weight.

        Over several settings the random numbers are spread evenly, so that the replicas' mean has little error.
        """
        count = predicted.shape[-1]
        shape = (2, self.rows.curve.max() + 1, count)
        evenly = np.broadcast_to((np.arange(count) + 0.5) / count, shape)
        uniforms = rng.permuted(evenly, axis=2) if count > 1 else rng.random(shape)
        uniforms = uniforms[:, self.rows.curve]
        return self._in_each_occasion(
            lambda own: self.likelihood.simulate(predicted, self.rows.se, own, uniforms), rule
        )

    def _in_each_occasion(
        self, compute: Callable[[Values], np.ndarray], rule: Values, chosen: slice = ALL
    ) -> np.ndarray:
        """Each response's result, under the copies of the response parameters that hold for it."""
        if not self._by_occasion:
            return compute(rule)
        found = None
        for names, rows in self._by_occasion:
            own = compute({**rule, **{name: rule[copy] for name, copy in names.items()}})
            found = own if found is None else np.where(rows[chosen], own.T, found.T).T
        assert found is not None
        return found

    def _predict(self, signals: np.ndarray, rule: Values, chosen: slice) -> np.ndarray:
        if self._categorical:
            return self.likelihood.chances(self._evidence(signals), self._offered[chosen], rule)
        link = self.candidate.link
        strength = self._surprisal(signals, chosen) if link == SURPRISAL else self._strength(signals, rule)
        return rule["intercept"] + (-rule["slope"] if link == FALLING else rule["slope"]) * self._by_row(strength)

    def _log_probabilities(self, signals: np.ndarray, rule: Values, chosen: slice) -> np.ndarray:
        response = self.rows.response[chosen]
        if self._categorical:
            return self.likelihood.log_probability(self._evidence(signals), self._offered[chosen], response, rule)
        centre = self._predict(signals, rule, chosen)
        return self.likelihood.log_probability(centre, response, self.rows.se[chosen], rule)

    def _by_row(self, by_stimulus: np.ndarray) -> np.ndarray:
        return by_stimulus if self.questions.form == "trial" else by_stimulus[self.rows.stimulus]

    def _evidence(self, signals: np.ndarray) -> np.ndarray:
        """Under either of the other links, the less probable option is the one that is favoured."""
        return self._by_row(signals if self.candidate.link == RISING else -np.maximum(signals, -1e100))

    def _surprisal(self, signals: np.ndarray, chosen: slice) -> np.ndarray:
        """(stimuli, settings): of a trial's outcome or an item's answer in nats, and of a whole item as a z-score."""
        if self.questions.form == "item":
            return -in_standard_units(signals[:, 0])
        answer = self.rows.answer[chosen] if self.questions.form == "trial" else np.ones(len(signals))
        own = signals[np.arange(len(signals)), np.nan_to_num(answer).astype(int)]
        return np.where(np.isnan(answer)[:, None], np.nan, np.logaddexp.reduce(signals, axis=1) - own)

    def _strength(self, signals: np.ndarray, rule: Values) -> np.ndarray:
        """(stimuli, settings): what `thali run` reports as `predicted`."""
        form, denominator = self.questions.form, self.candidate.denominator
        if form == "value":
            return signals[:, 0]
        flags: Any = (denominator != "none" or form == "trial", denominator == "best" and form == "item", False)
        luce = Luce(*(np.broadcast_to(setting, signals.shape[-1]) for setting in (rule["gamma"], *flags)))
        if form != "item":
            return luce.respond(signals.T)[:, 1].T
        firsts = np.flatnonzero(np.diff(self.questions.conditions)) + 1
        return np.hstack([luce.respond(logs) for logs in np.split(signals[:, 0].T, firsts, axis=1)]).T


def _copies_by_occasion(candidate: Candidate, occasions: np.ndarray) -> list[tuple[dict[str, str], np.ndarray]]:
    """Each different choice among the response parameters' copies, with the responses for which it holds."""
    found: dict[tuple[tuple[str, str], ...], list[int]] = {}
    for occasion in np.unique(occasions).tolist() if candidate.copies else ():
        pairs = (pair for pair in candidate.copies_in(occasion).items() if pair[1] in candidate.response)
        names = tuple((name.removeprefix(RESPONSE), copy.removeprefix(RESPONSE)) for name, copy in pairs)
        found.setdefault(names, []).append(occasion)
    return [(dict(names), np.isin(occasions, own)) for names, own in found.items() if names]

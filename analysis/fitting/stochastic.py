"""The likelihood of one person's responses, where they are one run of a stochastic learner in each session.

It is Π_sessions E_runs Π_responses P(response | run), and is estimated without bias. Trials are followed as `guided`
describes, and test items need only independent runs. Published means are of a group, whose centre is the mean of the
runs' responses, as in `thali run`.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from thali.analysis.fitting.evaluator import Evaluator, Setting
from thali.analysis.fitting.guided import LONGEST_BLOCK, follow
from thali.analysis.fitting.person import Person
from thali.analysis.fitting.responder import Responder
from thali.analysis.fitting.scale import Scale
from thali.analysis.fitting.search import Candidate
from thali.analysis.fitting.space import Values

LEAST_GUIDING_LAPSE = 0.002  # so that no run is lost which another lapse rate would allow
SEEDS_APART = 2**20


class Runs(NamedTuple):
    signals: np.ndarray  # (stimuli, options, runs)
    log_weights: np.ndarray  # (sessions, runs)

    @classmethod
    def pooled(cls, parts: list["Runs"]) -> "Runs":
        signals, log_weights = (np.concatenate(arrays, -1) for arrays in zip(*parts, strict=True))
        return cls(signals, log_weights - np.log(len(parts)))


class LearnerLikelihood:
    """Settings are in the unit cube. `share` is of the most runs that a setting may cost."""

    def __init__(self, candidate: Candidate, scale: Scale, person: Person, evaluator: Evaluator) -> None:
        self.candidate, self.scale, self.whole, self.evaluator = candidate, scale, person, evaluator
        self.space, self.person = candidate.space, person.counted
        self.on_trials, self.of_means = person.questions.form == "trial", scale.of_means
        self._responder, rows = Responder(candidate, scale, self.person), self.person.rows
        # Each target's weight on each response: all of them, and then all but each fold.
        self._masks = np.vstack([rows.weight, rows.weight * (rows.fold != np.arange(self.person.folds)[:, None])])
        places = (rows.session, np.arange(len(rows.session)))
        self._sums = [csr_array((mask, places)) for mask in self._masks]
        for sums in self._sums:
            sums.eliminate_zeros()
        whole = self._sums[0].sum(1)
        self._splits_a_session = [bool(((own := sums.sum(1)) * (whole - own) > 1e-9).any()) for sums in self._sums]

    def log_likelihoods(self, unit: np.ndarray, share: float, seed: int, targets: int | None = None) -> np.ndarray:
        """(settings, targets), for settings that differ only in their response parameters."""
        guide, found = np.median(unit, 0), []
        runs = self.runs(guide, share, seed)
        logs = self._logs(runs, unit)
        for target in range(targets or len(self._masks)):
            if self.on_trials and self._splits_a_session[target]:  # held-out responses must not guide the runs
                own = self.runs(guide, share, seed, target)
                found.append(self._by_session(own, self._logs(own, unit), target).sum(0))
            else:
                found.append(self._by_session(runs, logs, target).sum(0))
        return np.transpose(found)

    def by_session(self, runs: Runs, unit: np.ndarray) -> np.ndarray:
        """(sessions, settings): the log likelihood of all responses under these runs."""
        return self._by_session(runs, self._logs(runs, unit), 0)

    def runs(self, guide: np.ndarray, share: float, seed: int, target: int = 0) -> Runs:
        setting, rule = self.split(guide)
        count, sessions = self.count(setting, share), self._sums[0].shape[0]
        if not self.on_trials:
            signals = self.independent(self._responder, setting, count, seed)
            return Runs(signals, np.full((sessions, count), -np.log(count)))
        for key in (key for key in self.candidate.response if self.candidate.original(key) == "response.lapse"):
            name = key.removeprefix("response.")
            rule = {**rule, name: np.maximum(rule[name], LEAST_GUIDING_LAPSE)}
        rng, parts = np.random.default_rng([seed, target]), []
        for condition, rows, trials in sessions_of(self.person):
            weigh = partial(weigh_runs, self._responder, rule, self._masks[target] > 0, rows.start)
            if learners := self.evaluator.learners(condition, setting, count, rng):
                parts.append(follow(learners, count, trials, weigh, rng))
            else:
                parts.append((self.whole_runs(condition, setting, count, trials, rng), np.full(count, -np.log(count))))
        return Runs(np.concatenate([paths for paths, _ in parts]), np.array([weights for _, weights in parts]))

    def predictions(self, unit: np.ndarray, count: int, seed: int) -> tuple[Responder, np.ndarray, Values]:
        """As `Surface.predictions`, from so many runs at one setting, which know nothing of the responses."""
        responder, (setting, rule) = Responder(self.candidate, self.scale, self.whole), self.split(unit)
        if self.on_trials:
            rng = np.random.default_rng(seed)
            signals = np.concatenate(
                [self._free_runs(own[0], setting, count, own[2], rng) for own in sessions_of(self.whole)]
            )
        else:
            signals = self.independent(responder, setting, self.count(setting, 1) if self.of_means else count, seed)
        with np.errstate(all="ignore"):
            predicted = responder.predict(signals, rule)
        return responder, np.repeat(predicted.mean(1, keepdims=True), count, 1) if self.of_means else predicted, rule

    def split(self, unit: np.ndarray) -> tuple[Setting, Values]:
        values = self.space.values(unit[None])
        return {name: float(values[name][0]) for name in self.candidate.simulated}, self._responder.rule(values)

    def count(self, setting: Setting, share: float) -> int:
        """The number of runs that means average is part of their likelihood, so it never changes."""
        return max(1, round(self.evaluator.most_runs(setting) * (1 if self.of_means else share)))

    def independent(self, responder: Responder, setting: Setting, count: int, seed: int) -> np.ndarray:
        seeds = range(seed * SEEDS_APART, seed * SEEDS_APART + count)
        outputs = [self.evaluator.runs(condition, setting, seeds) for condition in responder.questions.starts]
        with np.errstate(all="ignore"):
            return responder.signals(np.vstack(outputs))

    def whole_runs(
        self, condition: str, setting: Setting, count: int, trials: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        outputs = self.evaluator.runs(condition, setting, rng.integers(2**62, size=count).tolist())
        return outputs.reshape(self.person.questions.places.shape[1], -1, count)[:, trials].swapaxes(0, 1)

    def _free_runs(
        self, condition: str, setting: Setting, count: int, trials: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        if not (learners := self.evaluator.learners(condition, setting, count, rng)):
            return self.whole_runs(condition, setting, count, trials, rng)
        steps = range(trials[-1] + 1)
        blocks = [learners.present(steps[at : at + LONGEST_BLOCK]) for at in steps[::LONGEST_BLOCK]]
        return np.hstack(blocks)[:, trials].transpose(1, 2, 0)

    def _logs(self, runs: Runs, unit: np.ndarray) -> np.ndarray:
        """(responses, settings × runs); for means, (responses, settings)."""
        count, responder = runs.signals.shape[-1], self._responder
        rule = responder.rule(self.space.values(unit))
        for_each_run = {name: np.repeat(value, count) if value.ndim else value for name, value in rule.items()}
        signals = np.tile(runs.signals, len(unit))
        if not self.of_means:
            return responder.log_probabilities(signals, for_each_run)
        centres = responder.predict(signals, for_each_run).reshape(-1, len(unit), count).mean(2)
        return responder.likelihood.log_probability(centres, responder.rows.response, responder.rows.se, rule)

    def _by_session(self, runs: Runs, logs: np.ndarray, target: int) -> np.ndarray:
        sums = np.fmax(self._sums[target] @ logs, -np.inf)
        if not self.of_means:
            by_run = sums.reshape(len(sums), -1, runs.signals.shape[-1]) + runs.log_weights[:, None]
            sums = np.logaddexp.reduce(by_run, axis=2)
        return np.where(np.diff(self._sums[target].indptr)[:, None], sums, 0.0)


def weigh_runs(
    responder: Responder, rule: Values, counted: np.ndarray, first: int, forecasts: np.ndarray, own: slice
) -> np.ndarray:
    """Their log weights, from some responses of the session that begins at row `first`."""
    chosen = slice(first + own.start, first + own.stop)
    return responder.log_probabilities(forecasts, rule, chosen)[counted[chosen]].sum(0)


def sessions_of(person: Person) -> list[tuple[str, slice, np.ndarray]]:
    """Of trials: each session's condition, its responses, and the trial of each."""
    questions, names = person.questions, list(person.questions.starts)
    ends = [*(np.flatnonzero(np.diff(person.rows.session)) + 1).tolist(), len(person.rows.session)]
    found = []
    for first, end in zip([0, *ends], ends, strict=False):
        name = names[questions.conditions[first]]
        found.append((name, slice(first, end), questions.places[first:end, 0] - questions.starts[name]))
    return found

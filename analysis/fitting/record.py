"""A fitted model's view of each of a person's trials: its prediction, the response's probability, and inner values.

All are taken over draws from the person's posterior. A stochastic learner's runs are weighted by the person's earlier
responses in that session, and not by the one that is predicted, so each factor of the likelihood belongs to one trial.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from thali.analysis.fitting.evaluator import Evaluator, ResampledRuns
from thali.analysis.fitting.guided import follow
from thali.analysis.fitting.person import Person
from thali.analysis.fitting.questions import ABSENT
from thali.analysis.fitting.responder import Responder
from thali.analysis.fitting.space import Values
from thali.analysis.fitting.stochastic import LearnerLikelihood, sessions_of, weigh_runs
from thali.analysis.fitting.stochastic_fit import EXPLORING_SHARE, Lattice
from thali.analysis.fitting.surface import Surface

START, INNER = "record.", "record.inner."  # of the names of its stored vectors
POINTWISE = f"{START}pointwise"
STEPS_A_NAT = 1024  # stored log likelihoods are rounded, which makes them a third of the size
DRAWS = 200  # over which predictions are averaged
INNER_DRAWS = 64


class Record(NamedTuple):
    predicted: np.ndarray  # (trials, options) of chances, or (trials, 1) of centres
    log_probability: np.ndarray  # (trials,), and NaN where there was no response
    inner: Mapping[str, np.ndarray]
    pointwise: np.ndarray  # (draws, responses), in which a curve is one response

    def to_vectors(self) -> dict[str, np.ndarray]:
        own = {START + name: getattr(self, name).ravel() for name in ("predicted", "log_probability", "pointwise")}
        return own | {INNER + name: values for name, values in self.inner.items()}

    @classmethod
    def from_vectors(cls, vectors: Mapping[str, np.ndarray]) -> "Record | None":
        """`pointwise` is left flat, and is empty if it was not read."""
        if (logs := vectors.get(f"{START}log_probability")) is None:
            return None
        inner = {name.removeprefix(INNER): values for name, values in vectors.items() if name.startswith(INNER)}
        predicted = vectors[f"{START}predicted"].reshape(len(logs), -1)
        return cls(predicted, logs, inner, vectors.get(POINTWISE, np.empty(0)))


def every_trial(person: Person) -> Person:
    """Without padding, and with the trials that got no response. Those weigh 0, and else copy the row before them."""
    if person.questions.form != "trial":
        return person.counted
    whole, person = person, person.counted
    padded = {name for name, rows, _ in sessions_of(whole) if not whole.rows.weight[rows].all()}
    questions, spans = person.questions, person.questions.spans
    nearest, shifts = [], []
    for name, own, trials in sessions_of(person):
        length = (spans[name].stop - spans[name].start) // questions.offered[own.start].sum()
        every = np.arange(trials[-1] + 1 if name in padded else length)
        before = (trials.searchsorted(every, "right") - 1).clip(0)
        nearest.append(own.start + before)
        shifts.append(every - trials[before])
    like, shift = np.concatenate(nearest), np.concatenate(shifts)
    rows, added = person.rows.take(like), shift != 0
    rows = rows._replace(
        stimulus=np.arange(len(like)),
        weight=np.where(added, 0, rows.weight),
        answer=np.where(added, np.nan, rows.answer),
    )
    places = np.where(questions.offered[like], questions.places[like] + shift[:, None], ABSENT)
    questions = replace(questions, places=places, conditions=questions.conditions[like])
    return replace(person, questions=questions, rows=rows, stimuli=person.stimuli[like])


def _summed(person: Person, predicted: np.ndarray, logs: np.ndarray, inner: Values, kept: int) -> Record:
    """From arrays whose last axis runs over the draws."""
    rows, answered = person.rows, person.rows.weight > 0
    curves = np.unique(rows.curve[answered], return_inverse=True)[1]
    pointwise = np.zeros((curves.max() + 1, min(kept, logs.shape[1])))
    np.add.at(pointwise, curves, (rows.weight[answered, None] * logs[answered])[:, :kept])
    predicted, logs = predicted[..., :DRAWS], np.fmax(logs[:, :DRAWS], -np.inf)
    return Record(
        _mean(predicted).reshape(len(logs), -1),
        np.where(answered, logsumexp(logs, axis=1) - np.log(logs.shape[1]), np.nan),
        {name: _mean(values) for name, values in inner.items()},
        np.round(pointwise.T * STEPS_A_NAT) / STEPS_A_NAT,
    )


def _mean(values: np.ndarray) -> np.ndarray:
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(known, values, 0).sum(-1) / known.sum(-1)


def record_surface(surface: Surface, model: Evaluator | None, z: np.ndarray, kept: int) -> Record:
    """`kept` is how many draws' log likelihoods are to be stored. An emulator, which is no `model`, has no insides."""
    person, space = surface.whole, surface.space
    unit = space.unit(z[: max(kept, DRAWS)])
    responder, signals, rule = surface.signals_at(unit)
    with np.errstate(all="ignore"):
        predicted, logs = responder.predict(signals, rule), responder.log_probabilities(signals, rule)
    inner: dict[str, np.ndarray] = {}
    if model and person.questions.form == "trial":
        values = space.values(unit[: INNER_DRAWS if space.model_dimensions else 1, : space.model_dimensions])
        for condition, rows, trials in sessions_of(person):
            for name, own in model.inner(condition, values, trials[-1] + 1).items():
                inner.setdefault(name, np.full((len(logs), own.shape[1]), np.nan))[rows] = own[trials]
    return _summed(person, predicted, logs, inner, kept)


class _Seen(NamedTuple):
    """Some responses in turn, between which the runs were not resampled. The last axis runs over the runs."""

    rows: slice
    signals: np.ndarray
    inner: Values


def record_learner(
    learner: LearnerLikelihood, lattice: Lattice, z: np.ndarray, kept: int, rng: np.random.Generator
) -> Record:
    """Its draws are dearer, so it keeps half as many."""
    person, kept = learner.whole, (kept + 1) // 2
    responder, found = Responder(learner.candidate, learner.scale, person), []
    for unit, seed in (lattice.place(own[None], rng) for own in z[: max(kept, INNER_DRAWS)]):
        setting, rule = learner.split(unit[0])
        count = learner.count(setting, EXPLORING_SHARE)
        with np.errstate(all="ignore"):
            if learner.on_trials:
                parts = list(_followed(learner, responder, setting, rule, count, rng))
                found.append(_filtered(responder, parts, rule))
            else:
                found.append(_independent(responder, learner.independent(responder, setting, count, seed), rule))
    predicted, logs, inners = zip(*found, strict=True)
    blank, names = np.full(len(logs[0]), np.nan), dict.fromkeys(name for own in inners for name in own)
    inner = {name: np.stack([own.get(name, blank) for own in inners], -1) for name in names}
    return _summed(person, np.stack(predicted, -1), np.stack(logs, -1), inner, kept)


@dataclass
class _Watched:
    """Runs that keep what they forecast, in stretches that end where they were resampled."""

    runs: ResampledRuns
    stretches: list[list[tuple[np.ndarray, Values]]] = field(default_factory=lambda: [[]])

    def present(self, trials: range) -> np.ndarray:
        forecasts = self.runs.present(trials)
        self.stretches[-1].append((np.array(forecasts), {name: np.array(own) for name, own in self.inner().items()}))
        return forecasts

    def select(self, ancestors: np.ndarray) -> None:
        self.runs.select(ancestors)
        self.stretches.append([])

    def inner(self) -> Values:
        return self.runs.inner()


def _followed(
    learner: LearnerLikelihood,
    responder: Responder,
    setting: Mapping[str, float],
    rule: Values,
    count: int,
    rng: np.random.Generator,
) -> Iterator[_Seen]:
    for condition, rows, trials in sessions_of(learner.whole):
        if not (runs := learner.evaluator.learners(condition, setting, count, rng)):
            yield _Seen(rows, learner.whole_runs(condition, setting, count, trials, rng), {})
            continue
        weigh = partial(weigh_runs, responder, rule, responder.rows.weight > 0, rows.start)
        follow(watched := _Watched(runs), count, trials, weigh, rng)
        first = rows.start
        for stretch in filter(None, watched.stretches):
            signals = np.hstack([forecasts for forecasts, _ in stretch]).transpose(1, 2, 0)
            names = set.intersection(*(set(own) for _, own in stretch))
            inner = {name: np.hstack([own[name] for _, own in stretch]).T for name in stretch[0][1] if name in names}
            yield _Seen(slice(first, first := first + len(signals)), signals, inner)


def _earlier_weights(logs: np.ndarray) -> np.ndarray:
    """(responses, runs): by the responses before each."""
    return softmax(np.vstack([np.zeros(logs.shape[1]), logs[:-1].cumsum(0)]), axis=1)


def _averaged(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    counts = np.expand_dims(weights != 0, tuple(range(1, values.ndim - 1)))  # a run that has died may hold NaN
    return np.einsum("t...r,tr->t...", np.where(counts, values, 0), weights)


def _filtered(responder: Responder, parts: Sequence[_Seen], rule: Values) -> tuple[np.ndarray, np.ndarray, Values]:
    """The trials after a response that no run could give are NaN."""
    size = len(responder.rows.row)
    signals = np.full((size, *parts[0].signals.shape[1:]), np.nan)
    for part in parts:
        signals[part.rows] = part.signals
    answered = responder.rows.weight[:, None] > 0
    logs = np.where(answered, np.fmax(responder.log_probabilities(signals, rule), -np.inf), 0)
    weights, inner = np.full(logs.shape, np.nan), dict[str, np.ndarray]()
    for part in parts:
        weights[part.rows] = _earlier_weights(logs[part.rows])
        for name, values in part.inner.items():
            inner.setdefault(name, np.full(size, np.nan))[part.rows] = (values * weights[part.rows]).sum(1)
    return _averaged(responder.predict(signals, rule), weights), logsumexp(logs, axis=1, b=weights), inner


def _independent(responder: Responder, signals: np.ndarray, rule: Values) -> tuple[np.ndarray, np.ndarray, Values]:
    rows, predicted = responder.rows, responder.predict(signals, rule)
    if responder.scale.of_means:
        centre = predicted.mean(1, keepdims=True)
        return centre[:, 0], responder.likelihood.log_probability(centre, rows.response, rows.se, rule)[:, 0], {}
    logs = np.fmax(responder.log_probabilities(signals, rule), -np.inf) * rows.weight[:, None]
    weights = np.empty(logs.shape)
    for session in np.unique(rows.session):
        weights[rows.session == session] = _earlier_weights(logs[rows.session == session])
    return _averaged(predicted, weights), logsumexp(logs, axis=1, b=weights) / rows.weight, {}

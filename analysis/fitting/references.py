"""What a model's held-out log likelihood is set beside: chance, baselines and a prediction from other people.

The baselines know a person's own responses and nothing of the stimuli. `usual` knows what they tend to give. On trials,
`last` leans toward their previous response, and `recent` toward an average in which earlier ones fade, so that a model
gets no credit for following responses that merely drift. All are fitted and scored as the models are.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.errors import Unfittable
from thali.analysis.fitting.fitted import Fit
from thali.analysis.fitting.likelihoods.base import Parameters
from thali.analysis.fitting.methods import posterior
from thali.analysis.fitting.person import Person
from thali.analysis.fitting.pooling import pooled_scores
from thali.analysis.fitting.questions import ABSENT, Form, Questions
from thali.analysis.fitting.responses import Responses, Rows
from thali.analysis.fitting.scale import Scale
from thali.analysis.fitting.search import Candidate, Search
from thali.analysis.fitting.space import Values
from thali.analysis.fitting.surface import Surface
from thali.analysis.stats.montecarlo import log_mean_exp

BASELINES = ("baseline_usual", "baseline_last", "baseline_recent")
LEAST_SHARED = 0.5  # of the responses must be to stimuli that someone else also saw
RETENTIONS = np.array([0, 0.2, 0.4, 0.55, 0.7, 0.8, 0.88, 0.94, 0.98])  # the weight that a response keeps, a trial on
LEANINGS = (np.arange(40) + 0.5) / 40
DRAWS = 100


def score_references(search: Search, responses: Responses, people: Sequence[Person]) -> pd.DataFrame:
    """A row for each person. `baseline` is whichever of the baselines does best over them all."""
    rows, scale = [], responses.scale
    for person in (own.counted for own in people):
        if scale.categorical:
            chance, baselines = -np.log(_offered(person).sum(1)), _choice_baselines(person)
        else:
            chance, baselines = np.log(scale.distribution.uniform_chance), _rating_baselines(scale, person, search)
        weights = person.rows.weight
        rows.append({"n_held_out": round(weights.sum()), "chance": (weights * chance).sum(), **baselines})
    table = pd.DataFrame(rows)
    strongest = table.filter(BASELINES).sum().idxmax()
    return table.assign(baseline=table[strongest], noise_ceiling=_ceiling(search, responses, people))


def _offered(person: Person) -> np.ndarray:
    offered = person.questions.offered[person.rows.stimulus]
    return offered if offered.shape[1] > 1 else np.ones((len(offered), 2), bool)


def _recent(rows: Rows, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fading means of each session's earlier values (responses, columns, retentions); and which responses have any."""
    means, known = np.zeros((*values.shape, len(RETENTIONS))), np.zeros(len(values), bool)
    for own in np.split(np.arange(len(values)), np.flatnonzero(np.diff(rows.session)) + 1):
        known[own[1:]] = True
        for place, retention in enumerate(RETENTIONS if len(own) > 1 else ()):
            sums = lfilter([1], [1, -retention], np.column_stack([np.ones(len(own)), values[own]])[:-1], axis=0)
            means[own[1:], :, place] = sums[:, 1:] / sums[:, :1]
    return means, known


def _choice_baselines(person: Person) -> dict[str, float]:
    """Rates follow Laplace's rule. How far a person leans, and how fast they forget, are summed over a grid."""
    rows, offered = person.rows, _offered(person)
    given, folds = np.eye(offered.shape[1])[rows.response.astype(int)], rows.fold.clip(0)

    def chances(counts: np.ndarray) -> np.ndarray:
        return ((counts + 1) * given).sum(1) / ((counts + 1) * offered).sum(1)

    in_fold = pd.DataFrame(given).groupby(folds)
    elsewhere = given.sum(0) - in_fold.transform("sum").to_numpy()
    scores = {"baseline_usual": np.log(chances(elsewhere + in_fold.cumsum().to_numpy() - given)).sum()}
    if person.questions.form != "trial":
        return scores
    usual, (shares, known) = chances(given.cumsum(0) - given), _recent(rows, given)
    recent = np.where(known[:, None], (shares * given[..., None]).sum(1), usual[:, None])
    logs = np.log(LEANINGS * recent[..., None] + (1 - LEANINGS) * usual[:, None, None])
    for name, own in (("baseline_last", logs[:, 0]), ("baseline_recent", logs.reshape(len(logs), -1))):
        parts = pd.DataFrame(own).groupby(folds).sum().to_numpy()
        scores[name] = (log_mean_exp(parts.sum(0)) - log_mean_exp(parts.sum(0) - parts)).sum()
    return scores


def _rating_baselines(scale: Scale, person: Person, search: Search) -> dict[str, float]:
    rows, level = person.rows, {"level": Bounds(scale.low - scale.span / 2, scale.high + scale.span / 2)}

    def score(free: dict[str, Bounds], centres: Callable[[Values], np.ndarray]) -> float:
        fit = _fit(search, person, "value", free, {}, lambda values: centres(values)[:, None])
        return fit.held_out if fit else np.nan

    scores = {"baseline_usual": score(level, lambda values: np.tile(values["level"], (len(rows.row), 1)))}
    if person.questions.form != "trial":
        return scores
    means, known = _recent(rows, rows.response[:, None])

    def leaning(values: Values) -> np.ndarray:
        recent = means[:, 0, np.asarray(values.get("retention", [0]), int)]
        return values["level"] + known[:, None] * values["leaning"] * (recent - values["level"])

    free = level | {"leaning": Bounds(0, 1)}
    return scores | {
        "baseline_last": score(free, leaning),
        "baseline_recent": score(free | {"retention": Bounds(0, len(RETENTIONS) - 1, whole=True)}, leaning),
    }


def _ceiling(search: Search, responses: Responses, people: Sequence[Person]) -> np.ndarray | float:
    """The other people's mean response to the same stimulus, taken as one more model."""
    rows, scale = responses.rows, responses.scale
    if scale.of_means:  # what knowing the true means would score, on average
        se = responses.counted.se
        return float(-0.5 * np.log(2 * np.pi * np.e * se**2).sum()) if se.all() else np.nan
    peers, counted = responses.table["peers"].to_numpy()[rows.row], rows.weight > 0

    def among_others(values: np.ndarray) -> np.ndarray:
        column = pd.Series(np.where(counted, values, 0))
        return (
            column.groupby(peers).transform("sum") - column.groupby([peers, rows.person]).transform("sum")
        ).to_numpy()

    others = among_others(np.ones(len(peers)))
    if (others[counted] > 0).mean() < LEAST_SHARED:
        return np.nan
    rule: Parameters
    if scale.categorical:
        answers = range(max(2, responses.questions.places.shape[1]))
        signals = np.log(np.column_stack([among_others(1.0 * (rows.response == answer)) for answer in answers]) + 0.5)
        rule = {f"response.{scale.distribution.sharpness}": Bounds(0.05, 5, log=True)}
    else:
        middle = (scale.low + scale.high) / 2
        signals = np.where(others > 0, among_others(rows.response - middle) / np.maximum(others, 1), 0)[:, None]
        rule = {"response.intercept": Bounds(scale.low, scale.high), "response.slope": Bounds(0, 3)}
        if responses.questions.form == "value":
            rule = {"response.intercept": middle}
    fits = []
    for person in (own.counted for own in people):
        own = signals[person.rows.row, : _offered(person).shape[1], None]
        fits.append(_fit(search, person, "trial" if scale.categorical else "value", {}, rule, lambda _, own=own: own))  # type: ignore[misc]
    pooled = pooled_scores(fits)
    return np.where(np.isnan(pooled), [fit.held_out if fit else np.nan for fit in fits], pooled)


def _fit(
    search: Search,
    person: Person,
    form: Form,
    free: dict[str, Bounds],
    rule: Parameters,
    signals: Callable[[Values], np.ndarray],
) -> Fit | None:
    """Through the models' own likelihood, given a signal for each response."""
    scale, count = search.scale, len(person.rows.row)
    places = np.where(_offered(person), 0, ABSENT) if scale.categorical else np.zeros((count, 1), int)
    questions = Questions(form, {}, 0, places, np.zeros(count, int))
    parameters = scale.parameters(questions) | rule
    response = {key: value for key, value in parameters.items() if isinstance(value, Bounds)}
    fixed = {key: value for key, value in parameters.items() if not isinstance(value, Bounds)}
    candidate = Candidate("", free, response, fixed)
    space = candidate.space

    def for_settings(_: object, __: object, unit: np.ndarray) -> np.ndarray:
        found = signals(space.values(unit))
        return np.broadcast_to(found, (*found.shape[:2], len(unit)))

    own = replace(person, questions=questions, rows=person.rows._replace(stimulus=np.arange(count)))
    try:
        return posterior(Surface(candidate, scale, own, for_settings), DRAWS, search.stream("references"))[0]
    except Unfittable:
        return None

"""What a model's held-out log likelihood is set beside: chance, a baseline and the noise ceiling."""

from dataclasses import replace

import numpy as np
import pandas as pd

from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.emulator import Emulator
from thali.analysis.fitting.held_out import cross_validate
from thali.analysis.fitting.likelihoods import uniform_chance, usual_parameters
from thali.analysis.fitting.questions import ABSENT, Questions
from thali.analysis.fitting.responder import Responder
from thali.analysis.fitting.responses import Responses, Rows
from thali.analysis.fitting.search import Candidate

LEAST_SHARED = 0.5  # of the responses must be to stimuli that someone else also saw


def score_references(responses: Responses, rng: np.random.Generator) -> pd.DataFrame:
    """A row for each person."""
    rows, scale = responses.counted, responses.scale
    if scale.categorical:
        offered = _offered(responses)
        chance = _by_person(rows, -np.log(offered.sum(1)))
        baseline = _by_person(rows, np.log(_own_rates(rows, offered, responses.folds)))
    else:
        chance = _by_person(rows, np.log(uniform_chance(scale)))
        level: dict[str, Bounds | float] = {
            "response.intercept": Bounds(scale.low - scale.span / 2, scale.high + scale.span / 2)
        }
        baseline = _score(responses, np.zeros((len(rows.row), 1)), level, rng, pooled=False)
    columns = {"chance": chance, "baseline": baseline, "noise_ceiling": _ceiling(responses, rng)}
    return pd.DataFrame({"n_held_out": _by_person(rows, 1.0).round().astype(int), **columns})


def _by_person(rows: Rows, values: np.ndarray | float) -> np.ndarray:
    return np.bincount(rows.person, rows.weight * values)


def _offered(responses: Responses) -> np.ndarray:
    offered = responses.questions.offered[responses.counted.stimulus]
    return offered if offered.shape[1] > 1 else np.ones((len(offered), 2), bool)


def _own_rates(rows: Rows, offered: np.ndarray, folds: int) -> np.ndarray:
    """How often the person gave each answer in the other folds, whatever the stimulus, by Laplace's rule."""
    answer = rows.response.astype(int)
    counts = np.zeros((rows.person.max() + 1, folds, offered.shape[1]))
    np.add.at(counts, (rows.person, rows.fold, answer), 1)
    rates = (counts.sum(1, keepdims=True) - counts + 1)[rows.person, rows.fold] * offered
    return rates[np.arange(len(answer)), answer] / rates.sum(1)


def _ceiling(responses: Responses, rng: np.random.Generator) -> np.ndarray | float:
    """The other people's mean response to the same stimulus, taken as one more model."""
    rows, scale = responses.counted, responses.scale
    if scale.likelihood == "means":  # what knowing the true means would score, on average
        return float(-0.5 * np.log(2 * np.pi * np.e * rows.se**2).sum()) if rows.se.all() else np.nan
    peers = responses.table["peers"].to_numpy()[rows.row]

    def among_others(values: np.ndarray) -> np.ndarray:
        column = pd.Series(values)
        return (
            column.groupby(peers).transform("sum") - column.groupby([peers, rows.person]).transform("sum")
        ).to_numpy()

    others = among_others(np.ones(len(peers)))
    if (others > 0).mean() < LEAST_SHARED:
        return np.nan
    if scale.categorical:
        answers = range(_offered(responses).shape[1])
        counts = np.column_stack([among_others(1.0 * (rows.response == answer)) for answer in answers])
        sharpness = "response.gamma" if scale.likelihood == "choice" else "response.slope"
        return _score(responses, np.log(counts + 0.5), {sharpness: Bounds(0.05, 5, log=True)}, rng, pooled=True)
    middle = (scale.low + scale.high) / 2
    means = np.where(others > 0, among_others(rows.response - middle) / np.maximum(others, 1), 0)
    line: dict[str, Bounds | float] = {"response.intercept": middle}
    if responses.questions.form != "value":
        line = {"response.intercept": Bounds(scale.low, scale.high), "response.slope": Bounds(0, 3)}
    return _score(responses, means[:, None], line, rng, pooled=True)


def _score(
    responses: Responses, signals: np.ndarray, given: dict[str, Bounds | float], rng: np.random.Generator, pooled: bool
) -> np.ndarray:
    """Cross-validate a signal for each counted response, through the models' own likelihood."""
    rows, scale = responses.counted, responses.scale
    places = np.where(_offered(responses), 0, ABSENT) if scale.categorical else np.zeros((len(signals), 1), int)
    questions = Questions("trial" if scale.categorical else "value", {}, 0, places, np.zeros(len(signals), int))
    parameters = usual_parameters(scale, questions) | given
    free = {key: value for key, value in parameters.items() if isinstance(value, Bounds)}
    fixed = {key: value for key, value in parameters.items() if not isinstance(value, Bounds)}
    # Stimuli keep their order, so that the same points stand for each curve.
    order = np.argsort(rows.stimulus, kind="stable")
    questions = replace(questions, places=places[order])
    responder = Responder(Candidate("", {}, free, fixed), Emulator.at_one_point(signals[order]), questions, scale)
    own = replace(responses, questions=questions, rows=rows._replace(stimulus=np.argsort(order)))
    return cross_validate(responder, own, rng, ["pooled"] if pooled else []).iloc[:, -1].to_numpy()

"""A fit's tables, from the responses and the outputs of the simulated cells."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t

from thali.analysis.fitting.checks import predictive_checks
from thali.analysis.fitting.estimates import Estimate, estimate_group, estimate_people
from thali.analysis.fitting.held_out import LEVELS, cross_validate
from thali.analysis.fitting.references import score_references
from thali.analysis.fitting.responder import Outputs, Responder
from thali.analysis.fitting.responses import Responses
from thali.analysis.fitting.search import Candidate, Search
from thali.analysis.fitting.surface import Surface
from thali.analysis.fitting.tables import FIT_TABLES, gather
from thali.analysis.montecarlo import standard_error

SEARCHED = ("design", "refinement")
HELD_OUT = LEVELS["individual"]


def stream(search: Search, *purpose: str) -> np.random.Generator:
    """So that a model's results don't depend on which others are fitted."""
    return np.random.default_rng([search.seed, zlib.crc32(repr(purpose).encode())])


def in_turn(jobs: Sequence[Callable[[], Any]]) -> list[Any]:
    return [job() for job in jobs]


def fit_tables(
    search: Search,
    responses: Responses,
    outputs: Outputs,
    verdicts: Mapping[int, str],
    run: Callable[[Sequence[Callable[[], Any]]], list[Any]] = in_turn,
) -> dict[str, pd.DataFrame]:
    """`verdicts` says, by cell, whether the chains at each model's optimum converged."""
    fits = [partial(_fit, candidate, search, responses, outputs, verdicts) for candidate in search.candidates]
    *parts, references = run([*fits, partial(score_references, responses, stream(search, "references"))])
    for part in parts:
        part["comparison"] = part["comparison"].assign(**references)
    comparison = gather(["comparison"], parts)["comparison"]
    groups = pd.concat([part.pop("models") for part in parts]).set_index("model")
    models = _totals(comparison).join(groups).sort_values(HELD_OUT, ascending=False, kind="stable").reset_index()
    return gather(FIT_TABLES, [*parts, {"models": models}])


def criteria(log_likelihood: np.ndarray, parameters: int, responses: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "log_likelihood": log_likelihood,
        "aic": 2 * parameters - 2 * log_likelihood,
        "bic": parameters * np.log(responses) - 2 * log_likelihood,
    }


def people_criteria(responder: Responder, responses: Responses, people: list[Estimate]) -> dict[str, np.ndarray]:
    counts = np.bincount(responses.counted.person, responses.counted.weight)
    return criteria(np.array([own.log_likelihood for own in people]), responder.dimensions, counts)


def people_table(responses: Responses, people: list[Estimate]) -> pd.DataFrame:
    return pd.concat([own.table.assign(participant=name) for name, own in zip(responses.people, people, strict=True)])


def summed_with_interval(differences: np.ndarray) -> tuple[float, float, float]:
    """A sum over participants, and its 95% interval with them taken as a sample."""
    total = float(differences.sum())
    reach = float(len(differences) * standard_error(differences) * t.ppf(0.975, max(len(differences) - 1, 1)))
    return total, total - reach, total + reach


def _fit(
    candidate: Candidate, search: Search, responses: Responses, outputs: Outputs, verdicts: Mapping[int, str]
) -> dict[str, pd.DataFrame]:
    rng = stream(search, "fit", candidate.name)
    responder = Responder.across(candidate, SEARCHED, outputs, responses)
    people, population = estimate_people(responder, responses, rng)
    group = people[0] if len(people) == 1 else estimate_group(responder, responses, population, rng)
    blind = Responder.across(candidate, ("design",), outputs, responses)
    scores = cross_validate(blind, responses, stream(search, "held out", candidate.name), LEVELS)
    whole = criteria(np.array([group.log_likelihood]), responder.dimensions, responses.counted.weight.sum())
    tables = {
        "estimates": people_table(responses, people),
        "group_estimates": group.table,
        "comparison": scores.assign(
            participant=responses.people,
            n_parameters=responder.dimensions,
            **people_criteria(responder, responses, people),
        ),
        "models": pd.DataFrame(whole).add_prefix("group_").assign(emulation_error=responder.emulator.error()),
        "optima": _optimum(responder, responses, outputs, verdicts),
        "points": _points(candidate),
        **predictive_checks(responder, responses, [own.draws for own in people], rng),
    }
    return {name: table.assign(model=candidate.name) for name, table in tables.items()}


def _optimum(responder: Responder, responses: Responses, outputs: Outputs, verdicts: Mapping[int, str]) -> pd.DataFrame:
    """The setting that the search chose, scored on simulations that played no part in choosing it."""
    candidate = responder.candidate
    repeats = [point for point in candidate.with_role("repeat") if point.cell in outputs]
    if not repeats:
        return pd.DataFrame()
    values = repeats[0].values
    unit = np.array([[bounds.unit(values[key]) for key, bounds in candidate.parameters.items()]])
    surfaces = (Surface(Responder.at(candidate, point, outputs, responses), responses.fitted) for point in repeats)
    logs = np.array([surface.log_likelihood(unit[:, len(candidate.simulated) :])[0] for surface in surfaces])
    row = {
        "settings": " ".join(f"{key}={value:.4g}" for key, value in values.items()),
        "n_seeds": len(logs),
        "log_likelihood": logs.mean(),
        "mcse": float(standard_error(logs)),
        "emulated_log_likelihood": Surface(responder, responses.fitted).log_likelihood(unit)[0],
        "verdict": verdicts.get(repeats[0].cell),
    }
    return pd.DataFrame([row])


def _points(candidate: Candidate) -> pd.DataFrame:
    rows = [
        {**vars(point), "parameter": key, "value": point.values[key]}
        for point in candidate.with_role(*SEARCHED)
        for key in candidate.simulated
    ]
    return pd.DataFrame(rows)


def _totals(comparison: pd.DataFrame) -> pd.DataFrame:
    by_model = comparison.drop(columns="participant").groupby("model", sort=False)
    totals = by_model.sum(min_count=1).assign(n_parameters=by_model["n_parameters"].first())
    scores = comparison[HELD_OUT].to_numpy().reshape(len(totals), -1)
    behind = [summed_with_interval(scores[scores.sum(1).argmax()] - own) for own in scores]
    totals[["behind_best", "behind_best_low", "behind_best_high"]] = behind
    return totals.assign(n_best=np.bincount(scores.argmax(0), minlength=len(totals)))

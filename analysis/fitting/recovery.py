"""Simulated participants: what they are asked, what they answer, and how well a fit finds their parameters."""

from dataclasses import replace

import numpy as np
import pandas as pd

from thali.analysis import agreement
from thali.analysis.fitting.estimates import WIDEST, estimate_people
from thali.analysis.fitting.held_out import cross_validate
from thali.analysis.fitting.responder import Outputs, Responder
from thali.analysis.fitting.responses import Responses
from thali.analysis.fitting.results import HELD_OUT, people_criteria, people_table, stream
from thali.analysis.fitting.search import Candidate, Search, Unfittable
from thali.analysis.fitting.surface import Surface
from thali.analysis.fitting.tables import RECOVERY_TABLES, gather
from thali.analysis.inputs import StudyView
from thali.analysis.montecarlo import standard_error

WELL, POORLY = 0.7, 0.4  # rank correlations


def sessions(study: StudyView) -> pd.DataFrame:
    """What the study's participants did; or else every test item, or every trial, with no response."""
    if study.human is not None and "participant" in study.human:
        return study.human
    items = [(name, item) for name, stimuli in study.conditions.items() for item in stimuli.test_names]
    trials = [(name, trial) for name, stimuli in study.conditions.items() for trial in range(len(stimuli.train))]
    table = pd.DataFrame(items or trials, columns=["condition", "item" if items else "trial"])
    return table.assign(participant="", response=np.nan)


def assign_sessions(table: pd.DataFrame, participants: int, repeats: int) -> pd.DataFrame:
    """The simulated participants take the real ones' places in turn."""
    if "counted" in table:
        table = table[table["counted"]]
    places = list(table.groupby("participant", sort=False, observed=True).indices.values())
    rows = [np.tile(places[number % len(places)], repeats) for number in range(participants)]
    names = np.repeat([f"simulated {number + 1}" for number in range(participants)], list(map(len, rows)))
    return table.iloc[np.concatenate(rows)].assign(participant=names).reset_index(drop=True)


def recovery_tables(search: Search, blank: Responses, outputs: Outputs) -> dict[str, pd.DataFrame]:
    responders = [Responder.across(candidate, ("design",), outputs, blank) for candidate in search.candidates]
    parts = []
    for source in search.candidates:
        responses, truth = _simulate(source, blank, outputs, stream(search, "simulate", source.name))
        scores = {}
        for responder in responders:
            name = responder.candidate.name
            rng = stream(search, "recover", source.name, name)
            people, _ = estimate_people(responder, responses, rng, pooled=name == source.name)
            if name == source.name:
                found = people_table(responses, people).merge(truth, on=["participant", "parameter"]).assign(model=name)
                parts.append({"recovery": found, "recovery_summary": _summary(source, found)})
            if len(responders) > 1:
                losses = pd.DataFrame(people_criteria(responder, responses, people))[["aic", "bic"]]
                scores[name] = losses.assign(held_out=-cross_validate(responder, responses, rng)[HELD_OUT])
        if scores:
            parts.append({"confusion": _confusion(scores).assign(simulated=source.name)})
    return gather(RECOVERY_TABLES, parts)


def _simulate(
    candidate: Candidate, blank: Responses, outputs: Outputs, rng: np.random.Generator
) -> tuple[Responses, pd.DataFrame]:
    """Each person answers from chains run at their own true values, not from the emulator that will fit them."""
    points, response, truth = candidate.with_role("truth"), np.empty(len(blank.table)), []
    if lacking := sum(point.cell not in outputs for point in points):
        raise Unfittable(
            f"the tasks of {lacking} simulated participants of {candidate.name} are not finished. "
            "Repeat the recovery's command: it runs what is missing or has failed."
        )
    for name, point, rows in zip(blank.people, points, blank.rows.by_person(), strict=True):
        unit = np.array([[bounds.unit(point.values[key]) for key, bounds in candidate.response.items()]])
        response[rows.row] = Surface(Responder.at(candidate, point, outputs, blank), rows).simulate(unit, rng)[:, 0]
        truth += [(name, key, value) for key, value in point.values.items()]
    answered = replace(blank, rows=blank.rows._replace(response=response))
    return answered, pd.DataFrame(truth, columns=["participant", "parameter", "true"])


def _summary(candidate: Candidate, found: pd.DataFrame) -> pd.DataFrame:
    """Bias, error and width are shares of the range, and Pearson's r is on its scale, linear or logarithmic."""
    rows = []
    for key, bounds in candidate.parameters.items():
        own = found[found["parameter"] == key]
        true, estimate, low, high = (bounds.unit(own[name]) for name in ("true", "estimate", "low", "high"))
        rho, width = float(agreement.spearman(estimate, true)), float(np.median(high - low))
        pooled = own["true"].between(own["pooled_low"], own["pooled_high"]).mean() if "pooled_low" in own else np.nan
        narrow = width <= WIDEST
        determined = rho >= (POORLY if narrow else WELL)
        rows.append(
            {
                "model": candidate.name,
                "parameter": key,
                "n": len(own),
                "bias": (estimate - true).mean(),
                "bias_se": float(standard_error(estimate - true)),
                "rmse": np.sqrt(((estimate - true) ** 2).mean()),
                "pearson_r": float(agreement.pearson(estimate, true)),
                "spearman_rho": rho,
                "coverage": own["true"].between(own["low"], own["high"]).mean(),
                "pooled_coverage": pooled,
                "width": width,
                "verdict": "undetermined"
                if not determined
                else "recovered"
                if narrow and rho >= WELL
                else "weakly recovered",
            }
        )
    return pd.DataFrame(rows)


def _confusion(losses: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Models that tie share the participant."""
    rows = []
    for criterion in ("held_out", "aic", "bic"):
        scores = np.array([own[criterion] for own in losses.values()]).round(6)
        wins = scores == scores.min(0)
        shares = (wins / wins.sum(0)).mean(1)
        rows.append(pd.DataFrame({"criterion": criterion, "fitted": list(losses), "n": wins.shape[1], "share": shares}))
    return pd.concat(rows)

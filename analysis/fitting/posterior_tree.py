"""A fitted model's draws in the form that ArviZ reads."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from thali.analysis.fitting.fitted import Fit
from thali.analysis.fitting.person import Person
from thali.analysis.fitting.record import STEPS_A_NAT
from thali.analysis.fitting.responses import Responses
from thali.analysis.fitting.search import Candidate
from thali.analysis.fitting.trials import described_trials
from thali.core.study import Study

DRAW = ("chain", "draw")


def posterior_tree(
    study: Study,
    responses: Responses,
    candidate: Candidate,
    fitted: Sequence[tuple[Person, Fit]],
    pointwise: Sequence[np.ndarray],
    coefficients: pd.DataFrame,
) -> xr.DataTree:
    """`pointwise` is flat for each person. If it is given, only the draws that have log likelihoods are kept.

    People were fitted apart, so a draw of everybody pairs their independent draws.
    """
    people, space = [person.counted for person, _ in fitted], candidate.space
    firsts = [np.unique(person.rows.curve, return_index=True)[1] for person in people]
    logs = [own.reshape(-1, len(first)) for own, first in zip(pointwise, firsts, strict=False)]
    count = min(len(own) for own in logs or [fit.z for _, fit in fitted])
    values = [space.values(space.unit(fit.z[:count])) for _, fit in fitted]
    draws = {"chain": [0], "draw": np.arange(count)}
    names = [responses.people[person.rows.person[0]] or "means" for person in people]
    posterior = {
        _variable(name): ((*DRAW, "participant"), np.column_stack([own[name] for own in values])[None])
        for name in space.parameters
    }
    attributes = {"inference_library": "thali", "model": candidate.name, "method": candidate.method}
    groups = {"posterior": xr.Dataset(posterior, draws | {"participant": names}, attributes)}
    starts = np.cumsum([0, *(len(person.rows.row) for person in people)])
    asked = described_trials(study, responses, people).iloc[np.concatenate(list(map(np.add, starts, firsts)))]
    labels = (name for name in ("participant", "session", "condition", "trial", "item") if name in asked)
    about: dict = {"observation": np.arange(len(asked))}
    about |= {f"observed_{name}": ("observation", asked[name].tolist()) for name in labels if asked[name].notna().all()}
    if len(asked) == starts[-1]:  # a curve is one observation, and has no one response
        groups["observed_data"] = xr.Dataset({"response": ("observation", asked["response"].to_numpy())}, about)
    if logs:
        found = ((*DRAW, "observation"), _without_ties(np.hstack(logs))[None])
        groups["log_likelihood"] = xr.Dataset({"response": found}, draws | about)
    if len(coefficients):
        terms = {
            _variable(f"{row.parameter} {row.term}"): (DRAW, np.asarray(row.values)[None])
            for row in coefficients.itertuples()
        }
        groups["population"] = xr.Dataset(terms, {"chain": [0], "draw": np.arange(len(coefficients["values"].iloc[0]))})
    return xr.DataTree.from_dict(groups)


def _variable(name: str) -> str:
    """In a tree, a slash would part a path."""
    return name.replace("/", "∕")


def _without_ties(logs: np.ndarray) -> np.ndarray:
    """They were stored rounded, and ArviZ can't fit a Pareto tail to ties. So each is spread over its step again."""
    return logs + np.random.default_rng(0).uniform(-0.5, 0.5, logs.shape) / STEPS_A_NAT

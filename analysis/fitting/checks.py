"""Posterior predictive checks: people's mean responses beside those of replicas simulated from their fits."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from thali.analysis.fitting.responder import Responder
from thali.analysis.fitting.responses import Responses, Rows
from thali.analysis.fitting.surface import Surface

BINS, FEWEST_IN_A_BIN = 5, 3


def quantity(responses: Responses) -> str:
    """What is averaged."""
    if not responses.scale.categorical:
        return "mean response"
    if responses.scale.likelihood == "yes_no" or responses.questions.form == "label":
        return "share of yes"
    return "share of errors" if _has_answers(responses) else "share of first options"


def predictive_checks(
    responder: Responder, responses: Responses, draws: Sequence[np.ndarray], rng: np.random.Generator
) -> dict[str, pd.DataFrame]:
    """`draws` holds each person's. Their own check is in bins, from the least predicted responses to the most."""
    trials = responses.questions.form == "trial"
    keys = ["group", "block"] if trials else ["condition", "item"]
    together = responses.table.groupby(keys, dropna=False, observed=True, sort=trials)
    place, sums = together.ngroup().to_numpy(), np.zeros((together.ngroups, 2 + len(draws[0])))
    checks = []
    known = responses.rows.take(~np.isnan(responses.rows.response))
    for name, rows, unit in zip(responses.people, known.by_person(), draws, strict=True):
        surface = Surface(responder, rows)
        given = np.column_stack([rows.response, surface.simulate(unit, rng)])
        values = np.column_stack([np.ones(len(given)), _measure(responses, rows, given)])
        np.add.at(sums, place[rows.row], values)
        counted = np.flatnonzero(rows.weight)
        order = counted[np.argsort(_expected(responses, rows, surface.predict(unit).mean(-1))[counted], kind="stable")]
        bins = np.array_split(order, int(np.clip(len(order) // FEWEST_IN_A_BIN, 1, BINS)))
        summary = _summary(np.array([values[chosen].sum(0) for chosen in bins]))
        checks.append(summary.assign(participant=name, bin=np.arange(len(bins))))
    means = pd.concat([together.size().index.to_frame(index=False), _summary(sums)], axis=1)
    return {"checks": pd.concat(checks), "learning_curves" if trials else "item_means": means[means["n"] > 0]}


def _has_answers(responses: Responses) -> bool:
    return "target" in responses.table and bool(responses.table["target"].notna().all())


def _measure(responses: Responses, rows: Rows, given: np.ndarray) -> np.ndarray:
    name = quantity(responses)
    if name == "share of errors":
        return given != responses.table["target"].to_numpy()[rows.row, None]
    return given == 0 if name == "share of first options" else given


def _expected(responses: Responses, rows: Rows, predicted: np.ndarray) -> np.ndarray:
    if not responses.scale.categorical:
        return predicted
    answers = np.broadcast_to(np.arange(predicted.shape[1]), predicted.shape)
    return (predicted * _measure(responses, rows, answers)).sum(1)


def _summary(sums: np.ndarray) -> pd.DataFrame:
    """From columns of counts, of people's sums, and of each replica's."""
    means = sums[:, 1:] / np.maximum(sums[:, :1], 1)
    low, high = np.quantile(means[:, 1:], [0.025, 0.975], axis=1, method="weibull")
    columns = {"observed": means[:, 0], "predicted": means[:, 1:].mean(1), "low": low, "high": high}
    return pd.DataFrame({"n": sums[:, 0].astype(int), **columns})

"""Posterior predictive checks: people's mean responses beside those of replicas simulated from their fits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from thali.analysis.fitting.fitted import Fit
from thali.analysis.fitting.likelihoods import YesNoLikelihood
from thali.analysis.fitting.questions import Questions
from thali.analysis.fitting.responder import Responder
from thali.analysis.fitting.responses import Responses, Rows
from thali.analysis.fitting.scale import Scale
from thali.analysis.fitting.space import Values

REPLICAS = 128
BINS, FEWEST_IN_A_BIN = 5, 3
COLUMNS = ["n", "observed", "predicted", "low", "high"]


def quantity(scale: Scale, questions: Questions, rows: Rows) -> str:
    """What is averaged."""
    if not scale.categorical:
        return "mean response"
    if isinstance(scale.distribution, YesNoLikelihood) or questions.form == "label":
        return "share of yes"
    return "share of first options" if np.isnan(rows.answer).any() else "share of errors"


def with_checks(fit: Fit, responder: Responder, predicted: np.ndarray, rule: Values, rng: np.random.Generator) -> Fit:
    """`bins` has COLUMNS, from the least predicted responses to the most.

    `panels` has, for each panel of the group's picture: the responses, their sum, and that sum's mean and variance
    over the replicas.
    """
    rows = responder.rows
    given = _measure(responder, np.column_stack([rows.response, responder.simulate(predicted, rule, rng)]))
    values = np.column_stack([np.ones(len(given)), given])
    expected = predicted.mean(-1)
    if responder.scale.categorical:
        expected = (expected * _measure(responder, np.broadcast_to(np.arange(expected.shape[1]), expected.shape))).sum(
            1
        )
    counted = np.flatnonzero(rows.weight)
    order = counted[np.argsort(expected[counted], kind="stable")]
    bins = np.array_split(order, int(np.clip(len(order) // FEWEST_IN_A_BIN, 1, BINS)))
    means = np.array([given[chosen].mean(0) for chosen in bins])
    low, high = np.quantile(means[:, 1:], [0.025, 0.975], axis=1, method="weibull")
    sums, known = np.zeros((rows.panel.max() + 1, values.shape[1])), ~np.isnan(rows.response)
    np.add.at(sums, rows.panel[known], values[known])
    return replace(
        fit,
        bins=np.column_stack([list(map(len, bins)), means[:, 0], means[:, 1:].mean(1), low, high]),
        panels=np.column_stack([sums[:, :2], sums[:, 2:].mean(1), sums[:, 2:].var(1)]),
    )


def _measure(responder: Responder, given: np.ndarray) -> np.ndarray:
    name = quantity(responder.scale, responder.questions, responder.rows)
    if name == "share of errors":
        return 1.0 * (given != responder.rows.answer[:, None])
    return 1.0 * (given == 0) if name == "share of first options" else given


def check_tables(responses: Responses, rows: Sequence[Rows], fits: Sequence[Fit | None]) -> dict[str, pd.DataFrame]:
    """`rows` are each person's, as they were fitted. People are independent given their fits, so variances add."""
    panels, scale = responses.panels, responses.scale
    sums, checks = np.zeros((len(panels), 4)), []
    for name, own, fit in zip(responses.people, rows, fits, strict=True):
        if fit is not None:
            sums[pd.unique(responses.rows.panel[own.row])] += fit.panels
            checks.append(pd.DataFrame(fit.bins, columns=COLUMNS).assign(participant=name, bin=range(len(fit.bins))))
    count = np.maximum(sums[:, 0], 1)
    predicted, reach = sums[:, 2] / count, ndtri(0.975) * np.sqrt(sums[:, 3]) / count
    ends = (scale.low, scale.high) if scale.categorical or scale.step else (-np.inf, np.inf)
    low, high = np.clip([predicted - reach, predicted + reach], *ends)
    means = panels.assign(n=sums[:, 0], observed=sums[:, 1] / count, predicted=predicted, low=low, high=high)
    name = "learning_curves" if responses.questions.form == "trial" else "item_means"
    return {"checks": pd.concat(checks), name: means[means["n"] > 0]}

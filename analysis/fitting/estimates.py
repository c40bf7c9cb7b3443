"""Parameters with intervals: each person's own, partially pooled, and the group's."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import t

from thali.analysis.fitting.fitted import Fit
from thali.analysis.fitting.importance import effective
from thali.analysis.fitting.pooling import GroupDistribution
from thali.analysis.fitting.search import ONE_RUN, Candidate
from thali.analysis.fitting.space import Space

QUANTILES = np.array([0.5, 0.025, 0.975])
WIDEST = 2 / 3  # of a parameter's prior: an interval that holds more says little that the prior did not
AT_BOUND, AT_BOUND_IF_NOISY, NEAR_BOUND = 0.005, 0.03, 0.1
LARGE_ERROR = 1.0  # nats
FEWEST_DRAWS = 30  # effective ones
POPULATION_DRAWS = 4000


def people_table(
    candidate: Candidate,
    names: Sequence[str | None],
    fits: Sequence[Fit | None],
    population: GroupDistribution | None,
    regressed: Mapping[int, np.ndarray] | None = None,
) -> pd.DataFrame:
    """`regressed` has the weights of some people's draws, by their number, in a population with covariates."""
    space, rows = candidate.space, []
    for number, fit in ((number, fit) for number, fit in enumerate(fits) if fit):
        weights = regressed.get(number) if regressed else None
        weights = population.weights(fit.z) if population and weights is None else weights
        pooled = {} if weights is None else _pooled(space, fit, weights)
        own = _rows(candidate, fit)
        rows += [{"participant": names[number], **row, **pooled.get(row["parameter"], {})} for row in own]
    return pd.DataFrame(rows)


def draws_table(candidate: Candidate, names: Sequence[str | None], fits: Sequence[Fit | None]) -> pd.DataFrame:
    space = candidate.space
    drawn = ((name, space.values(space.unit(fit.z))) for name, fit in zip(names, fits, strict=True) if fit)
    rows = [(name, key, values[key]) for name, values in drawn for key in space.parameters]
    return pd.DataFrame(rows, columns=["participant", "parameter", "values"])


def group_table(
    candidate: Candidate, group: Fit | None, population: GroupDistribution | None, people: int
) -> pd.DataFrame:
    """One setting for everybody, beside the population that partial pooling found."""
    space = candidate.space
    table = pd.DataFrame({"parameter": list(space.parameters)})
    if group and space.dimensions:
        table = pd.DataFrame(_rows(candidate, group, _variance_across_people(group) if people > 1 else 0.0))
    if population is None:
        return table
    error = population.covariance.diagonal()[: space.dimensions] + (group.simulation_variance if group else 0)
    normal = ndtri((np.arange(POPULATION_DRAWS) + 0.5) / POPULATION_DRAWS)
    normal = np.random.default_rng(0).permuted(np.tile(normal[:, None], space.dimensions), axis=0)
    for columns, spread, levels in [
        (["typical", "typical_low", "typical_high"], np.sqrt(error), QUANTILES),
        (["people_low", "people_high"], population.spread, QUANTILES[1:]),
    ]:
        values = space.values(space.unit(population.centre + spread * normal))
        table[columns] = [_quantiles(values[name], levels) for name in space.parameters]
    return table


def _quantiles(values: np.ndarray, levels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Each is one of the values, so that whole numbers stay whole."""
    return np.quantile(values, levels, weights=weights, method="inverted_cdf")


def _widened(fit: Fit, from_people: np.ndarray | float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """The draws, stretched about their median; and the share of their variance that simulation has added."""
    variance, median = np.maximum(fit.z.var(0), 1e-24), np.median(fit.z, 0)
    whole = np.maximum(variance, from_people) + fit.simulation_variance
    return median + (fit.z - median) * np.sqrt(whole / variance), fit.simulation_variance / whole


def _variance_across_people(group: Fit) -> np.ndarray | float:
    """People differ, so their responses are not independent: a jackknife over people allows for it."""
    if (people := len(group.fold_means)) < 2:
        return 0.0
    few = t.ppf(QUANTILES[2], people - 1) / ndtri(QUANTILES[2])
    return np.minimum((people - 1) * group.fold_means.var(0) * few**2, 1)  # no interval is wider than the prior's


def _rows(candidate: Candidate, fit: Fit, from_people: np.ndarray | float = 0.0) -> list[dict]:
    space = candidate.space
    z, shares = _widened(fit, from_people)
    values, best = space.values(space.unit(z)), space.values(fit.best[None])
    ranks = space.ranks(z)
    by_data = space.ranks(np.median(z, 0) + (z - np.median(z, 0)) * np.sqrt(1 - shares))
    rough = fit.shared_error > LARGE_ERROR or fit.effective_draws < FEWEST_DRAWS
    step = min(0.5 / np.sqrt(fit.effective_draws), 0.5) if fit.effective_draws > 0 else 0.0
    rows = []
    for name, bounds in space.parameters.items():
        estimate, low, high, below, above = _quantiles(values[name], np.array([*QUANTILES, 0.5 - step, 0.5 + step]))
        width, own_width = (np.ptp(_quantiles(own[name], QUANTILES[1:])) for own in (ranks, by_data))
        top, first, last = bounds.unit([best[name][0], low, high])
        edge = AT_BOUND_IF_NOISY if candidate.method == ONE_RUN else AT_BOUND
        pressed = (top < edge and first < NEAR_BOUND) or (top > 1 - edge and last > 1 - NEAR_BOUND)
        if width > WIDEST:
            verdict = "unresolved" if rough or own_width <= WIDEST * 0.9 else "undetermined"
        else:
            at_an_end = bounds.whole and best[name][0] in (bounds.low, bounds.high)
            verdict = "on bound" if pressed or at_an_end else "determined"
        rows.append(
            {
                "parameter": name,
                "estimate": estimate,
                "low": low,
                "high": high,
                "estimate_mcse": (above - below) / 2 if step else np.nan,
                "maximum_likelihood": best[name][0],
                "prior_share": width,
                "simulation_share": shares[space.axis_of[name]],
                "effective_draws": fit.effective_draws,
                "verdict": verdict,
            }
        )
    return rows


def _pooled(space: Space, fit: Fit, weights: np.ndarray) -> dict[str, dict[str, float]]:
    values = space.values(space.unit(_widened(fit)[0]))
    columns = ("pooled_estimate", "pooled_low", "pooled_high")
    counting = {"pooled_effective_draws": min(fit.effective_draws, len(weights)) * effective(weights) / len(weights)}
    return {
        name: dict(zip(columns, _quantiles(values[name], QUANTILES, weights), strict=True)) | counting
        for name in space.parameters
    }

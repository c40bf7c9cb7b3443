"""Sobol and Morris indices of one noisy output, by SALib's estimators.

Sampling noise adds its share n of the variance to every total index, so that even an idle parameter seems to matter.
That share is the total index of the seed, measured on the repeated points. Taking it out, (total − n) / (1 − n) and
first order / (1 − n) are the indices of the output's expected value.
"""

import warnings
from typing import Any

import numpy as np

from thali.analysis.sensitivity.design import LEVELS, Design

FEWEST_GROUPS = 4
RESAMPLES = 1000
STEP = LEVELS / (2 * (LEVELS - 1))
TIED = 1e-9  # of an output's size: less variation than this is rounding

Indices = dict[str, Any]  # by column of the table: one value, or one for each parameter


def sobol_indices(values: np.ndarray) -> Indices:
    """`values` is (groups, points). Groups with a missing value are left out, and `n_samples` counts the rest."""
    values = values[np.isfinite(values).all(1)]
    found: Indices = {"n_samples": len(values)}
    if len(values) < FEWEST_GROUPS:
        return found
    base = values[:, [0, -2]]
    found |= {"mean": base.mean(), "sd": _spread(base)}
    if not found["sd"]:
        return found
    standard = (values - found["mean"]) / found["sd"]
    resampled = standard[np.random.default_rng(0).integers(len(values), size=(len(values), RESAMPLES))]
    estimates, again = _sobol(standard), _sobol(resampled)
    found |= _with_interval("noise_share", np.minimum(estimates["noise"], 1), np.minimum(again["noise"], 1))
    found["total_with_noise"] = estimates["total_with_noise"]
    if found["noise_share_high"] < 1:  # otherwise there may be nothing for the indices to be shares of
        for name in ("first_order", "total"):
            found |= _with_interval(name, estimates[name], again[name])
    return found


def morris_indices(design: Design, units: np.ndarray, values: np.ndarray) -> Indices:
    """`units` is (groups, points, parameters), and `values` (groups, points)."""
    from SALib.analyze import morris

    known = np.isfinite(values).all(1)
    units, values = units[known], values[known]
    found: Indices = {"n_trajectories": len(values)}
    if len(values) < FEWEST_GROUPS:
        return found
    path, repeat = values[:, :-1], values[:, 0] - values[:, -1]
    points = units[:, :-1].reshape(path.size, -1)
    result = morris.analyze(design.problem, points, path.ravel(), RESAMPLES, num_levels=LEVELS, seed=1)
    mu, mu_star, margin, sigma = (
        np.asarray(result[name], float) for name in ("mu", "mu_star", "mu_star_conf", "sigma")
    )
    found |= {"mu": mu, "sigma": sigma, "mu_star_noise": np.abs(repeat).mean() / STEP}
    found |= {"mu_star": mu_star, "mu_star_low": np.maximum(mu_star - margin, 0), "mu_star_high": mu_star + margin}
    found |= {"mean": path.mean(), "sd": _spread(path)}
    return found | ({"noise_share": min(np.mean(repeat**2) / 2 / found["sd"] ** 2, 1)} if found["sd"] else {})


def _spread(values: np.ndarray) -> float:
    return float(values.std(ddof=1)) if np.ptp(values) > TIED * np.abs(values).max() else 0.0


def _sobol(values: np.ndarray) -> dict[str, np.ndarray]:
    """From (groups, points) or (groups, resamples, points). The parameters are the first axis of each index."""
    from SALib.analyze.sobol import first_order, total_order

    a, *mixed, b, repeat = np.moveaxis(values, -1, 0)
    with warnings.catch_warnings(), np.errstate(divide="ignore", invalid="ignore"):
        warnings.filterwarnings("ignore", "Constant values")
        noise = total_order(repeat, a, b)
        first = np.array([first_order(a, ab, b) for ab in mixed])
        total = np.array([total_order(repeat, ab, b) for ab in mixed])
        signal = np.where(noise < 1, 1 - noise, np.nan)
    return {"noise": noise, "first_order": first / signal, "total": (total - noise) / signal, "total_with_noise": total}


def _with_interval(name: str, estimate: np.ndarray, resampled: np.ndarray) -> Indices:
    low, high = np.nanquantile(resampled, [0.025, 0.975], axis=-1)
    return {name: estimate[()], f"{name}_low": low, f"{name}_high": high}

"""Whether chains can be trusted. R-hat and ESS alone pass chains that are constant or copies of each other."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from thali.analysis.stats.montecarlo import FEWEST_DRAWS, varies

HIGHEST_R_HAT = 1.05
LOWEST_ESS = 100
SIGNIFICANT_DIGITS = 12  # one state, summed in another order, can differ in the last few
FEWEST_CHANGES_IN_A_COPY = 16  # traces that seldom change can agree by chance

# From best to worst. A cell has the worst verdict of its quantities.
VERDICTS = {
    "constant": "independent chains all hold this value throughout",
    "exact": "the result is computed, not sampled",
    "replicates": "independent particle filters: their spread gives the error, but not how near the posterior they are",
    "converged": "the chains agree, and hold enough independent draws",
    "one chain": "the chain looks steady, but one chain can't show whether there are other modes",
    "same start": "the chains agree, but they all began in one state, so they may all have missed the main mode",
    "too short": "there are too few independent draws to judge",
    "frozen": "the draws never change, so either no other state is probable or the sampler can't move",
    "not converged": "the chains disagree or are still drifting",
    "stuck apart": "the chains stay in different places, so pooled figures depend on where each one landed",
    "duplicated": "some chains are copies of each other, so their agreement means nothing",
    "not finite": "some draws are infinite or not a number",
    "incomplete": "some tasks failed or have not run",
}
SOUND = ("constant", "exact", "replicates", "converged")
_NAMES = np.array(list(VERDICTS))
_RANK = {name: rank for rank, name in enumerate(VERDICTS)}


class Diagnosis(NamedTuple):
    ess_bulk: np.ndarray
    r_hat: np.ndarray
    verdict: np.ndarray


def diagnose(draws: np.ndarray) -> Diagnosis:
    """Judge each series of Markov chains, of shape (series, chains, draws), by itself."""
    ess, r_hat = np.full((2, len(draws)), np.nan)
    finite = np.isfinite(draws).all((1, 2))
    if draws.shape[2] < FEWEST_DRAWS:
        return Diagnosis(ess, r_hat, np.where(finite, "too short", "not finite"))
    scale = np.abs(draws).max((1, 2), keepdims=True)
    draws = ((draws - draws[:, :1, :1]) / np.where(scale > 0, scale, 1)).round(SIGNIFICANT_DIGITS)
    moving = varies(draws)
    if moving.any():
        ess[moving], r_hat[moving] = _ess_and_r_hat(draws[moving])
    r_hat[moving & (np.ptp(draws, axis=2) == 0).all(1)] = np.inf  # rounding would make it merely huge
    copied = _has_copies(draws)
    ess[copied] = np.nan
    tests = {
        "not finite": ~finite,
        "constant": ~moving,
        "duplicated": copied,
        "stuck apart": _apart(draws) & (r_hat > HIGHEST_R_HAT),
        "not converged": r_hat > HIGHEST_R_HAT,
        "too short": ~(ess >= LOWEST_ESS) | np.isnan(r_hat),
    }
    passed = "converged" if draws.shape[1] > 1 else "one chain"
    return Diagnosis(ess, r_hat, np.select(list(tests.values()), list(tests), passed))


def _ess_and_r_hat(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from arviz_stats.base import array_stats

    half = draws.shape[2] // 2
    compared = draws if draws.shape[1] > 1 else np.concatenate([draws[..., :half], draws[..., -half:]], 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return array_stats.ess(draws, method="bulk"), array_stats.rhat(compared)


def _has_copies(draws: np.ndarray) -> np.ndarray:
    lively = (draws[..., 1:] != draws[..., :-1]).sum(-1) >= FEWEST_CHANGES_IN_A_COPY
    weights = np.random.default_rng(0).random(draws.shape[-1])
    fingerprints = np.sort(np.where(lively, (draws * weights).sum(-1), np.nan))
    return (fingerprints[:, 1:] == fingerprints[:, :-1]).any(-1)


def _apart(draws: np.ndarray) -> np.ndarray:
    """Whether the central 90% of some chain's draws lies wholly above that of another."""
    low, high = np.quantile(draws, [0.05, 0.95], axis=-1, method="nearest")
    return low.max(-1) > high.min(-1)


def worst(verdicts: pd.Series, by: pd.Series) -> pd.Series:
    ranks = verdicts.map(_RANK).groupby(by).max()
    return pd.Series(_NAMES[ranks.to_numpy(int)], ranks.index)


def settle(posterior: pd.DataFrame, began_apart: np.ndarray) -> pd.Series:
    """Each quantity's verdict, given how its group's chains began and how they fare in the other quantities."""
    verdicts = posterior["verdict"].astype(object)
    unproven = (verdicts == "converged") & ~began_apart[posterior["group"]]
    return _settle_constants(posterior.assign(verdict=verdicts.mask(unproven, "same start")), began_apart)


def objections(posterior: pd.DataFrame, began_apart: np.ndarray) -> pd.Series:
    """By group: the verdict, if any, for which its Monte Carlo errors can't be believed. Takes unsettled verdicts.

    A low ESS is no objection where R-hat passes: it widens the error, which is at least the spread between chains.
    """
    only_imprecise = (posterior["verdict"] == "too short") & posterior["r_hat"].notna()
    passed = np.where(posterior["n_chains"] > 1, "converged", "one chain")
    excused = posterior.assign(verdict=posterior["verdict"].astype(object).mask(only_imprecise, passed))
    found = worst(settle(excused, began_apart), posterior["group"])
    return found.mask(found.isin(SOUND))


def _settle_constants(posterior: pd.DataFrame, began_apart: np.ndarray) -> pd.Series:
    """A quantity is rightly constant if the same chains converge in the others. Else it shares their verdict.

    If all are constant, the posterior may have one state, or the sampler may be unable to move. The first is believed
    only of several chains, in a group that `began_apart` and so reached that state separately.
    """
    verdicts, group = posterior["verdict"], posterior["group"]
    traced = verdicts != "replicates"
    others = group.map(worst(verdicts[traced], group[traced]))
    still = np.where(began_apart[group] & (posterior["n_chains"] > 1), "converged", "frozen")
    others = others.astype(object).mask(others == "constant", still)
    return verdicts.mask((verdicts == "constant") & (others != "converged"), others)

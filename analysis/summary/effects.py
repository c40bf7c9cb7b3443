"""Whether each of a study's effects holds in each cell: by a size that matters, beyond Monte Carlo error."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from thali.analysis.response import TIED_DECIMALS
from thali.analysis.schemas import stack
from thali.analysis.stats.montecarlo import degrees_of_freedom
from thali.analysis.stats.verdicts import VERDICTS
from thali.analysis.summary.measures import Measures
from thali.core.study import Effect, Side

NO_VALUE, UNKNOWN_ERROR = "no value", "unknown error"  # the reasons to withhold `holds` that are not verdicts


def judge_effects(effects: Mapping[str, Effect], measures: Measures) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `effects` table, and `contrasts`, which has every comparison of each effect."""
    weakest, every = [], []
    for name, effect in effects.items():
        claims = enumerate((effect, *effect.also))
        compared = [_judge(claim, effect.least_size, measures).assign(contrast=n) for n, claim in claims]
        stated = {"effect": name, "least_size": effect.least_size, "by_construction": effect.by_construction or None}
        every.append(pd.concat(compared, ignore_index=True).assign(**stated))
        weakest.append(_weakest(every[-1]))
    return stack(weakest, ["row"], ["row"]), stack(every, ["row"], ["row"])


def is_too_small(judged: pd.DataFrame) -> pd.Series:
    """Which rows are above zero beyond Monte Carlo error, and fail only by their least size."""
    return judged["holds"].eq(False).fillna(False) & (judged["low"].round(TIED_DECIMALS) > 0)


def _weakest(compared: pd.DataFrame) -> pd.DataFrame:
    """In each cell: a comparison that fails, else one that can't be judged, else the one that holds most narrowly."""
    ranked = compared.assign(
        standing=compared["holds"].astype(float).fillna(0.5),
        complete=compared.groupby("row")["complete"].transform("all"),
    )
    return ranked.sort_values(["standing", "low", "value"], kind="stable").drop_duplicates("row")


def _weighted(side: Side, weight: float = 1.0) -> Iterator[tuple[float, Side]]:
    """The constants and measures of which a side is a weighted sum."""
    if not side.parts:
        yield weight, side
    weights = (1, -1) if side.quantity == "difference" else [1 / len(side.parts) for _ in side.parts]
    for own, part in zip(weights, side.parts, strict=False):
        yield from _weighted(part, weight * own)


def _judge(claim: Effect, least_size: float, measures: Measures) -> pd.DataFrame:
    compared = _compare(claim, measures)
    verdict, where = _worst_objection(claim, measures)
    has_value = compared["value"].notna()
    reason = verdict.mask(verdict.isna() & compared["low"].isna(), UNKNOWN_ERROR).where(has_value, NO_VALUE)
    holds = (compared["low"] - least_size).round(TIED_DECIMALS) > 0
    return compared.assign(
        holds=holds.astype("boolean").mask(reason.notna()), reason=reason, reason_where=where.where(has_value)
    )


def _worst_objection(claim: Effect, measures: Measures) -> tuple[pd.Series, pd.Series]:
    """In each cell: the worst objection to the chains behind either side, and which chains it is to."""
    sides = (*claim.greater.measures(), *claim.than.measures())
    named = {f"{side.condition} with {side.variant}" if side.variant else side.condition: side for side in sides}
    found = np.array([measures.objection(side) for side in named.values()], object)
    chosen = pd.Index(list(VERDICTS)).get_indexer(pd.Index(found.ravel())).reshape(found.shape).argmax(0)
    verdict = pd.Series(found[chosen, np.arange(measures.n_cells)], dtype=object)
    return verdict, pd.Series(np.array(list(named), object)[chosen], dtype=object).where(verdict.notna())


def _compare(effect: Effect, measures: Measures) -> pd.DataFrame:
    """Errors from the same chains are added, which bounds the total however they are correlated.

    Those from different chains are independent, and combine by Welch's approximation.
    """
    sides, complete = np.zeros((2, measures.n_cells)), np.ones(measures.n_cells, bool)
    errors: dict[tuple[str, str], np.ndarray] = {}
    freedoms = {}
    with np.errstate(invalid="ignore", divide="ignore"):
        for total, whole in zip(sides, (effect.greater, effect.than), strict=True):
            for weight, side in _weighted(whole):
                if side.constant is not None:
                    total += weight * side.constant
                    continue
                found, chains = measures.of(side), (side.condition, side.variant)
                total += weight * found["value"].to_numpy()
                errors[chains] = errors.get(chains, 0) + abs(weight) * found["error"].to_numpy()
                freedoms[chains] = degrees_of_freedom(found["n_chains"].to_numpy())
                complete &= found["complete"].to_numpy() == 1
        error = np.sqrt(np.sum(np.square(list(errors.values())), 0))
        freedom = np.nan_to_num(error**4 / sum(errors[chains] ** 4 / freedoms[chains] for chains in errors), nan=1)
        value, margin = sides[0] - sides[1], stdtrit(freedom, 0.975) * error
        low, high = pd.Series(value - margin), value + margin
    return pd.DataFrame(
        {
            "row": low.index,
            "greater": sides[0],
            "than": sides[1],
            "value": value,
            "mcse": error,
            "low": low,
            "high": high,
            "complete": complete,
        }
    )

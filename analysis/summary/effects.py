"""Whether each of a study's effects holds in each cell, beyond Monte Carlo error."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from thali.analysis.response import TIED_DECIMALS
from thali.analysis.schemas import stack
from thali.analysis.stats.montecarlo import degrees_of_freedom
from thali.analysis.summary.measures import Measures
from thali.core.study import Effect, Side


def judge_effects(effects: Mapping[str, Effect], measures: Measures) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `effects` table, and `contrasts`, which has every comparison of each effect."""
    weakest, every = [], []
    for name, effect in effects.items():
        compared = [_compare(one, measures).assign(contrast=n) for n, one in enumerate((effect, *effect.also))]
        every.append(pd.concat(compared, ignore_index=True).assign(effect=name))
        weakest.append(_weakest(every[-1]))
    return stack(weakest, ["row"], ["row"]), stack(every, ["row"], ["row"])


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
            "holds": (low.round(TIED_DECIMALS) > 0).astype("boolean").mask(low.isna()),
            "complete": complete,
        }
    )

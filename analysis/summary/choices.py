"""The share of choices that go to the first of two test items, pooled over a choice's pairs and over replicates.

Within a pair the rule is Luce's: P(first) = logistic(γ × the log ratio of the two items' probabilities).
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from thali.analysis.inputs import RISING, Response
from thali.analysis.response import pixel_background
from thali.analysis.schemas import long_frame
from thali.analysis.stats.montecarlo import jackknife_error, log_mean_exp, log_means_without_each
from thali.analysis.summary.human import ITEM
from thali.analysis.summary.layout import BatchLayout
from thali.analysis.summary.predictions import FINAL, Pooled
from thali.core.study import Condition, replicates_by_condition

_KEYS = ["row", "variant", *ITEM]
_MEASURES = ("log_ratio", "predicted")


class Choices(NamedTuple):
    pooled: pd.DataFrame  # a row for each cell, variant, condition and choice
    # The shares from each chain `alone`; and `without` each chain, or each replicate where there are several.
    by_chain: pd.DataFrame


class _Rule(NamedTuple):
    """For the pairs of one choice in one condition, with a setting for each series."""

    pairs: np.ndarray  # (pairs, 2)
    slope: np.ndarray  # (series, 1, 1): γ, or −γ where the less probable item is chosen
    background: np.ndarray  # (series, items, 1)

    def log_ratios(self, logs: np.ndarray) -> np.ndarray:
        """From (series, items, any) to (series, pairs, any)."""
        ratios = logs - self.background
        return ratios[:, self.pairs[:, 0]] - ratios[:, self.pairs[:, 1]]

    def measure(self, logs: np.ndarray) -> np.ndarray:
        """(_MEASURES, series, any)."""
        ratios = self.log_ratios(logs)
        return np.stack([ratios, expit(self.slope * ratios)]).mean(2)

    def propagate(self, logs: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """(_MEASURES, series), to first order. Pairs share items and draws, so their errors are added."""
        shares, of_pairs = expit(self.slope * self.log_ratios(logs)), errors[:, self.pairs].sum(-1, keepdims=True)
        return np.stack([of_pairs, np.abs(self.slope) * shares * (1 - shares) * of_pairs]).mean(2)[..., 0]


def pool_choices(
    layout: BatchLayout, pools: Sequence[Pooled], responses: Sequence[Response], conditions: Mapping[str, Condition]
) -> Choices | None:
    """None if no finished task has any."""
    pooled, by_chain = [], []
    for pool in pools:
        groups = layout.groups.iloc[pool.block.group]
        final = np.flatnonzero(pool.block.label == FINAL)
        for (variant, name), places in groups.iloc[final].groupby(["variant", "condition"]).indices.items():
            series = final[places]
            stimuli, rows = conditions[name], groups["row"].to_numpy()[series]
            chains = layout.members["chain"].to_numpy()[pool.block.members[series]]
            for choice, pairs in stimuli.choices.items():
                columns, alone, without = _choose(pool, series, pairs, stimuli, [responses[row] for row in rows])
                keys = {"variant": variant, "condition": stimuli.replicate_of or name, "item": choice}
                pooled.append(pd.DataFrame({"row": rows, **keys, "replicate": name, "n_pairs": len(pairs), **columns}))
                own = {"row": rows[:, None], "chain": chains, "alone": alone, "without": without}
                by_chain.append(long_frame(own).assign(**keys))
    if not pooled:
        return None
    return _over_replicates(pd.concat(pooled, ignore_index=True), pd.concat(by_chain), layout, conditions)


def _choose(
    pool: Pooled, series: np.ndarray, pairs: np.ndarray, stimuli: Condition, responses: Sequence[Response]
) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    """The measures with their errors; and the shares from each chain alone, and without each."""
    logs = pool.by_chain[series]
    slope = np.array([own.gamma if own.link == RISING else -own.gamma for own in responses])
    background = np.zeros((*logs.shape[:2], 1))
    if (against_pixels := np.array([own.background == "pixels" for own in responses])).any():
        background[against_pixels] = pixel_background(stimuli)[:, None]
    rule, n_chains = _Rule(pairs, slope[:, None, None], background), logs.shape[-1]
    with np.errstate(invalid="ignore"):
        together = log_mean_exp(logs)[..., None]
        value, alone, without = map(rule.measure, (together, logs, log_means_without_each(logs)))
        if pool.block.method == "particles":
            # Each run stands for one person, so it chooses by itself.
            each = np.array([own.runs == "each" for own in responses])[:, None]
            value = np.where(each, alone.mean(-1, keepdims=True), value)
            without = np.where(each, (alone.sum(-1, keepdims=True) - alone) / (n_chains - 1 or np.nan), without)
        sampling = jackknife_error(without) if n_chains > 1 else rule.propagate(together, pool.sampling_error[series])
        errors = np.hypot(sampling, rule.propagate(together, pool.predictive_error[series]))
    columns = dict(zip(_MEASURES, value[..., 0], strict=True), n_chains=np.full(len(series), n_chains))
    return columns | {f"{name}_mcse": own for name, own in zip(_MEASURES, errors, strict=True)}, alone[1], without[1]


def _over_replicates(
    each: pd.DataFrame, by_chain: pd.DataFrame, layout: BatchLayout, conditions: Mapping[str, Condition]
) -> Choices:
    """The spread of the replicates holds all Monte Carlo error: that of their chains, and that of their stimuli."""
    replicates = replicates_by_condition(conditions)
    order = [(whole, choice) for whole, names in replicates.items() for choice in conditions[names[0]].choices]
    each["place"] = pd.MultiIndex.from_tuples(order).get_indexer(pd.MultiIndex.from_frame(each[ITEM]))
    each["chain"] = each["replicate"].map({name: n for own in replicates.values() for n, name in enumerate(own)})
    each = each.sort_values(["row", "place", "chain"], ignore_index=True)
    grouped, several = each.groupby(_KEYS, sort=False), any(len(own) > 1 for own in replicates.values())

    pooled = grouped[["n_pairs"]].first().assign(n_replicates=grouped.size())
    pooled["n_independent"] = grouped.size() if several else grouped["n_chains"].first()
    for name in _MEASURES:
        pooled[name] = grouped[name].mean().mask(grouped[name].count() < grouped.size())
        pooled[f"{name}_mcse"] = grouped[name].sem() if several else grouped[f"{name}_mcse"].first()
    pooled = pooled.reset_index()
    pooled["complete"] = layout.complete.to_numpy()[pooled["row"]]
    if not several:
        return Choices(pooled, by_chain)
    shares = grouped["predicted"]
    each["without"] = (shares.transform("sum") - each["predicted"]) / (shares.transform("size") - 1).replace(0, np.nan)
    alone = by_chain.groupby([*_KEYS, "chain"], as_index=False)["alone"].mean()
    return Choices(pooled, alone.merge(each[[*_KEYS, "chain", "without"]], how="outer"))

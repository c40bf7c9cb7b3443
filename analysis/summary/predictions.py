"""Pools each test item's probability over draws and chains, and applies the response rule."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from thali.analysis.inputs import Response
from thali.analysis.response import TIED_DECIMALS, Luce, pixel_background
from thali.analysis.schemas import long_frame, stack
from thali.analysis.stats.montecarlo import error_of_log_mean, jackknife_error, log_mean_exp, log_means_without_each
from thali.analysis.summary.answers import ItemRule, asks_for_answer
from thali.analysis.summary.layout import BatchLayout, StackedDraws, numbers
from thali.core.study import Condition

FINAL = -1  # in place of the number of objects seen, for the prediction made after them all
DOMINANCE = 1.0  # nats by which a prediction falls without the chain that dominates it
STRAY_SHIFT = 0.05  # of the range of a condition's responses

POOLED = ["log_predictive", "mcse", "predicted", "predicted_mcse", "dominant_chain", "stray", "n_chains"]


class Pooled(NamedTuple):
    """A block's log probabilities, before any response rule."""

    block: StackedDraws
    by_chain: np.ndarray  # (series, items, chains)
    sampling_error: np.ndarray  # (series, items)
    predictive_error: np.ndarray  # (series, items)


class Predictions(NamedTuple):
    pooled: pd.DataFrame  # a row for each group, number of objects seen and item
    by_chain: pd.DataFrame  # final responses from each chain `alone`, and from the rest `without` it


def pool_predictions(layout: BatchLayout, predictions: pa.Table) -> list[Pooled]:
    seen, item = numbers(predictions["seen"].cast(pa.int64()), FINAL), numbers(predictions["item"])
    errors = numbers(predictions["error"], 0.0)
    pooled = []
    for block in layout.blocks(predictions, "log_probabilities", seen, item):
        by_chain = log_mean_exp(block.draws)
        with np.errstate(invalid="ignore"):
            weights = np.exp(by_chain - log_mean_exp(by_chain)[..., None])
            # An error bound need not average out over draws or chains, so it is carried whole.
            predictive_error = np.nan_to_num(weights * errors[block.rows], posinf=np.inf).mean(-1)
        parts = by_chain, error_of_log_mean(block.draws, block.method), predictive_error
        pooled.append(Pooled(block, *(part[block.source] for part in parts)))
    return pooled


def respond(
    layout: BatchLayout, pools: list[Pooled], responses: Sequence[Response], conditions: Mapping[str, Condition]
) -> Predictions:
    """Apply each cell's rule."""
    pooled, by_chain, rules = [], [], Luce.of(responses)
    averaged = np.array([response.runs == "average" for response in responses])
    links = np.array([response.link for response in responses])
    asks = {name: asks_for_answer(conditions[name]) for name in layout.groups["condition"].unique()}
    for pool in pools:
        block = pool.block
        chains = layout.members["chain"].to_numpy()[block.members]
        groups = layout.groups.iloc[block.group]
        luce, answers = rules.take(groups["row"].to_numpy()), np.array([asks[name] for name in groups["condition"]])
        rule = ItemRule(luce, answers, np.zeros(answers.shape), links[groups["row"].to_numpy()])
        for name in groups["condition"][luce.background].unique():
            rule.background[luce.background & (groups["condition"] == name).to_numpy()] = pixel_background(
                conditions[name]
            )
        with np.errstate(invalid="ignore"):
            columns, alone, without = _respond(pool, rule, chains, averaged[groups["row"].to_numpy()])
        keys = {"group": block.group[:, None], "seen": block.label[:, None], "position": np.arange(alone.shape[1])}
        pooled.append(long_frame(keys | columns))
        final = block.label == FINAL
        keys = {"group": block.group[final, None, None], "position": np.arange(alone.shape[1])[:, None]}
        by_chain.append(
            long_frame(keys | {"chain": chains[final, None], "alone": alone[final], "without": without[final]})
        )
    return Predictions(
        layout.describe(stack(pooled, ["group", "seen", "position", *POOLED], ["group", "seen"])),
        layout.describe(stack(by_chain, ["group", "position", "chain", "alone", "without"], ["group"])),
    )


def _respond(
    pool: Pooled, rule: ItemRule, chains: np.ndarray, averaged: np.ndarray
) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    method, n_chains = pool.block.method, chains.shape[1]
    log_predictive, logs_without = log_mean_exp(pool.by_chain), log_means_without_each(pool.by_chain)
    alone = rule.respond(pool.by_chain)
    predicted, without = rule.respond(log_predictive), rule.respond(logs_without)
    if method == "particles":
        # Each replicate stands for one person, so it responds by itself.
        predicted = np.where(averaged[:, None], predicted, alone.mean(-1))
        others = (alone.sum(-1, keepdims=True) - alone) / (n_chains - 1 or np.nan)
        without = np.where(averaged[:, None, None], without, others)
    from_sampling = jackknife_error(without) if n_chains > 1 else rule.propagate(log_predictive, pool.sampling_error)

    dominated = (log_predictive - logs_without.min(-1) > DOMINANCE) & (method == "chain")
    highest = pool.by_chain.argmax(-1)
    shift = np.abs(np.take_along_axis(without, highest[..., None], -1)[..., 0] - predicted)
    columns = {
        "log_predictive": log_predictive,
        "mcse": np.hypot(pool.sampling_error, pool.predictive_error),
        "predicted": predicted,
        "predicted_mcse": np.hypot(from_sampling, rule.propagate(log_predictive, pool.predictive_error)),
        "dominant_chain": np.where(dominated, np.take_along_axis(chains, highest, 1), np.nan),
        "stray": dominated & (shift.round(TIED_DECIMALS) > STRAY_SHIFT * np.ptp(predicted, axis=1, keepdims=True)),
        "n_chains": np.array(n_chains),
    }
    return columns, alone, without

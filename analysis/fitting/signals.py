"""From outputs to *signals*: the model's view of each stimulus, of shape (stimuli, options, settings)."""

from collections.abc import Iterator

import numpy as np

from thali.analysis.fitting.questions import Questions
from thali.analysis.fitting.scale import Scale
from thali.analysis.inputs import Batch
from thali.analysis.stats.montecarlo import log_mean_exp
from thali.analysis.summary.layout import BatchLayout, StackedDraws, numbers

TABLES = {"trial": "forecasts", "value": "expectations"}
LEAST_LOG_CHANCE = -15.0  # of a level; certainty can't be interpolated
IMPOSSIBLE = 20.0  # nats below the least probable of the possible items


def source_table(questions: Questions) -> str:
    return TABLES.get(questions.form, "predictions")


def read_outputs(batch: Batch, questions: Questions) -> dict[int, np.ndarray]:
    """For each cell whose tasks are all done, pooled over its chains. What it did not produce is NaN."""
    layout = BatchLayout(batch)
    outputs = np.full((len(batch.cells), questions.size), np.nan)
    rows, starts = layout.groups["row"].to_numpy(), layout.groups["condition"].map(questions.starts).to_numpy(int)
    for block, pooled in _pooled(layout, batch, source_table(questions)):
        width = pooled.shape[1]
        first = starts[block.group] + block.label * width
        outputs[rows[block.group, None], first[:, None] + np.arange(width)] = pooled[block.source]
    cells = numbers(batch.cells["cell"])
    return {int(cells[row]): outputs[row] for row in np.flatnonzero(layout.complete)}


def _pooled(layout: BatchLayout, batch: Batch, name: str) -> Iterator[tuple[StackedDraws, np.ndarray]]:
    table = getattr(batch, name)
    if name == "predictions":
        table = table.filter(table["seen"].is_null())
    zeros = np.zeros(len(table), int)
    if name == "predictions":
        for block in layout.blocks(table, "log_probabilities", zeros, numbers(table["item"])):
            yield block, log_mean_exp(log_mean_exp(block.draws))
    elif name == "forecasts":
        for block in layout.blocks(table, "log_probabilities", numbers(table["level"]), zeros):
            yield block, log_mean_exp(block.draws[:, 0].swapaxes(1, 2))
    else:
        for block in layout.blocks(table, "mean", zeros, zeros):
            yield block, block.draws[:, 0].mean(1)


def standardises(questions: Questions, scale: Scale) -> bool:
    return questions.form == "item" and scale.categorical and scale.distribution.in_standard_units


def signals_of(outputs: np.ndarray, questions: Questions, scale: Scale, background: bool) -> np.ndarray:
    """From outputs of shape (outputs, settings)."""
    if background:
        outputs = outputs - np.reshape(questions.background, (-1, 1))
    if questions.along is not None:
        below, above = outputs[questions.places.T]
        return (below + questions.along[:, None] * (above - below))[:, None]
    if standardises(questions, scale):
        return in_standard_units(outputs)[questions.places]
    signals = outputs[questions.places]
    if questions.form == "options":  # two impossible options are alike
        return np.maximum(signals, -1e100)
    if questions.form == "label":
        with np.errstate(divide="ignore"):
            return np.hstack([np.log(-np.expm1(np.minimum(signals, 0))), signals])
    return signals


def smooth_signals(outputs: np.ndarray, questions: Questions, scale: Scale, background: bool) -> np.ndarray:
    """The same for an emulator, which can't interpolate certainty."""
    whole_items = questions.form in ("item", "options")
    signals = signals_of(_finite(outputs) if whole_items else outputs, questions, scale, background)
    if not whole_items and questions.has_levels:
        signals = np.maximum(signals, LEAST_LOG_CHANCE)
    if questions.form in ("trial", "options"):  # what options share doesn't matter, and would distract the emulator
        return np.where(questions.offered[..., None], signals - signals[:, :1], 0)
    return signals


def in_standard_units(logs: np.ndarray) -> np.ndarray:
    """Of (items, settings)."""
    logs = _finite(logs)
    spread = logs.std(0).round(9)
    return (logs - logs.mean(0)) / np.where(spread, spread, 1)


def _finite(outputs: np.ndarray) -> np.ndarray:
    least = np.where(np.isfinite(outputs), outputs, 0).min(0)
    return np.maximum(outputs, least - IMPOSSIBLE)

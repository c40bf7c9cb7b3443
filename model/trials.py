"""A condition as a learner meets it: on each trial a vector of cues, and an outcome that is one of a few levels."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import SettingError
from thali.model.data_table import as_table, count_levels
from thali.model.encoding import flatten

NO_FEEDBACK = -1
ROUNDING = 1e-6  # by so much may a forecast miss being a probability


class TrialDesign(NamedTuple):
    """What a learner may know before its first trial."""

    n_cues: int
    n_levels: int  # of the outcome
    n_trials: int
    n_dimensions: int  # the columns or pixels from which the cues come
    dimension: np.ndarray  # (cues,): each cue's. A categorical column has a cue for each level, and any other has one.
    stimuli: np.ndarray  # (stimuli, cues): the distinct training stimuli, in the order of their first trials


class TrialSequence(NamedTuple):
    design: TrialDesign
    cues: np.ndarray  # (trials, cues)
    outcomes: np.ndarray  # (trials,): the level, or NO_FEEDBACK

    def part(self, trials: slice | np.ndarray) -> "TrialSequence":
        return TrialSequence(self.design, _read_only(self.cues[trials]), _read_only(self.outcomes[trials]))


@lru_cache(maxsize=16)
def as_trials(objects: Objects, missing_cue: float = math.nan) -> TrialSequence:
    """Its arrays are shared by every run, so they are read-only."""
    cues, dimension, outcomes, levels = _from_images(objects) if objects.kind == "images" else _from_table(objects)
    cues = np.where(np.isnan(cues), missing_cue, cues)
    counts = cues.shape[1], levels, len(cues), len(set(dimension.tolist()))
    design = TrialDesign(*counts, _read_only(dimension.astype(np.int64)), distinct_rows(cues))
    return TrialSequence(design, _read_only(cues), _read_only(outcomes.astype(np.int64)))


def distinct_rows(cues: np.ndarray) -> np.ndarray:
    _, first = np.unique(np.nan_to_num(cues, nan=np.inf), return_index=True, axis=0)
    return _read_only(cues[np.sort(first)])


def _from_images(images: Objects) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    if len(images.categories) < 2 or not len(images):
        raise SettingError(
            "model: a learner needs an outcome on its trials, so images need labels of two or more kinds"
        )
    cues = flatten(images)
    labels = np.full(len(images), NO_FEEDBACK) if images.labels is None else images.labels
    return cues, np.arange(cues.shape[1]), labels, len(images.categories)


def _from_table(objects: Objects) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    table = as_table(objects)
    if len(table.targets) != 1:
        raise SettingError("model: a learner needs one target column, the outcome of each trial")
    (target,) = table.targets
    if (levels := count_levels(table.columns[target])) < 2:
        raise SettingError(f"model: column {table.columns[target].name} needs two or more levels, to be an outcome")
    parts = []
    for position, column in enumerate(table.columns):
        entries = table.values[:, [position]]
        if column.type == "categorical":
            entries = np.where(np.isnan(entries), np.nan, entries == np.arange(len(column.levels)))
        if position != target:
            parts.append(entries)
    dimension = np.repeat(np.arange(len(parts)), np.array([part.shape[1] for part in parts], int))
    outcomes = np.nan_to_num(table.values[:, target], nan=NO_FEEDBACK)
    return np.hstack([np.empty((len(table), 0)), *parts]), dimension, outcomes, levels


def _read_only(values: np.ndarray) -> np.ndarray:
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


def forecast_wanted(levels: int) -> str:
    vector = f"a vector of {levels} probabilities, one for each level of the outcome"
    return f"the probability of outcome 1, or {vector}" if levels == 2 else vector


def log_forecasts(
    name: str, chances: np.ndarray, trials: TrialSequence, first: int | None = 0, strict: bool = True
) -> np.ndarray:
    """The logs of (runs, trials, levels), which is used up. `first` is the first trial's position; None for a test.

    A forecast that is no probability is refused. Unless `strict`, its run's forecasts become NaN instead.
    """
    with np.errstate(all="ignore"):
        totals = (chances.reshape(-1, chances.shape[-1]) @ np.ones(chances.shape[-1])).reshape(chances.shape[:-1])
        if not (
            chances.min(initial=0) >= 0
            and 1 - ROUNDING <= totals.min(initial=1) <= totals.max(initial=1) <= 1 + ROUNDING
        ):
            wrong = ~((chances >= -ROUNDING).all(-1) & (np.abs(totals - 1) <= ROUNDING))
            if strict and wrong.any():
                run, trial = np.argwhere(wrong)[0]
                place = "for a test item" if first is None else f"on trial {first + trial + 1}"
                raise SettingError(f"model: {place}, {name} {_fault(chances[run, trial], trials.cues[trial])}")
            chances = chances.clip(0, 1)
            chances[wrong.any(1)] = np.nan
        return np.log(chances, out=chances)


def _fault(chances: np.ndarray, cues: np.ndarray) -> str:
    if np.isnan(chances).any() and np.isnan(cues).any():
        return "forecast NaN. A cue is missing there, and so is NaN. To count it as absent, set missing_cue = 0.0"
    shown = ", ".join(f"{chance:.4g}" for chance in chances)
    return f"gave the outcomes the probabilities {shown}. They must lie between 0 and 1, and sum to 1"


def element_names(name: str, shape: tuple[int, ...]) -> list[str]:
    """`error` for a number, and `weights[0]`, `weights[1]` and so on for an array."""
    return [f"{name}[{','.join(map(str, place))}]" if shape else name for place in np.ndindex(shape)]

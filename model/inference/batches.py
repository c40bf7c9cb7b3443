"""A deterministic learner at many settings in one call."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from thali.model.inference.rehearsal import opening
from thali.model.inference.runs import Begin, LearnerRuns, Shapes
from thali.model.protocol import Arrays
from thali.model.trials import TrialSequence

SETTINGS_AT_ONCE = 128  # each holds a state in memory


def in_parts(begin: Begin, batch: Arrays) -> Iterator[LearnerRuns]:
    count = len(next(iter(batch.values())))
    for first in range(0, count, SETTINGS_AT_ONCE):
        varied = {name: values[first : first + SETTINGS_AT_ONCE] for name, values in batch.items()}
        yield begin(min(SETTINGS_AT_ONCE, count - first), None, varied)


def for_each_setting(begin: Begin, use: Callable[[LearnerRuns], np.ndarray], batch: Arrays) -> np.ndarray:
    return np.concatenate(list(map(use, in_parts(begin, batch))))


def inner_shapes(begin: Begin, trials: TrialSequence, names: Sequence[str]) -> Shapes:
    if not names:
        return {}
    sample = begin(1, np.random.default_rng(0), {})
    sample.forecasts(opening(trials))
    return sample.measure(names)


@dataclass
class LearnerBatch:
    """A `BatchFunction` of forecasts. It can stop after `until` trials, since no forecast depends on a later trial."""

    begin: Begin
    trials: TrialSequence
    inner_names: Sequence[str]

    def __call__(self, batch: Arrays, until: int | None = None) -> np.ndarray:
        trials = self.trials.part(slice(until))
        return for_each_setting(self.begin, lambda runs: runs.forecasts(trials), batch)

    def inner(self, batch: Arrays, until: int | None = None) -> Arrays:
        """Each inner value: (settings, trials). It is NaN at a setting where the learner is undefined."""
        shapes, parts = inner_shapes(self.begin, self.trials, self.inner_names), []
        for runs in in_parts(self.begin, batch) if shapes else ():
            runs.shapes = shapes
            undefined = np.isnan(runs.present(range(len(self.trials.cues))[:until])).any(2)
            parts.append({name: np.where(undefined, np.nan, values) for name, values in runs.inner().items()})
        return {name: np.vstack([own[name] for own in parts]) for name in (parts[0] if parts else ())}

"""A few trials in plain Python, which find a learner's mistakes before any work, and show what it keeps on `self`."""

import copy
import dataclasses
import inspect
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Real
from types import FunctionType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from thali.core.validate import SettingError
from thali.model.inference.reach import METHODS, Reach
from thali.model.inference.runs import Begin, PythonRuns, attributes_of
from thali.model.trials import NO_FEEDBACK, TrialSequence, distinct_rows

TRIALS, REPEATED_TRIALS = 8, 300
MOST_ENTRIES = 2000
Seen = dict[str, list[Any]]  # the values that each attribute had
_rehearsed: WeakKeyDictionary[type, dict[tuple, Seen]] = WeakKeyDictionary()


def kind_of(value: Any) -> Any:
    """What of a parameter decides which code runs, more than its number does."""
    return value if isinstance(value, str | bool) else (type(value), np.shape(value) if hasattr(value, "shape") else ())


@contextmanager
def explained(name: str, functions: list[FunctionType]) -> Iterator[None]:
    """Turns an error in these functions into one line that says where it was."""
    try:
        with np.errstate(all="ignore"):
            yield
    except SettingError:
        raise
    except Exception as error:
        own = {(function.__code__.co_filename, function.__code__.co_name) for function in functions}
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if (frame.filename, frame.name) in own]
        place = f" in {frames[-1].name} ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
        advice = ". The cues are shared, so change a copy of them" if "read-only" in str(error) else ""
        raise SettingError(f"model: {name} raised {type(error).__name__}{place}: {error}{advice}") from None


def rehearse(learner: Any, reach: Reach, trials: TrialSequence, prepare: Callable[[Seen], Begin]) -> Begin:
    """What `prepare` makes of the attributes' values. A class is tried once for each kind of setting and study."""
    known = _rehearsed.setdefault(type(learner), {})
    kinds = [(name, kind_of(value)) for name, value in attributes_of(learner, reach).items()]
    key = (reach.digest if learner.compiled else "", *trials.design[:2], trials.design.n_dimensions, *kinds)
    if key in known:
        return prepare(known[key])
    _check_definition(learner, reach)
    with explained(reach.name, reach.functions):
        seen = _step_by_step(learner, reach, _affordable(opening(trials)) if learner.compiled else opening(trials))
    begin, longer = prepare(seen), trials.part(slice(REPEATED_TRIALS))
    with explained(reach.name, reach.functions):
        _require_same(reach, *(begin(1, np.random.default_rng(0), {}).forecasts(longer) for _ in range(2)))
    known[key] = seen
    return begin


def opening(trials: TrialSequence) -> TrialSequence:
    """The first few trials, and the first few that have feedback. Where none has, they are given some."""
    if not len(taught := np.flatnonzero(trials.outcomes != NO_FEEDBACK)):
        trials = trials._replace(outcomes=np.zeros_like(trials.outcomes))
    return trials.part(np.union1d(np.arange(len(trials.cues))[:TRIALS], taught[:TRIALS]))


def _affordable(trials: TrialSequence) -> TrialSequence:
    """Loops that are written to be compiled take too long in Python over many large stimuli."""
    if trials.design.stimuli.size <= MOST_ENTRIES:
        return trials
    return trials._replace(design=trials.design._replace(stimuli=distinct_rows(trials.cues)))


def _check_definition(learner: Any, reach: Reach) -> None:
    name, base = reach.name, reach.base
    if not callable(learner.compile):
        raise SettingError(f"model: to compile {name}, write compiled = True, and not compile")
    for taken in (
        field.name for field in dataclasses.fields(learner) if field.name == "rng" or hasattr(base, field.name)
    ):
        advice = "Give the parameter another name" if callable(getattr(base, taken, dir)) else "Remove its annotation"
        raise SettingError(f"model: {taken} has a meaning for every learner, so it is no parameter of {name}. {advice}")
    if "rng" in reach.assigned:
        raise SettingError(f"model: {name} sets self.rng. Leave that out, since each run is given its own generator")
    for method in METHODS:
        wanted = list(inspect.signature(getattr(base, method)).parameters)
        try:
            inspect.signature(getattr(learner, method)).bind(*wanted[1:])
        except TypeError:
            raise SettingError(f"model: {name} must define {method} as {method}({', '.join(wanted)})") from None
    if not isinstance(learner.inner, tuple | list) or not all(isinstance(own, str) for own in learner.inner):
        raise SettingError(f'model: {name}.inner must be a list of names, such as ["error"], not {learner.inner!r}')
    for absent in (own for own in learner.inner if own not in reach.assigned and not hasattr(learner, own)):
        raise SettingError(f"model: {name}.inner names {absent!r}, and no method sets self.{absent}")


def _require_same(reach: Reach, one: np.ndarray, other: np.ndarray) -> None:
    if not np.allclose(np.exp(one), np.exp(other), rtol=1e-9, atol=1e-12):
        raise SettingError(
            f"model: two runs of {reach.name} with one seed gave different forecasts. Take random numbers only from "
            "self.rng, keep all that it learns on self, and let no attribute be a view of another"
        )


def _step_by_step(learner: Any, reach: Reach, trials: TrialSequence) -> Seen:
    """The second run is replaced by its copy before each trial, as a fit and a test item replace runs."""
    first, second = (PythonRuns(learner, reach, trials, 1, np.random.default_rng(0), {}) for _ in range(2))
    seen: Seen = {name: [value] for name, value in vars(first.runs[0]).items()}
    for trial in range(len(trials.cues)):
        second = second.copy()
        if learner.compiled:  # there, two attributes that were one array become two
            state = vars(second.runs[0])
            state |= {name: copy.copy(value) for name, value in state.items() if isinstance(value, np.ndarray)}
        _require_same(reach, *(runs.forecasts(trials.part(slice(trial, trial + 1)), trial) for runs in (first, second)))
        for name, value in vars(first.runs[0]).items():
            seen.setdefault(name, []).append(value)
    for name in learner.inner:
        value = getattr(first.runs[0], name, None)
        if not (value is None or isinstance(value, Real) or np.asarray(value).dtype.kind in "biuf"):
            raise SettingError(f"model: the inner value {name} of {reach.name} must be a number or an array of them")
    return seen

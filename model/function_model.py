"""A model made from a plain function that forecasts a whole sequence of trials."""

import dataclasses
import inspect
import typing
from collections.abc import Callable, Mapping
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np

from thali.core.validate import SettingError
from thali.model.inference.reach import plain
from thali.model.inference.rehearsal import explained, kind_of
from thali.model.inference.runs import as_parameter
from thali.model.protocol import Arrays, Model
from thali.model.trial_model import TrialModel
from thali.model.trials import NO_FEEDBACK, TrialSequence, element_names, forecast_wanted, log_forecasts

SUPPLIED = ("design", "rng")
ALTERED_FROM = 6  # so many trials, in turn
_rehearsed: WeakKeyDictionary[type, set[tuple]] = WeakKeyDictionary()


def model_of(function: Callable[..., Any]) -> type[Model]:
    """The model whose forecasts are `function(cues, outcomes, ...)`. Its further arguments are the parameters.

    `cues` has a row for each trial. `outcomes` holds each trial's level as a float, which is NaN where there was no
    feedback. The function returns each trial's forecast, from earlier outcomes only: (trials, levels), or for two
    levels just the probability of level 1. It may return `forecasts, {"error": errors}` to give inner values too.
    An argument named `design` gets the `TrialDesign`. One named `rng` gets a generator, and makes the model random.
    """
    inside = plain(function)
    if not inspect.isfunction(inside):
        raise SettingError(f"model: model_of takes a function, not {function!r}")
    name, arguments = inside.__name__, list(inspect.signature(function).parameters.values())
    if [own.kind <= own.POSITIONAL_OR_KEYWORD for own in arguments[:2]] != [True, True]:
        raise SettingError(f"model: the first two arguments of {name} must be the cues and the outcomes")
    for own in arguments[2:]:
        if own.kind not in (own.POSITIONAL_OR_KEYWORD, own.KEYWORD_ONLY):
            raise SettingError(f"model: each parameter of {name} needs a name by which it can be set, unlike {own}")
        if hasattr(_FunctionModel, own.name):
            raise SettingError(f"model: {own.name} has a meaning for every model, so give that parameter another name")
    try:
        hints = typing.get_type_hints(inside)
    except NameError:  # an annotation that exists only for type checkers
        hints = {}
    fields = [_field(own, hints) for own in arguments[2:] if own.name not in SUPPLIED]
    supplied = tuple(own.name for own in arguments[2:] if own.name in SUPPLIED)
    members = {"_function": staticmethod(function), "_supplied": supplied, "__doc__": inside.__doc__}
    cls = dataclasses.make_dataclass(name, fields, bases=(_FunctionModel,), namespace=members, kw_only=True, eq=False)
    cls.__module__, cls.__qualname__ = inside.__module__, inside.__qualname__
    return cls


def _field(argument: inspect.Parameter, hints: Mapping[str, Any]) -> Any:
    default = argument.default.tolist() if isinstance(argument.default, np.ndarray) else argument.default
    annotation = hints.get(argument.name, type(default) if type(default) in (float, bool) else Any)
    if default is argument.empty:
        return argument.name, annotation
    if isinstance(default, dict | set):
        return argument.name, annotation, dataclasses.field(default_factory=default.copy)
    return (
        argument.name,
        annotation,
        dataclasses.field(default=tuple(default) if isinstance(default, list) else default),
    )


class _FunctionModel(TrialModel):
    _function: ClassVar[Any]
    _supplied: ClassVar[tuple[str, ...]]

    def _is_random(self) -> bool:
        return "rng" in self._supplied

    def _parameters(self) -> dict[str, Any]:
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {field.name: as_parameter(getattr(self, field.name), field.type) for field in fields}

    def _call(self, trials: TrialSequence, rng: np.random.Generator) -> tuple[np.ndarray, Arrays]:
        """The probabilities (trials, levels), and the inner values. The function may change what it is given."""
        name, count, levels = type(self).__name__, len(trials.cues), trials.design.n_levels
        supplied = {"design": trials.design._replace(n_trials=count), "rng": rng}
        outcomes = np.where(trials.outcomes == NO_FEEDBACK, np.nan, trials.outcomes)
        arguments = self._parameters() | {own: supplied[own] for own in self._supplied}
        found = self._function(trials.cues.copy(), outcomes, **arguments)
        has_inner = isinstance(found, tuple) and len(found) == 2 and isinstance(found[1], Mapping)
        forecasts, inner = found if has_inner else (found, {})
        chances = np.array(forecasts, float)
        if chances.shape == (count,) and levels == 2:
            chances = np.column_stack([1 - chances, chances])
        if chances.shape != (count, levels):
            given = "None" if forecasts is None else f"an array of shape {chances.shape}"
            raise SettingError(
                f"model: for each of the {count} trials, {name} must return {forecast_wanted(levels)}, not {given}"
            )
        elements: Arrays = {}
        for key, values in ((str(key), np.asarray(values, float)) for key, values in inner.items()):
            if values.shape[:1] != (count,):
                raise SettingError(f"model: the inner value {key} of {name} needs one entry for each of {count} trials")
            elements |= dict(zip(element_names(key, values.shape[1:]), values.reshape(count, -1).T, strict=True))
        return chances, elements

    def _play(self, trials: TrialSequence, rng: np.random.Generator) -> tuple[np.ndarray, Arrays]:
        chances, inner = self._call(trials, rng)
        return log_forecasts(type(self).__name__, chances[None], trials)[0], inner

    def _transfer(self, trials: TrialSequence, items: TrialSequence, rng: np.random.Generator) -> np.ndarray:
        """Each item is one more trial. Its outcome can be any, since its forecast does not depend on it."""
        outcomes, state, found = np.append(trials.outcomes, 0), rng.bit_generator.state, []
        for cues in items.cues:
            rng.bit_generator.state = state
            found.append(self._call(TrialSequence(trials.design, np.vstack([trials.cues, cues]), outcomes), rng)[0][-1])
        return log_forecasts(type(self).__name__, np.array([found]), items, None)[0]

    def _rehearse(self, trials: TrialSequence) -> None:
        known = _rehearsed.setdefault(type(self), set())
        if (key := (*trials.design[:2], *map(kind_of, self._parameters().values()))) not in known:
            with explained(type(self).__name__, [plain(self._function)]):
                self._refuse_peeking(trials)
            known.add(key)

    def _refuse_peeking(self, trials: TrialSequence) -> None:
        name, usual = type(self).__name__, np.exp(self._play(trials, np.random.default_rng(0))[0])

        def first_change(outcomes: np.ndarray) -> float:
            chances = self._call(trials._replace(outcomes=outcomes), np.random.default_rng(0))[0]
            return min(
                np.flatnonzero(~np.isclose(chances, usual, rtol=1e-9, atol=1e-9).all(1)).tolist(), default=np.inf
            )

        if first_change(trials.outcomes) < np.inf:
            raise SettingError(
                f"model: two calls of {name} gave different forecasts. Take random numbers only from an argument "
                "named rng, and keep nothing from one call to the next"
            )
        taught = np.flatnonzero(trials.outcomes != NO_FEEDBACK)
        for part in np.array_split(taught, min(ALTERED_FROM, len(taught))) if len(taught) else ():
            altered, later = trials.outcomes.copy(), taught[taught >= part[-1]]
            altered[later] = (altered[later] + 1) % trials.design.n_levels
            if (trial := first_change(altered)) <= part[-1]:
                raise SettingError(
                    f"model: {name} peeks: its forecast on trial {trial + 1} changed with the outcome of that trial or "
                    "of a later one. Forecast each trial before learning from it, and take the number of levels from "
                    "an argument named design"
                )

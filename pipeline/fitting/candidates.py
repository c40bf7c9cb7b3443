"""Which models are fitted, and for each what is free and what is fixed."""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.search import OWN_SECTIONS, Candidate
from thali.analysis.fitting.space import key_of
from thali.pipeline.config.choice import Choice
from thali.pipeline.config.experiment import RUN_WIDE, Experiment
from thali.pipeline.config.sweeps import Sweep, parse_value
from thali.pipeline.errors import InputError, listing, suggestion
from thali.pipeline.fitting.bounds import is_fitted, parse_parameter, refuse_if_inferred
from thali.pipeline.fitting.settings import MOST_POINTS, FitSettings
from thali.pipeline.fitting.vectors import by_key, middle

LOG_FROM = 10  # a swept key whose values span this factor is fitted on a log scale
MOST_MODELS = 100
Wishes = dict[str, tuple[str, Any]]  # config key -> where it was written, and what
Usual = Mapping[str, Bounds | float]


def read_candidates(experiment: Experiment, settings: FitSettings, under: Callable[[str], Usual]) -> list[Candidate]:
    """`under` gives the likelihood's own parameters, under a `response.link`."""
    shared = {key: _wish(experiment, f"fit.parameters.{key}", value) for key, value in settings.parameters.items()}
    if settings.models:
        entries, swept = _named(experiment, settings), {}
    else:
        entries, swept = _from_sweep(experiment), _swept_bounds(experiment, shared)
    candidates, used = [], set()
    for name, own in entries.items():
        given = {key: value for key, (_, value) in (shared | own).items()}
        choice = experiment.choice(given)
        usual = under(choice.value("response.link", given))
        known = [*usual, *(key for key in (*choice.groups, *choice.settings, *given) if _can_set(choice, key))]
        for key in (key for key in own if key not in known):
            raise InputError(f"{own[key][0]}: {name} has no key {key}. {suggestion(key, known)}")
        wishes = {key: wish for key, wish in (swept | shared | own).items() if key in known}
        used |= set(wishes)
        candidates.append(_candidate(experiment, name, choice, wishes, usual))
    for key in (key for key in shared if key not in used):
        raise InputError(f"fit.parameters.{key}: no model that is fitted has this key. {suggestion(key, known)}")
    return candidates


def swept_numbers(experiment: Experiment) -> dict[str, list[float]]:
    sweeps = experiment.grid.sweeps
    for key in (key for key, sweep in sweeps.items() if sweep.count > MOST_POINTS):
        raise InputError(f"{key} has {sweeps[key].count:,} values, and a fit simulates at most {MOST_POINTS:,} points")
    numeric = {key: sorted(set(sweep)) for key, sweep in sweeps.items() if all(map(_is_number, sweep))}
    return {key: values for key, values in numeric.items() if len(values) > 1}


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _can_set(choice: Choice, key: str) -> bool:
    """`response.gamma` is a key only where the likelihood has it."""
    return choice.has(key) and key.partition(".")[0] not in RUN_WIDE and key != "response.gamma"


def _wish(experiment: Experiment, place: str, value: Any) -> tuple[str, Any]:
    request = experiment.request
    if request.arguments and place in request.overrides and isinstance(value, str) and not is_fitted(value):
        value = parse_value(place, value) if ".parameters." in place else value
    if isinstance(value, Sweep):
        raise InputError(f"{place} takes one value, or bounds: linear(LOW, HIGH) or log(LOW, HIGH)")
    return place, value


def _named(experiment: Experiment, settings: FitSettings) -> dict[str, Wishes]:
    typed = experiment.request.overrides
    for key in (key for key in typed if key in ("model", "model._target_") or key in experiment.grid.sweeps):
        raise InputError(
            f"{key} can't be {'swept' if key in experiment.grid.sweeps else 'chosen'} here, since fit.models names the "
            "models. Change one with fit.models.NAME.KEY=VALUE, or leave it out with fit.models.NAME=null."
        )
    entries: dict[str, Wishes] = {}
    for path, value in settings.models.items():
        name, _, key = path.partition(".")
        if key:
            entries.setdefault(name, {})[key] = _wish(experiment, f"fit.models.{path}", value)
        elif value is not None:
            raise InputError(f"fit.models.{name} holds a model's settings, such as fit.models.{name}.model=ibp")
    for name in (name for name in settings.models if "." not in name and name not in entries):
        raise InputError(f"fit.models.{name} has no settings. {suggestion(name, entries)}")
    kept = {name: own for name, own in entries.items() if name not in settings.models}
    if not kept:
        raise InputError(f"fit.models leaves out every model: {listing(entries)}")
    return {name: {key: wish for key, wish in own.items() if key not in typed} for name, own in kept.items()}


def _from_sweep(experiment: Experiment) -> dict[str, Wishes]:
    """A model for each combination of the swept keys that are not numbers."""
    if experiment.grid.zipped:
        raise InputError("a fit can't zip keys. Name each model's settings under fit.models.")
    numbers = swept_numbers(experiment)
    axes = {key: sweep for key, sweep in experiment.grid.sweeps.items() if key not in numbers}
    if (count := math.prod(sweep.count for sweep in axes.values())) > MOST_MODELS:
        raise InputError(f"the sweep makes {count:,} models, and a fit compares at most {MOST_MODELS}")
    entries = {}
    for values in itertools.product(*axes.values()):
        cell = experiment.changed({}, dict(zip(axes, values, strict=True)))
        apart = (f"{key}={cell[key]}" for key in cell if axes[key].count > 1 and key not in ("model", "model._target_"))
        entries[" ".join([experiment.choice(cell).groups["model"], *apart])] = {key: (key, cell[key]) for key in cell}
    return entries


def _swept_bounds(experiment: Experiment, shared: Wishes) -> Wishes:
    swept: Wishes = {}
    for key, (low, *_, high) in swept_numbers(experiment).items():
        swept[key] = key, f"{'log' if 0 < LOG_FROM * low <= high else 'linear'}({low}, {high})"
        if key in shared and key in experiment.request.overrides:
            shared[key] = swept[key]
    return swept


def _candidate(experiment: Experiment, name: str, choice: Choice, wishes: Wishes, usual: Usual) -> Candidate:
    overrides = experiment.request.overrides
    for key in (key for key in overrides if key in (*wishes, *usual) and key not in experiment.grid.sweeps):
        wishes[key] = key, overrides[key]
    response = {key: _response(*wishes.pop(key), key) if key in wishes else value for key, value in usual.items()}
    settings = {key: choice.coerce(key, value) for key, (_, value) in wishes.items() if not is_fitted(value)}
    simulated: dict[str, Bounds] = {}
    for key, (place, value) in ((key, wish) for key, wish in wishes.items() if key not in settings):
        if isinstance(found := _bounds(choice, place, key, value), Bounds):
            simulated[key] = found
        else:
            simulated |= {f"{key}[{number}]": own for number, own in enumerate(found) if isinstance(own, Bounds)}
            settings[key] = [None if isinstance(own, Bounds) else own for own in found]
    free = Candidate(name, simulated, settings=settings)
    _check_middle(experiment, free, wishes)
    _check_ends(experiment, free, wishes)
    rule = experiment.setup(settings | by_key(free, middle(free))).response
    return replace(
        free,
        response={key: value for key, value in response.items() if isinstance(value, Bounds)},
        fixed={key: value for key, value in response.items() if not isinstance(value, Bounds)},
        denominator=rule.reference if rule.denominator else "none",
        link=rule.link,
        background=rule.background == "pixels",
        defaults={
            key: value
            for key, value in {**choice.groups, **choice.settings}.items()
            if key.startswith(OWN_SECTIONS) and not key.endswith(("._target_", "response.gamma"))
        },
    )


def _check_middle(experiment: Experiment, candidate: Candidate, wishes: Wishes) -> None:
    """What fails in the middle of all bounds fails at any key's ends too, and that key must not be blamed for it."""
    try:
        experiment.setup({**candidate.settings, **by_key(candidate, middle(candidate))})
    except InputError as error:
        blamed = key_of(str(error).partition(" ")[0].rstrip(":"))
        if "." not in blamed or {blamed} == set(map(key_of, candidate.simulated)):
            return
        place = wishes[blamed][0] if blamed in wishes else blamed
        raise InputError(str(error) if place == blamed else f"{place}: {error}") from None


def _check_ends(experiment: Experiment, candidate: Candidate, wishes: Wishes) -> None:
    space = candidate.space
    for (name, bounds), end in itertools.product(candidate.simulated.items(), (0, 1)):
        unit, key = np.where(np.arange(space.model_dimensions) == space.axis_of[name], end, 0.5), key_of(name)
        try:
            setup = experiment.setup({**candidate.settings, **by_key(candidate, space.setting(unit))})
        except InputError as error:
            given = wishes[key][1] if bounds.share else bounds
            raise InputError(f"{wishes[key][0]}: {candidate.name} can't take the bounds {given}: {error}") from None
        refuse_if_inferred(wishes[key][0], key, setup.parameters)


def _bounds(choice: Choice, place: str, key: str, given: str | list) -> Bounds | list[Bounds | float]:
    if key in ("chains", "seed"):
        raise InputError(f"{place}: {key} is no parameter of a model, so it can't be fitted. Give it one value.")
    if isinstance(found := parse_parameter(place, given), list):
        if _is_number(choice.settings.get(key)):
            raise InputError(f"{place}: {key} is one number, not a list. Write linear(LOW, HIGH) or log(LOW, HIGH).")
        return found
    try:
        whole = type(choice.coerce(key, 2.0)) is int
    except InputError:
        advice = f"If it is a list, write {given} * SIZE, or simplex(SIZE) for shares that sum to 1."
        raise InputError(f"{place}: {key} is not one number, so it can't take the bounds {given}. {advice}") from None
    return parse_parameter(place, given, whole)


def _response(place: str, given: Any, key: str) -> Bounds | float:
    value = parse_parameter(place, given) if is_fitted(given) else float(given) if _is_number(given) else None
    if not isinstance(value, Bounds | float):
        raise InputError(f"{place} takes a number, or bounds: linear(LOW, HIGH) or log(LOW, HIGH), not {given!r}")
    low, high = (value.low, value.high) if isinstance(value, Bounds) else (value, value)
    if key == "response.lapse" and not 0 <= low <= high <= 1:
        raise InputError(f"{place}: a lapse rate lies from 0 to 1, and {given} does not")
    if key in ("response.gamma", "response.noise", "response.spacing") and low <= 0:
        raise InputError(f"{place} must be above 0, and {given} is not")
    return value

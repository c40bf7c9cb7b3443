"""Several models, and parameters by their short names, as the keys of `fit` and `sensitivity`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from thali.pipeline.config.choice import Choice
from thali.pipeline.config.targets import is_code, name_of
from thali.pipeline.config.tuples import as_bounds
from thali.pipeline.errors import InputError, suggestion
from thali.pipeline.study.from_python import described

# Those of the built-in likelihoods. A model's own parameter of the same name comes first.
RESPONSE_PARAMETERS = ("gamma", "lapse", "intercept", "slope", "noise", "spacing", "criterion")
_NO_PARAMETERS = ("model", "sampler", "anneal", "response", "chains", "seed")
Settings = dict[str, Any]


def take_models(keywords: Settings) -> dict[str, Settings]:
    """Each one's settings by its name, out of `models=`, or out of a `model=` that gives several."""
    own = keywords.get("model")
    is_named = isinstance(own, Mapping) and "_target_" not in own and any(map(_is_entry, own.values()))
    if is_named or isinstance(own, list | tuple):
        if "models" in keywords:
            raise InputError("give model= or models=, not both")
        keywords["models"] = keywords.pop("model")
    if (given := keywords.pop("models", None)) is None:
        return {}
    if not isinstance(given, Mapping | list | tuple):
        given = [given]
    if not given:
        raise InputError("the list of models is empty")
    pairs = list(given.items()) if isinstance(given, Mapping) else [(_name(one), one) for one in given]
    entries: dict[str, Settings] = {}
    for name, one in pairs:
        if not isinstance(name, str) or not name or "." in name:
            raise InputError(f"a model's name is text with no dot in it, not {name!r}")
        if name in entries:
            raise InputError(f"two models are called {name}. Name them in a dict, as in models={{'a': A, 'b': B}}.")
        entries[name] = dict(one) if isinstance(one, Mapping) else {"model": one}
    return entries


def _is_entry(value: object) -> bool:
    return is_code(value) or (isinstance(value, Mapping) and "model" in value)


def _name(model: Any) -> str:
    if isinstance(model, Mapping):
        return _name(model.get("model"))
    return model if isinstance(model, str) else name_of(model if is_code(model) else type(model))


def is_short(name: object) -> bool:
    return not (isinstance(name, str) and ("." in name or name in _NO_PARAMETERS))


def take_mapping(keywords: Settings, keyword: str, example: str) -> Settings:
    given = keywords.pop(keyword, None)
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f"{keyword}= is a dict such as {example}, not {described(given)}")
    return dict(given or {})


def take_predictors(keywords: Settings) -> dict[str, list[str]]:
    found = {}
    for name, terms in take_mapping(keywords, "predictors", "{'rate': ['arm', 'age']}").items():
        found[name] = list(terms) if isinstance(terms, list | tuple) else [terms]
        for term in (term for term in found[name] if not isinstance(term, str)):
            raise InputError(f"predictors= takes the names of columns for {name}, not {described(term)}")
    return found


def full_keys(
    keyword: str, given: Mapping[str, Any], choices: Callable[[], Sequence[Choice]], has_own_likelihood: bool
) -> Settings:
    """`rate` is `model.rate`, and `lapse` is `response.lapse`."""
    found: Settings = {}
    for name, value in given.items():
        key = str(name)
        if is_short(name):
            keys = (key for choice in choices() for key in choice.settings if key.startswith("model."))
            own = [key.removeprefix("model.") for key in keys if key != "model._target_"]
            if name not in (*own, *RESPONSE_PARAMETERS) and not has_own_likelihood:
                models = " or ".join(dict.fromkeys(choice.groups["model"] for choice in choices()))
                hint = suggestion(key, [*own, *RESPONSE_PARAMETERS])
                raise InputError(f"{keyword}= names {name!r}, which is no parameter of {models}. {hint}")
            key = f"model.{name}" if name in own else f"response.{name}"
        if key in found:
            raise InputError(f"{keyword}= names {key} twice")
        found[key] = value
    return found


def with_bounds(keyword: str, given: Mapping[str, Any]) -> Settings:
    """Here a tuple is always a pair of bounds, whatever the parameter takes."""

    def text(name: str, value: Any) -> Any:
        if isinstance(value, Mapping) and value.keys() & {"low", "high", "lower", "upper", "min", "max"}:
            raise InputError(f"{keyword}[{name!r}]: bounds are a tuple, (LOW, HIGH), not a dict")
        is_vector = isinstance(value, list) and any(isinstance(one, tuple) for one in value)
        return as_bounds(f"{keyword}[{name!r}]", value) if is_vector or isinstance(value, tuple) else value

    return {name: text(name, value) for name, value in given.items()}

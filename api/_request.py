"""From the arguments of a function such as `thali.fit` to a request."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

from thali._keywords import KEYWORDS, Settings, columns_in, refuse_misspelt, study_settings
from thali._models import full_keys, is_short, take_mapping, take_models, take_predictors, with_bounds
from thali.pipeline.config.choice import Choice
from thali.pipeline.config.experiment import Experiment
from thali.pipeline.config.request import Request
from thali.pipeline.errors import InputError
from thali.pipeline.study.from_python import described, is_table

Folder = str | os.PathLike[str]
_NAME_MODELS = ("model", "grid", "fit")
_OF_A_STUDY = ("conditions", "kind", "test")


def request_for(
    verb: str | None, settings: Mapping[str, Any] | None, config_dir: Folder | None, keywords: Settings
) -> Request:
    settings, keywords = _checked(settings), dict(keywords)
    if not config_dir:  # a user's own config group may have any name
        refuse_misspelt(keywords)
    make = partial(Request.from_python, config_dirs=[config_dir] if config_dir else [], verb=verb)
    entries, predictors = take_models(keywords), take_predictors(keywords)
    parameters = take_mapping(keywords, "parameters", "{'rate': (0, 1)}")
    if verb == "run" and (parameters or predictors or "likelihood" in keywords):
        raise InputError(
            "parameters=, predictors= and likelihood= are for thali.fit and thali.recover. A run takes values, as in "
            "{'model.alpha': 2}, or sweeps them, as in grid={'model.alpha': [1, 2]}."
        )
    keywords |= {key: settings.pop(key) for key in list(settings) if key.startswith("human") and key not in keywords}
    has_study = any({**settings, **keywords}.get(key) is not None for key in ("study", "experiment"))
    study = study_settings(keywords, has_study, verb, columns_in(predictors))
    if (likelihood := keywords.pop("likelihood", None)) is not None:
        keywords["fit.likelihood"] = likelihood
    given = study | settings | keywords
    if "study" in study and verb and not entries and not any(key.startswith(_NAME_MODELS) for key in given):
        raise InputError("say which model: model= takes your own class or function, or a name such as 'exemplar'")
    if entries and verb in ("run", "sensitivity"):
        if any(len(own) > 1 for own in entries.values()):
            raise InputError(f"only a fit takes settings for each model. For thali.{verb}, give a list of models.")
        given["grid"] = {"model": [own.get("model") for own in entries.values()], **given.get("grid", {})}
        entries = {}
    for name, own in entries.items():
        given |= {f"fit.models.{name}.{key}": value for key, value in own.items() if not is_short(key)}

    @cache
    def experiment() -> Experiment:
        """Without what says nothing of which models there are."""
        request = make({key: value for key, value in given.items() if key != "study"})
        overrides = {key: value for key, value in request.overrides.items() if key not in request.tuples}
        return Experiment(replace(request, overrides=overrides))

    def keys(keyword: str, short: Mapping[str, Any], choices: list[Choice] | None = None) -> Settings:
        has_own = any(map(is_short, short)) and "." in str(experiment().section("fit").get("likelihood"))
        return full_keys(keyword, short, lambda: choices or experiment().choices(), has_own)

    more: Settings = {}
    for name, own in entries.items():
        if short := with_bounds(name, {key: value for key, value in own.items() if is_short(key)}):
            found = keys(f"models[{name!r}]", short, experiment().fitted_under(f"fit.models.{name}.model")[1])
            more |= {f"fit.models.{name}.{key}": value for key, value in found.items()}
    section = "sensitivity" if verb == "sensitivity" else "fit"
    bounds = keys("parameters", with_bounds("parameters", parameters))
    more |= {f"{section}.parameters.{key}": value for key, value in bounds.items()}
    more |= {f"fit.predictors.{key}": terms for key, terms in keys("predictors", predictors).items()}
    return make(given | more)


def _checked(settings: Any) -> Settings:
    """The one positional argument, which newcomers take for the data or the study."""
    if settings is not None and not isinstance(settings, Mapping):
        advice = "data=" if is_table(settings) else "study=" if isinstance(settings, str | os.PathLike) else "a keyword"
        raise InputError(
            f"the first argument is a dict of dotted keys, not {described(settings)}. Give it as {advice}."
        )
    for key in settings or ():
        if key in _OF_A_STUDY:
            raise InputError(f"{key!r} is a key of a study, and the first argument holds settings. Give it as study=.")
        if key in KEYWORDS and key != "response":
            raise InputError(f"{key!r} is a keyword, so give it as {key}=, and not in the first argument")
    return dict(settings or {})

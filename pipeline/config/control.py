"""Which control a run has: the study's, or the one that the `control` keys put in its place."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from thali.conf.schema import STUDYS_CONTROL
from thali.core.study import CONTROL, NO_CONTROL, Control, Study
from thali.pipeline.errors import InputError


def with_control(study: Study, settings: Mapping[str, Any], typed: Mapping[str, Any]) -> Study:
    """`settings` are all the run's, and `typed` those that the request itself gives."""
    given = _of_the_control(typed) or _of_the_control(settings)
    name = given.pop(CONTROL, STUDYS_CONTROL)
    overrides = {key.removeprefix(f"{CONTROL}."): value for key, value in given.items()}
    if name is None or name is False or name == NO_CONTROL:
        return replace(study, control=None)
    if not isinstance(name, str):
        raise InputError(f"control is a model's name or `none`, not {name!r}")
    if name != STUDYS_CONTROL:
        if "model" in overrides:
            raise InputError("control and control.model both name the control's model. Leave one out.")
        overrides["model"] = name
    if overrides and not study.effects:
        return replace(study, notes=(*study.notes, "The study has no effects, so the control is not run."))
    return replace(study, control=Control(overrides)) if overrides else study


def _of_the_control(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key.partition(".")[0] == CONTROL}

"""Hydra's part: merge the chosen file of each group over the structured config."""

import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import OmegaConf
from omegaconf.errors import ConfigKeyError, OmegaConfBaseException

from thali.conf.schema import Config
from thali.pipeline.config.request import flatten
from thali.pipeline.errors import InputError, suggestion
from thali.pipeline.study.fields import require_small

MOST_ALIASED = 10_000  # OmegaConf takes about a second for as many values
_DEFAULT_GROUPS = ("model", "sampler", "anneal", "response", "executor")
_composed_from_built_ins: dict[str, tuple[dict[str, Any], dict[str, str]]] = {}  # users' files may change; these don't


class Composer:
    """Uses the loader behind `hydra.compose`, to leave a caller's own Hydra alone and put users' files first."""

    def __init__(self, config_dirs: Sequence[Path]) -> None:
        ConfigStore.instance().store(name="thali_schema", node=Config)
        search_path = create_config_search_path("pkg://thali.conf")
        for folder in reversed(config_dirs):
            search_path.prepend("command-line", f"file://{folder}")
        self._loader = ConfigLoaderImpl(search_path)
        own = {path.parent.name for folder in config_dirs for path in folder.glob("*/*.yaml")}
        self.groups = {*_DEFAULT_GROUPS, "experiment"} | own - set(Config.__annotations__)
        self._composed = {} if config_dirs else _composed_from_built_ins

    def compose(self, choices: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
        """The merged config, with interpolations unresolved, and the file that was chosen in each group."""
        overrides = sorted(self._override(group, name) for group, name in choices.items())
        if repr(overrides) not in self._composed:
            self._composed[repr(overrides)] = self._load(overrides, choices)
        return self._composed[repr(overrides)]

    def members(self, experiment: str) -> list[str]:
        """The experiments in a named set. An ordinary experiment has none."""
        self._override("experiment", experiment)
        try:
            composed = self.compose({"experiment": experiment})[0]
        except InputError:
            return []  # it is reported when its turn comes
        if composed["experiments"] and composed | {"experiments": []} != self.compose({})[0]:
            raise InputError(f"experiment/{experiment}.yaml: a set lists its `experiments`, and has no other keys")
        return list(composed["experiments"])

    def _override(self, group: str, name: Any) -> str:
        options = self._loader.get_group_options(group)
        if str(name) not in options:
            hint = " A model of your own is chosen by model._target_=MODULE.CLASS." if group == "model" else ""
            raise InputError(f"{group}={name}: no such {group}. {suggestion(str(name), options)}{hint}")
        key = "experiment@_global_" if group == "experiment" else group if group in _DEFAULT_GROUPS else f"+{group}"
        return f"{key}='{name}'"

    def _load(self, overrides: list[str], choices: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
        try:
            with warnings.catch_warnings(), patch.object(OmegaConf, "load", _load_if_small):
                warnings.simplefilter("ignore")  # about Hydra's own past and future defaults
                config = self._loader.load_configuration("thali", overrides, RunMode.RUN, from_shell=False)
        except (HydraException, OmegaConfBaseException, yaml.YAMLError, OSError, ValueError) as error:
            files = ", ".join(f"{group}/{name}.yaml" for group, name in choices.items())
            raise InputError(_explain(error, files)) from None
        merged: Any = OmegaConf.to_container(config)
        chosen = merged.pop("hydra")["runtime"]["choices"]
        chosen = {group.partition("@")[0]: name for group, name in chosen.items()}
        return merged, {group: name for group, name in chosen.items() if group in self.groups and name}


def _load_if_small(file: Any, load: Any = OmegaConf.load) -> Any:
    """Hydra opens a user's files, and hands each to OmegaConf, which spells out every alias."""
    if "&" in (text := file.read()):
        require_small(text, getattr(file, "name", "a config file"), MOST_ALIASED)
    file.seek(0)
    return load(file)


def _explain(error: Exception, files: str) -> str:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"{error.problem_mark.name}, line {error.problem_mark.line + 1}: not valid YAML: {error.problem}"
    first_line = str(error).partition("\n")[0]
    named = re.match(r"In '([^']+/[^']+)'", first_line)
    place = f"{named[1]}.yaml" if named else files
    cause = error.__cause__ or error.__context__
    if not isinstance(cause, OmegaConfBaseException):
        return f"{place}: {first_line.partition(': ')[2] if first_line.startswith('In ') else first_line}"
    if cause.full_key in _DEFAULT_GROUPS:
        return (
            f"{place}: a file chooses its {cause.full_key} under `defaults:`, as `- override /{cause.full_key}: NAME`"
        )
    if not isinstance(cause, ConfigKeyError):
        return f"{place}: {cause.full_key}: {str(cause).splitlines()[0]}"
    if "." in str(cause.key):
        return f"{place}: {cause.key}: outside `grid:`, write a dotted key as one key inside another"
    defaults: Any = OmegaConf.to_container(OmegaConf.structured(Config))
    return f"{place}: unknown key {cause.full_key}. {suggestion(str(cause.full_key), [*defaults, *flatten(defaults)])}"

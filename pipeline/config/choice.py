"""One choice of groups: which keys it has, their values, and the objects that a cell makes of them."""

import importlib
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from thali.analysis.inputs import Response
from thali.conf import schema
from thali.core.study import CONTROL
from thali.core.validate import require_count
from thali.model import Anneal, LocalMAP, Model, Particle
from thali.model.settings import ChainSettings
from thali.pipeline.config.arguments import REQUIRED, Argument, arguments_of
from thali.pipeline.config.class_source import ClassSource, describe_error
from thali.pipeline.config.request import SOURCES, flatten, in_section, is_literal, unflatten
from thali.pipeline.errors import InputError
from thali.pipeline.paths import typed_path
from thali.pipeline.study.held import Held

Cell = Mapping[str, Any]  # the values that set one cell apart, by dotted key

_TARGETS: dict[str, tuple[type, ...]] = {
    "sampler": (ChainSettings, Particle, LocalMAP),
    "anneal": (Anneal,),
    "response": (Response,),
}
_SCHEMAS: dict[str, type] = {
    "predict": schema.Predict,
    "keep": schema.Keep,
    "extend": schema.Extend,
    "executor": schema.ExecutorSettings,
    "limits": schema.Limits,
    "slurm": schema.Slurm,
}
_CELL_SECTIONS = ("sampler", "anneal", "response", "predict", "keep")
_OF_THE_GRID = ("grid", "zip", "optional_models", "experiments")
_PLAIN_KEYS = ("study", "chains", "seed", "out", "shard", "command", CONTROL)


class Setup(NamedTuple):
    """All that one cell asks for. Cells that agree on a part share one object for it."""

    name: str  # the model's, as the user chose it
    source: ClassSource
    parameters: dict[str, Any]
    model: Model
    sampler: ChainSettings | Particle | LocalMAP
    anneal: Anneal
    response: Response
    predict: schema.Predict
    keep: schema.Keep
    chains: int
    seed: int


class Choice:
    def __init__(
        self,
        composed: Mapping[str, Any],
        groups: Mapping[str, str],
        overrides: Mapping[str, Any],
        find_model: Callable[[Any], ClassSource],
    ) -> None:
        self.groups = groups
        self.written = flatten({key: composed[key] for key in composed if key not in _OF_THE_GRID})
        given = self.written | dict(overrides)
        self.source = find_model(given.get("model._target_"))
        if isinstance(given["model._target_"], Held) or given["model._target_"] != self.written.get("model._target_"):
            self.groups = {**groups, "model": self.source.name}  # the chosen file's name would now mislead
        self._classes = {"model": self.source.load(), **_SCHEMAS}
        self._classes |= {section: _built_in(section, given.get(f"{section}._target_")) for section in _TARGETS}
        self._arguments = {key: arguments_of(schema.Config)[key] for key in _PLAIN_KEYS}
        for section, cls in self._classes.items():
            if section not in _SCHEMAS:
                self._arguments[f"{section}._target_"] = Argument(None)
            self._arguments |= {f"{section}.{name}": argument for name, argument in arguments_of(cls).items()}
        self.settings = {key: argument.default for key, argument in self._arguments.items()}
        self.settings |= {key: self.coerce(key, value) for key, value in given.items() if self.has(key)}
        self._interpolated = [
            key
            for key, value in self.settings.items()
            if _refers(value) and not (key in overrides and is_literal(key, value)) and key != "slurm.setup"
        ]
        for key in filter(_is_read_elsewhere, self._interpolated):
            raise InputError(f"{key} holds for a whole run, so it cannot refer to another key")
        self._built: dict[str, Any] = {}
        arguments = arguments_of(self._classes["model"])
        self._later_defaults = {name: own.default for name, own in arguments.items() if own.added_later}

    def has(self, key: str) -> bool:
        """A model's argument may be a mapping, and `human` and the commands' sections check their own keys."""
        parts = key.split(".")
        inside_mapping = len(parts) > 2 and parts[0] == "model" and f"model.{parts[1]}" in self._arguments
        checked_later = key.startswith(SOURCES) or _is_read_elsewhere(key)
        return key in self._arguments or key in self.groups or inside_mapping or checked_later

    def coerce(self, key: str, value: Any) -> Any:
        if key not in self._arguments or _refers(value) or value == REQUIRED:
            return value
        return self._arguments[key].coerce(key, value)

    def known(self, cell: Cell) -> dict[str, Any]:
        """The cell's values in their keys' types, without the keys that these groups lack."""
        return {key: self.coerce(key, value) for key, value in cell.items() if self.has(key)}

    def argument(self, key: str) -> Argument | None:
        return self._arguments.get(key)

    def value(self, key: str, cell: Cell) -> Any:
        return cell[key] if key in cell else self.groups.get(key, self.settings.get(key))

    def resolve(self, cell: Cell) -> Cell:
        """The cell, with each setting that refers to another (`${model.alpha}`) worked out for it."""
        keys = [key for key in self._interpolated if key not in cell]
        keys += [key for key, value in cell.items() if _refers(value)]
        if not keys:
            return cell
        settings = {**self.settings, **cell}
        settings = {key: own for key, own in settings.items() if not (key in self.groups or _is_read_elsewhere(key))}
        config = OmegaConf.create(unflatten(settings), flags={"allow_objects": True})
        resolved = dict(cell)
        for key in keys:
            try:
                value = OmegaConf.select(config, key)
                value = OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value
            except OmegaConfBaseException as error:
                raise InputError(f"{key}: {str(error).splitlines()[0]}") from None
            resolved[key] = self.coerce(key, value)
        return resolved

    def setup(self, cell: Cell) -> Setup:
        cell = self.resolve(cell)
        others = repr([item for item in cell.items() if not item[0].startswith("model.")])
        if others not in self._built:
            counts = {"chains": self.value("chains", cell), "seed": self.value("seed", cell)}
            require_count("chains", counts["chains"], 1)
            require_count("seed", counts["seed"], 0)
            self._built[others] = counts | {section: self.build(section, cell) for section in _CELL_SECTIONS}
        parameters = self._section_arguments("model", cell)
        model = self._construct("model", parameters)
        for name, default in self._later_defaults.items():
            if parameters[name] == default:  # left out, so that stored tasks and fits keep their keys
                del parameters[name]
        return Setup(self.groups.get("model", self.source.name), self.source, parameters, model, **self._built[others])

    def build(self, section: str, cell: Cell) -> Any:
        name = section + repr([item for item in cell.items() if item[0].startswith(section)])
        if name not in self._built:
            arguments = self._section_arguments(section, cell)
            if isinstance(arguments.get("init"), Held):
                arguments["init"] = arguments["init"].content
            elif section == "sampler" and is_literal("sampler.init", arguments.get("init")):
                arguments["init"] = _read_start(typed_path(arguments["init"]))
            self._built[name] = self._construct(section, arguments)
        return self._built[name]

    def _section_arguments(self, section: str, cell: Cell) -> dict[str, Any]:
        prefix = f"{section}."
        if prefix not in self._built:
            self._built[prefix] = _below(prefix, self.settings)
        arguments = self._built[prefix] | _below(prefix, cell)
        if "." in "".join(arguments):
            absent = {name: value for name, value in arguments.items() if value is REQUIRED}
            arguments = absent | unflatten(flatten({name: arguments[name] for name in arguments if name not in absent}))
        for name, value in arguments.items():
            if type(value) is str and value == REQUIRED:
                raise InputError(f"{prefix}{name} has no default, so it must be given")
        return arguments

    def _construct(self, section: str, arguments: Mapping[str, Any]) -> Any:
        try:
            return self._classes[section](**arguments)
        except ValueError as error:
            raise InputError(str(error) if str(error).startswith(section) else f"{section}: {error}") from None
        except Exception as error:
            raise InputError(f"{section} cannot be made with {dict(arguments)}: {describe_error(error)}") from None


def _is_read_elsewhere(key: str) -> bool:
    return in_section(key) or key.partition(".")[0] == CONTROL


def _refers(value: Any) -> bool:
    return any(map(_refers, value)) if isinstance(value, list) else isinstance(value, str) and "${" in value


def _below(prefix: str, flat: Mapping[str, Any]) -> dict[str, Any]:
    start = len(prefix)
    return {key[start:]: value for key, value in flat.items() if key.startswith(prefix) and key[start:] != "_target_"}


def _built_in(section: str, target: Any) -> type:
    module, _, name = str(target).rpartition(".")
    try:
        cls = getattr(importlib.import_module(module), name) if module.startswith("thali.") else None
    except (ImportError, AttributeError):
        cls = None
    if not (isinstance(cls, type) and issubclass(cls, _TARGETS[section])):
        raise InputError(f"{section}._target_={target} is not one of Thali's classes for `{section}`")
    return cls


def _read_start(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            return {name: np.asarray(arrays[name]) for name in sorted(arrays)}
    except OSError as error:
        raise InputError(f"sampler.init: cannot read {path}: {error.strerror}") from None
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise InputError(f"sampler.init: {path} is not an .npz file of plain arrays") from None

"""What a user asked for, on the command line or from Python, before any file is read."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from thali.pipeline.config.sweeps import parse_value
from thali.pipeline.errors import InputError
from thali.pipeline.paths import typed_path
from thali.pipeline.terminal import command_line

SECTIONS = ("fit", "recover", "sensitivity")  # each holds the settings of the command of that name
SOURCES = ("human.", "data.", "scenes.")  # these are checked by the reader of studies
_BOUNDS = re.compile(r"^\s*(\[(.*,)?\s*)?(linear|log|simplex)\(")
_LITERAL = (
    "out",
    "study",
    "shard",
    "executor.address",
    "slurm.time",
    "slurm.memory",
    "slurm.partition",
    "slurm.account",
)


@dataclass(frozen=True)
class Request:
    overrides: Mapping[str, Any]  # dotted key -> a value or a Sweep
    config_dirs: tuple[Path, ...] = ()
    arguments: tuple[str, ...] = ()  # as typed; empty from Python
    verb: str | None = "run"  # the command that is to carry it out, or None for the one that the experiment is for
    tuples: Mapping[str, Any] = field(default_factory=dict)  # the overrides that Python gave as pairs, as it gave them

    def command_line(self, verb: str) -> str:
        """What would run the whole sweep, from any shell."""
        words = [word for word in self.arguments if not word.startswith(("shard=", "slurm.", "executor=slurm"))]
        return command_line(verb, *words) if words else ""

    @classmethod
    def from_arguments(
        cls, arguments: Sequence[str], config_dirs: Sequence[str] = (), verb: str | None = "run"
    ) -> "Request":
        overrides: dict[str, Any] = {}
        for argument in arguments:
            key, value = split_argument(argument)
            overrides.pop(key, None)  # axes are in the order in which they were last given
            overrides[key] = value if is_literal(key, value) else parse_value(key, value)
        options = [f"--config-dir={folder}" for folder in config_dirs]
        return cls(overrides, _folders(config_dirs), (*options, *arguments), verb)

    @classmethod
    def from_python(
        cls, settings: Mapping[str, Any], config_dirs: Sequence[str | os.PathLike[str]] = (), verb: str | None = "run"
    ) -> "Request":
        from thali.pipeline.config.python_values import PythonSettings

        given = PythonSettings(settings)
        return cls(given.values, _folders(config_dirs), verb=verb, tuples=given.tuples)


def split_argument(argument: str) -> tuple[str, str]:
    key, equals, value = argument.partition("=")
    if not (equals and key.lstrip("+")) or key.startswith("~"):
        raise InputError(f"{argument!r} is not of the form KEY=VALUE, such as experiment=bars or model.alpha=1,2")
    return key.lstrip("+"), value


def is_literal(key: str, value: object) -> bool:
    """Paths and column names are taken as typed: Hydra's grammar rejects spaces and accents, and sweeps at commas."""
    if key == "sampler.init":
        return isinstance(value, str) and value.lower().endswith(".npz")
    bounds = in_section(key) and (".parameters." in key or bool(_BOUNDS.search(str(value))))
    return key in _LITERAL or key.startswith(SOURCES) or bounds


def in_section(key: str) -> bool:
    return "." in key and key.partition(".")[0] in SECTIONS


def flatten(nested: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in nested.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{name}.")
        else:
            flat[f"{prefix}{name}"] = value
    return flat


def unflatten(flat: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        # The last part of a `human` key is a column or a value of the user's, which may have dots of its own.
        depth = (
            3
            if key.startswith(("human.recode.", "human.derive.", "data.derive."))
            else 2
            if key.startswith(SOURCES)
            else -1
        )
        *parents, name = key.split(".", depth)
        node = nested
        for parent in parents:
            if node.get(parent) is None:
                node[parent] = {}
            node = node[parent]
            if not isinstance(node, dict):
                raise InputError(f"{key}: {parent} is one value, and has no keys inside it")
        node[name] = value
    return nested


def _folders(given: Sequence[str | os.PathLike[str]]) -> tuple[Path, ...]:
    folders = tuple(typed_path(folder).absolute() for folder in given)
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"--config-dir: there is no folder {folder}")
    return folders

"""The config keys that the source has, and their defaults."""

import inspect
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import yaml

from thali.conf.schema import Config
from thali.pipeline.commands.sensitivity import SensitivitySettings
from thali.pipeline.fitting.settings import FitSettings, RecoverSettings
from thali.pipeline.study.scenes.conditions import RUN_KEYS
from thali.pipeline.study.tables.source import HumanSource, TableSource

CONF = Path(__file__).parents[2] / "conf"
GROUPS_OF_CLASSES = ("sampler", "anneal", "response")
SECTION_CLASSES = {
    "human": HumanSource,
    "data": TableSource,
    "fit": FitSettings,
    "recover": RecoverSettings,
    "sensitivity": SensitivitySettings,
}


def read_yaml(path: Path) -> Any:
    return yaml.safe_load(path.read_text(encoding="utf-8"))


def choices_of(group: str) -> dict[str, dict[str, Any]]:
    return {path.stem: read_yaml(path) for path in sorted((CONF / group).glob("*.yaml"))}


def default_choices() -> dict[str, str | None]:
    entries = [entry for entry in read_yaml(CONF / "thali.yaml")["defaults"] if isinstance(entry, dict)]
    return {group.partition("@")[0]: choice for entry in entries for group, choice in entry.items()}


def keys_by_choice(group: str) -> dict[str, dict[str, Any]]:
    """For each choice, its class's arguments with their defaults, or with the values that its file gives."""
    found = {}
    for choice, written in choices_of(group).items():
        arguments = inspect.signature(resolve_name(written["_target_"])).parameters
        found[choice] = {f"{group}.{name}": written.get(name, own.default) for name, own in arguments.items()}
    return found


def plain_keys() -> dict[str, Any]:
    """The keys that exist whichever model, sampler, schedule and response rule are chosen."""
    found = {"model._target_": None}
    for name, value in vars(Config()).items():
        value = SECTION_CLASSES[name]() if name in SECTION_CLASSES else value
        found |= {f"{name}.{key}": own for key, own in asdict(value).items()} if is_dataclass(value) else {name: value}
    del found["scenes"]
    return found | {f"scenes.{key}": None for key in RUN_KEYS} | default_choices()


def real_key(written: str) -> str:
    """`fit.models.NAME.KEY` is the key `fit.models`."""
    return ".".join(part for part in written.split(".") if not part.isupper())


def defaults_file() -> str:
    plain, sections = plain_keys(), {}
    for name, section in read_yaml(CONF / "keys.yaml")["sections"].items():
        shown = {key: _default(real_key(key.split(", ")[0]), section, plain) for key in section["keys"]}
        sections[name] = {key: text for key, text in shown.items() if text}
    models = {
        name: {key: _as_typed(value) for key, value in keys.items()} for name, keys in keys_by_choice("model").items()
    }
    content = yaml.safe_dump({"sections": sections, "models": models}, sort_keys=False, width=120)
    return f"# Written by `make docs` from the source, for `--help` and the reference. Do not edit it.\n{content}"


def _default(key: str, section: Mapping[str, Any], plain: Mapping[str, Any]) -> str:
    if key in plain:
        return _as_typed(plain[key])
    group, takers = key.partition(".")[0], {}
    for choice, keys in keys_by_choice(group).items() if group in GROUPS_OF_CLASSES else ():
        if key in keys and choice in section.get("choices", {}).get(group, [choice]):
            takers[choice] = _as_typed(keys[key])
    values = list(takers.values())
    if len(set(values)) == len(values) > 2:  # the key only names the choice
        return ""
    usual = max(
        values, key=lambda value: (values.count(value), value == takers.get(default_choices()[group])), default=""
    )
    exceptions = [f"{value} with `{group}={choice}`" for choice, value in takers.items() if value != usual]
    return ", or ".join([usual, *exceptions])


def _as_typed(value: Any) -> str:
    if isinstance(value, Mapping | list | tuple) and not value:
        return ""
    return f"`{_text(value)}`"


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_text, value))}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return f"{value:g}" if isinstance(value, float) else str(value)

"""The catalogue of config keys: what each means, its default, and which commands take it.

The descriptions are in `keys.yaml`. The defaults belong to classes that take a second to import, so `make docs` reads
them into `key_defaults.yaml`, and `--help` stays instant.
"""

import re
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

import yaml


class KeyEntry(NamedTuple):
    names: tuple[str, ...]  # several where they mean the same, as `human.keep` and `data.keep` do
    description: str  # in Markdown
    default: str  # as it would be typed, or empty

    @property
    def summary(self) -> str:
        """The first sentence, as plain text."""
        plain = re.sub(r"\[([^\]]+)\]\([^)]+\)", r"\1", self.description)
        return re.split(r"(?<=\.) (?=[A-Z`])", plain, maxsplit=1)[0].replace("`", "")


class KeySection(NamedTuple):
    title: str
    entries: list[KeyEntry]
    commands: list[str]  # those that use the keys
    listed_by: list[str]  # those whose help lists them one by one
    choices: dict[str, list[str]]  # the choices of a group that have the keys, where not all do


def key_sections() -> dict[str, KeySection]:
    """Every key but those of the models."""
    defaults = _read("key_defaults.yaml")["sections"]
    return {
        name: KeySection(
            own["title"],
            _entries(own["keys"], defaults.get(name, {})),
            own["commands"],
            own["listed_by"],
            own.get("choices", {}),
        )
        for name, own in _read("keys.yaml")["sections"].items()
    }


def model_keys() -> dict[str, list[KeyEntry]]:
    """All the keys of each built-in model."""
    models, defaults = _read("keys.yaml")["models"], _read("key_defaults.yaml")["models"]
    inherited = {name: models[base]["keys"] for name, base in model_bases().items()}
    return {
        name: _entries(inherited.get(name, {}) | own["keys"], defaults.get(name, {})) for name, own in models.items()
    }


def model_bases() -> dict[str, str]:
    """For each model that has all the keys of another, that other model."""
    return {name: own["extends"] for name, own in _read("keys.yaml")["models"].items() if "extends" in own}


def citations() -> dict[str, Any]:
    """The references, and which of them each built-in model and study cites."""
    return _read("citations.yaml")


def _entries(descriptions: dict[str, str], defaults: dict[str, str]) -> list[KeyEntry]:
    return [KeyEntry(tuple(key.split(", ")), text, defaults.get(key, "")) for key, text in descriptions.items()]


@cache
def _read(name: str) -> dict[str, Any]:
    text = (resources.files("thali.conf") / name).read_text(encoding="utf-8")
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))

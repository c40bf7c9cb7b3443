"""Where human responses are and how to read them: the `human.*` config keys, and `human:` in a study file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from thali.pipeline.study.fields import Field

ROLES = ("participant", "condition", "item", "response", "mean", "se", "n")
RECODED_ROLES = ("condition", "item", "response")


@dataclass(frozen=True)
class HumanSource:
    path: str | None = None  # a file, a folder of files, or a pattern such as data/*.csv
    columns: Mapping[str, str] = field(default_factory=dict)  # role -> the file's column
    keep: Mapping[str, Sequence[str]] = field(default_factory=dict)  # column -> the values whose rows are kept
    drop: Mapping[str, Sequence[str]] = field(default_factory=dict)  # column -> the values whose rows are dropped
    recode: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # role -> the file's value -> the study's
    missing: Sequence[str] = ()  # more spellings of a missing response, such as -99
    table: str | None = None  # the sheet, variable or key, in a file that holds several tables
    header: Sequence[str] = ()  # the column names of a file that has none
    decimal: str | None = None
    encoding: str | None = None

    @classmethod
    def parse(cls, config: "Mapping[str, object] | Field") -> "HumanSource":
        """From nested `human.*` keys. Null values count as not given, and unknown keys raise InputError."""
        root = config if isinstance(config, Field) else Field.of(config, "human")
        given = root.keys([f.name for f in fields(cls)])
        return cls(**{name: _READERS[name](value) for name, value in given.items()})

    def overridden_by(self, other: "HumanSource") -> "HumanSource":
        changes: dict[str, Any] = {}
        for name, value in vars(other).items():
            if value:
                changes[name] = {**getattr(self, name), **value} if isinstance(value, Mapping) else value
        return replace(self, **changes)


def _values(given: Field) -> tuple[str, ...]:
    """The command line hands `[a,b]` over as typed."""
    text = given.value
    if isinstance(text, str) and not given.place and text.startswith("[") and text.endswith("]"):
        return tuple(part.strip().strip("'\"") for part in text[1:-1].split(","))
    return given.texts()


def _filters(given: Field) -> dict[str, tuple[str, ...]]:
    return {column: _values(values) for column, values in given.entries().items()}


def _texts(entries: dict[str, Field]) -> dict[str, str]:
    return {name: value.text() for name, value in entries.items()}


_READERS: dict[str, Any] = {
    "path": Field.text,
    "columns": lambda given: _texts(given.keys(ROLES)),
    "keep": _filters,
    "drop": _filters,
    "recode": lambda given: {role: _texts(codes.entries()) for role, codes in given.keys(RECODED_ROLES).items()},
    "missing": _values,
    "table": Field.text,
    "header": _values,
    "decimal": lambda given: given.choice((".", ",")),
    "encoding": Field.text,
}

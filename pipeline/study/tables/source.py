"""Where a table is and how to read it: the `human.*` and `data.*` config keys, and their like in a study file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self

from thali.pipeline.errors import InputError
from thali.pipeline.study.fields import Field
from thali.pipeline.study.tables.derive import Derivation, pattern_of
from thali.pipeline.study.tables.join import Join
from thali.pipeline.study.tables.stack import stack_patterns
from thali.pipeline.study.tables.values import fold

# These count only where they are mapped, since exports have columns of these names that mean other things.
MAPPED_ROLES = ("trial", "session", "group", "block", "x")
ROLES = ("participant", "condition", "item", "response", "mean", "se", "n", *MAPPED_ROLES)
RECODED_ROLES = ("condition", "item", "response")
Kind = str | tuple[str, ...]  # of a covariate: number, group, its levels in order, or "" where its entries decide
_PLAIN_KINDS = (("",), ("number",), ("group",))
UNNAMED = ""  # in `missing`, the key of the codes that were given with no column


@dataclass(frozen=True)
class TableSource:
    KEY: ClassVar[str] = "data"

    path: str | None = None  # a file, a folder of files, or a pattern such as data/*.csv
    keep: Mapping[str, Sequence[str]] = field(default_factory=dict)  # column -> the values whose rows are kept
    drop: Mapping[str, Sequence[str]] = field(default_factory=dict)  # column -> the values whose rows are dropped
    distinct: Sequence[str] = ()  # of the rows that agree in these columns, only the first is kept
    split: tuple[str, re.Pattern[str]] | None = None  # a row for each match in that column's entry
    derive: Mapping[str, Derivation] = field(default_factory=dict)
    stack: Mapping[str, str] = field(default_factory=dict)  # a new column -> the titles of the wide columns in it
    join: Sequence[Join] = ()
    missing: Mapping[str, Sequence[str]] = field(default_factory=dict)  # column -> its codes for no value, such as -99
    table: str | None = None  # the sheet, variable or key, in a file that holds several tables; `*` stands for any text
    header: Sequence[str] = ()  # the column names of a file that has none
    decimal: str | None = None
    encoding: str | None = None

    @classmethod
    def parse(cls, config: "Mapping[str, object] | Field") -> Self:
        """From nested keys, or a path alone. Null values count as not given, and unknown keys raise InputError."""
        root = config if isinstance(config, Field) else Field.of(config, cls.KEY)
        if isinstance(root.value, str | list):
            return cls(root.text())
        return cls.from_keys(root.keys([f.name for f in fields(cls)]))

    @classmethod
    def from_keys(cls, given: Mapping[str, Field]) -> Self:
        return cls(**{name: _READERS[name](value) for name, value in given.items()})

    def overridden_by(self, other: "TableSource") -> Self:
        changes: dict[str, Any] = {}
        for name, value in vars(other).items():
            if value or value is False:
                changes[name] = _merged(getattr(self, name), value)
        return replace(self, **changes)

    def defaults(self) -> "TableSource":
        """What other sources of rows take from this one."""
        return TableSource(**{f.name: getattr(self, f.name) for f in fields(TableSource) if f.name != "path"})

    def marks(self, likely: str) -> str:
        """Those that may be decimal marks in a number such as 1,000."""
        return self.decimal or "." + likely

    def named_columns(self) -> list[str]:
        inputs = [name for rule in self.derive.values() for name in (*rule.inputs, *rule.fill)]
        inputs += [name for join in self.join for name in join.by]
        return [*self.keep, *self.drop, *self.distinct, *inputs, *(self.split[:1] if self.split else ())]


@dataclass(frozen=True)
class HumanSource(TableSource):
    KEY: ClassVar[str] = "human"

    columns: Mapping[str, str] = field(default_factory=dict)  # role -> the file's column
    recode: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # role -> the file's value -> the study's
    trials: str | None = None  # "choices" or "ratings", if the rows are trials of learning
    order: Sequence[str] = ()  # the columns that put a participant's trials in order
    padding: bool | None = None  # whether the rows after a participant's last response only pad the learning curve
    options: Sequence[str] = ()  # the columns that name the test items on offer
    resample: bool | None = None  # whether curves are read off at the test items
    covariates: Mapping[str, Kind] = field(default_factory=dict)  # the columns that hold one value a person
    within: Mapping[str, Kind] = field(default_factory=dict)  # those that name a condition within a person

    def named_columns(self) -> list[str]:
        return [*super().named_columns(), *self.covariates, *self.within]

    def require_one_design(self) -> None:
        designs = {"trials": self.trials, "options": self.options, "columns.x": self.columns.get("x")}
        if len(given := [f"human.{key}" for key, value in designs.items() if value]) > 1:
            raise InputError(f"{given[0]} and {given[1]} cannot be combined")
        for name in (name for name in self.covariates if name in self.within):
            raise InputError(f"{name!r} is in both human.covariates and human.within. Keep it in one.")
        if self.order and "trial" in self.columns:
            raise InputError("human.order and human.columns.trial cannot be combined: list that column in human.order")
        for key, value, needed in (
            ("padding", self.padding, "trials"),
            ("order", self.order, "trials"),
            ("columns.trial", self.columns.get("trial"), "trials"),
            ("columns.session", self.columns.get("session"), "trials"),
            ("resample", self.resample, "columns.x"),
        ):
            if value and not designs[needed]:
                raise InputError(f"human.{key} needs human.{needed}")


def _merged(own: Any, other: Any) -> Any:
    if isinstance(own, Mapping) and isinstance(other, Mapping):
        return {**own, **{name: _merged(own.get(name), value) for name, value in other.items()}}
    return other


def _values(given: Field) -> tuple[str, ...]:
    """The command line hands `[a,b]` over as typed."""
    text = given.value
    if isinstance(text, str) and not given.place and text.startswith("[") and text.endswith("]"):
        return tuple(part.strip().strip("'\"") for part in text[1:-1].split(","))
    return given.texts()


def _filters(given: Field) -> dict[str, tuple[str, ...]]:
    return {column: _values(values) for column, values in given.mapping().items()}


def _missing(given: Field) -> dict[str, tuple[str, ...]]:
    return _filters(given) if isinstance(given.value, dict) else {UNNAMED: _values(given)}


def _kinds(given: Field) -> dict[str, Kind]:
    if not isinstance(given.value, dict):
        return dict.fromkeys(filter(None, _values(given)), "")
    kinds: dict[str, Kind] = {}
    for name, kind in given.mapping().items():
        levels = _values(kind)
        if len(set(map(fold, levels))) < len(levels) or (len(levels) < 2 and levels not in _PLAIN_KINDS):
            raise kind.error("expected number, group, or a list of two or more different levels")
        kinds[name] = levels if len(levels) > 1 else levels[0]
    return kinds


def _split(given: Field) -> tuple[str, re.Pattern[str]]:
    if len(given.mapping()) != 1:
        raise given.error("expected one column, with the regular expression that finds its parts")
    [(column, pattern)] = given.mapping().items()
    return column, pattern_of(pattern)


def _texts(given: dict[str, Field]) -> dict[str, str]:
    return {name: value.text() for name, value in given.items()}


_READERS: dict[str, Any] = {
    "path": Field.text,
    "columns": lambda given: _texts(given.keys(ROLES)),
    "keep": _filters,
    "drop": _filters,
    "recode": lambda given: {role: _texts(codes.mapping()) for role, codes in given.keys(RECODED_ROLES).items()},
    "distinct": _values,
    "split": _split,
    "derive": lambda given: {name: Derivation.parse(rule) for name, rule in given.mapping().items()},
    "stack": stack_patterns,
    "join": lambda given: tuple(map(Join.parse, given.each())),
    "missing": _missing,
    "order": _values,
    "trials": lambda given: given.choice(("choices", "ratings")),
    "padding": Field.flag,
    "options": _values,
    "resample": Field.flag,
    "covariates": _kinds,
    "within": _kinds,
    "table": Field.text,
    "header": _values,
    "decimal": lambda given: given.choice((".", ",")),
    "encoding": Field.text,
}

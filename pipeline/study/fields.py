"""YAML in which every scalar is text, and checked access to it.

Plain YAML reads `no` as false, `007` as 7 and `1e-6` as text, and keeps only the last of two equal keys. Here a scalar
stays as it was typed until the key that holds it says what it must be.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

from thali.pipeline.errors import InputError, listing, suggestion
from thali.pipeline.study.held import Held

MAX_VALUES = 1_000_000  # aliases can make a few lines stand for billions
_NULL = "tag:yaml.org,2002:null"
_DATA_TYPES = ("null", "bool", "int", "float", "str", "seq", "map", "timestamp", "value")
_STANDARD_TAGS = {f"tag:yaml.org,2002:{name}" for name in _DATA_TYPES}
_MERGE = "tag:yaml.org,2002:merge"


@dataclass(frozen=True)
class Field:
    """A value, with the place that a message about it should name."""

    value: "str | list[Field] | dict[str, Field] | None"
    key: str = ""
    place: str = ""
    quoted: bool = False
    folder: Path = Path()  # where a path that is written here starts

    @classmethod
    def of(cls, value: object, key: str) -> "Field":
        """Config values, which have a key but no file."""
        if isinstance(value, Mapping):
            return cls({str(name): cls.of(inner, f"{key}.{name}") for name, inner in value.items()}, key)
        if isinstance(value, Sequence) and not isinstance(value, str):
            return cls([cls.of(inner, key) for inner in value], key)
        return cls(value if value is None or isinstance(value, Held) else str(value), key)

    def error(self, problem: str) -> InputError:
        return InputError(": ".join(part for part in (self.place, self.key, problem) if part))

    def mapping(self) -> "dict[str, Field]":
        if self.value is None:
            return {}
        if not isinstance(self.value, dict):
            raise self.error("expected `name: value` pairs")
        return self.value

    def keys(self, known: Sequence[str], required: Sequence[str] = ()) -> "dict[str, Field]":
        """The keys that have a value, all of which must be known."""
        for name, inner in self.mapping().items():
            if name not in known:
                raise inner.error(f"unknown key. {suggestion(name, known)}")
        given = {name: inner for name, inner in self.mapping().items() if inner.value is not None}
        for name in required:
            if name not in given:
                raise self.error(f"`{name}` is missing")
        return given

    def text(self) -> str:
        if self.value is not None and not isinstance(self.value, str):
            raise self.error("expected one piece of text; put it in quotes if it has brackets or a colon")
        return self.value or ""

    def each(self) -> "list[Field]":
        """A list's members. A single value is a list of one."""
        return self.value if isinstance(self.value, list) else [self]

    def listed(self) -> "list[Field]":
        """The same, where there must be at least one."""
        if not self.each():
            raise self.error("the list is empty")
        return self.each()

    def texts(self) -> tuple[str, ...]:
        return tuple(inner.text() for inner in self.each())

    def choice(self, options: Sequence[str]) -> str:
        if self.text() not in options:
            raise self.error(f"{self.text()!r} is not one of {listing(options)}")
        return self.text()

    def number(self) -> float:
        value = Field(self.text()).typed()
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise self.error(f"expected a number, not {self.text()!r}")
        return value

    def count(self, least: int) -> int:
        if (value := self.number()) < least or value % 1:
            raise self.error(f"expected a whole number from {least} up, not {self.text()!r}")
        return int(value)

    def flag(self) -> bool:
        if self.text().lower() not in ("true", "false", "yes", "no"):
            raise self.error(f"expected true or false, not {self.text()!r}")
        return self.text().lower() in ("true", "yes")

    def size(self) -> tuple[int, int]:
        match self.typed():
            case [int(height), int(width)] if height > 0 and width > 0:
                return height, width
        raise self.error("expected [height, width]")

    def typed(self) -> object:
        """The value as a config override: unquoted numbers, `true` and `false` are what they look like."""
        if isinstance(self.value, list):
            return [inner.typed() for inner in self.value]
        if isinstance(self.value, dict):
            return {name: inner.typed() for name, inner in self.value.items()}
        if self.value is None or self.quoted:
            return self.value
        if self.value.lower() in ("true", "false"):
            return self.value.lower() == "true"
        for convert in (int, float):
            try:
                if math.isfinite(number := convert(self.value)):
                    return number
            except (ValueError, OverflowError):
                continue
        return self.value


def parse_yaml(text: str, path: Path) -> Field:
    """Only composes the document: no object is ever constructed from it."""
    try:
        root = yaml.compose(text, Loader=yaml.SafeLoader)
        return Field(None, place=str(path)) if root is None else _Walk(path).field(root, "", root)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = " Indent with spaces, not tabs." if "\\t" in str(error.problem) else ""
        if "\xa0" in text:
            hint += " The file has no-break spaces, which YAML does not take for spaces."
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}.{hint}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply, or an alias refers to itself") from None


def require_small(text: str, path: Path | str, most: int) -> None:
    """Refuse YAML whose aliases stand for too many values, before a library spells them out. Other faults pass."""
    sizes: dict[int, float] = {}

    def size(node: yaml.Node) -> float:
        if id(node) not in sizes and not isinstance(node, yaml.ScalarNode):
            sizes[id(node)] = math.inf  # for an alias inside what it names
            inner = (
                node.value if isinstance(node, yaml.SequenceNode) else [part for pair in node.value for part in pair]
            )
            sizes[id(node)] = 1 + sum(map(size, inner))
        return sizes.get(id(node), 1)

    with suppress(yaml.YAMLError):
        try:
            root = yaml.compose(text, Loader=yaml.SafeLoader)
            if root and size(root) > most + len(text):
                raise InputError(f"{path}: its aliases stand for more than {most:,} values, or for themselves")
        except RecursionError:
            raise InputError(f"{path}: nested too deeply") from None


class _Walk:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.values = 0

    def field(self, node: yaml.Node, key: str, at: yaml.Node) -> Field:
        place = f"{self.path}, line {at.start_mark.line + 1}" if key else str(self.path)
        self.values += 1
        if self.values > MAX_VALUES:
            raise InputError(f"{self.path}: more than {MAX_VALUES:,} values")
        if node.tag not in _STANDARD_TAGS:
            raise InputError(f"{place}: the tag {node.tag!r} is not allowed: a study file holds only data")
        if isinstance(node, yaml.SequenceNode):
            return Field([self.field(inner, key, inner) for inner in node.value], key, place)
        if isinstance(node, yaml.MappingNode):
            return Field(self.mapping(node, key), key, place)
        assert isinstance(node, yaml.ScalarNode)
        return Field(None if node.tag == _NULL else node.value, key, place, node.style is not None, self.path.parent)

    def mapping(self, node: yaml.MappingNode, key: str) -> dict[str, Field]:
        merged: dict[str, Field] = {}
        own: dict[str, Field] = {}
        for name, inner in node.value:
            if not isinstance(name, yaml.ScalarNode):
                raise InputError(f"{self.path}, line {name.start_mark.line + 1}: a key must be plain text")
            if name.tag == _MERGE:
                for source in self.field(inner, key, name).each():
                    merged = source.mapping() | merged
                continue
            field = self.field(inner, f"{key}.{name.value}" if key else name.value, name)
            if name.value in own:
                raise field.error("this key is given twice")
            own[name.value] = field
        return merged | own

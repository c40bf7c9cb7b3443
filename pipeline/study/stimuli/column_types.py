"""A column's type, declared or inferred, and its entries as numbers."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from thali.core.objects import Column
from thali.pipeline.errors import listing
from thali.pipeline.study.fields import Field
from thali.pipeline.study.tables.codes import Codes
from thali.pipeline.study.tables.records import Records
from thali.pipeline.study.tables.values import bit_of, clean, fold, is_missing, is_word, natural_key

TYPES = ("binary", "categorical", "continuous", "tags", "infer")
MAX_LEVELS = 1000
BITS = ("0", "1")


class Declared(NamedTuple):
    type: str = "infer"
    levels: tuple[str, ...] = ()

    @classmethod
    def parse(cls, field: Field) -> "Declared":
        if not isinstance(field.value, list | dict):
            return cls(field.choice(TYPES) if field.value else "infer")
        binary = isinstance(field.value, dict)
        levels = tuple(map(clean, (field.keys(("binary",), ("binary",))["binary"] if binary else field).texts()))
        if binary and len(levels) != 2:
            raise field.error("expected two words: the one for 0, and the one for 1")
        if not levels or "" in levels or len(set(levels)) < len(levels):
            raise field.error("the levels must be different, and not empty")
        return cls("binary" if binary else "categorical", levels)


class Coding(NamedTuple):
    """What one column of the files becomes: several columns if it holds tags, and otherwise one."""

    columns: list[Column]
    encode: Callable[[Records], np.ndarray]  # (rows, columns)
    unsure: tuple[str, ...] = ()  # codes for a missing response, which were taken as values of this column


def coding(name: str, declared: Declared, sources: Sequence[Records]) -> Coding:
    """From all the study's sources that have the column, so that its conditions agree."""
    factor = list(dict.fromkeys(level for records in sources for level in records.table.levels(name)))
    entries = [(records, set(records.texts(name))) for records in reversed(sources)]
    found = {text: records for records, texts in entries for text in texts if text in factor or not is_missing(text)}
    found.pop("", None)
    coded = {text for text, records in found.items() if records.response_codes.has(text, records.marks)}
    blank = {text for text in coded if not _may_hold(declared, text, found.keys() - coded)}
    found = {text: records for text, records in found.items() if text not in blank}

    def refuse(text: str, problem: str) -> Exception:
        return found[text].error(found[text].texts(name).index(text), name, f"{text[:60]!r} {problem}")

    kind = _infer(found, refuse, bool(factor)) if declared.type == "infer" else declared.type
    unsure = tuple(sorted(coded - blank)) if kind != "binary" and not declared.levels else ()
    if kind == "continuous":
        return Coding([Column(name, "continuous")], lambda records: records.numbers(name, "", blank)[:, None], unsure)
    if kind == "tags":
        return _tags(name, list(found), blank)._replace(unsure=unsure)
    if kind == "binary" and not declared.levels:
        return _discrete(Column(name, "binary", BITS), bit_of, "is not 0 or 1", blank)
    in_order = [level for level in factor if level in found]
    levels = declared.levels or (tuple(in_order) if len(in_order) == len(found) else _levels(list(found), refuse))
    column = Column(name, "binary" if kind == "binary" else "categorical", levels)
    return _discrete(column, level_finder(levels), f"is not one of {listing(levels)}", blank)._replace(unsure=unsure)


def level_finder(levels: Sequence[str]) -> Callable[[str], int | None]:
    codes, positions = Codes(levels), {level: index for index, level in enumerate(levels)}
    return lambda text: positions.get(codes.find(text) or "")


def _may_hold(declared: Declared, text: str, others: Collection[str]) -> bool:
    """Whether a code for a missing response could be a value of this column of stimuli."""
    if declared.levels:
        return Codes(declared.levels).has(text)
    if declared.type == "binary" or (declared.type == "infer" and all(bit_of(other) is not None for other in others)):
        return bit_of(text) is not None
    if declared.type == "continuous":
        return not is_word(text)
    return is_word(text) == any(map(is_word, others))


def _infer(found: dict[str, Records], refuse: Callable[[str, str], Exception], is_factor: bool) -> str:
    if all(bit_of(text) is not None for text in found):
        return "binary"
    if is_factor:
        return "categorical"
    words = sorted(filter(is_word, found))
    # Among other words, yes and no are words too.
    numbers = [text for text in found.keys() - words if not text.isalpha()]
    if words and numbers:
        raise refuse(
            words[0],
            "is not a number, as other entries of the column are. If it stands for no value, list it under `missing`; "
            "otherwise declare the column categorical.",
        )
    return "categorical" if words else "continuous"


def _levels(texts: list[str], refuse: Callable[[str, str], Exception]) -> tuple[str, ...]:
    levels = sorted(texts, key=natural_key)
    if len(levels) > MAX_LEVELS:
        raise refuse(levels[-1], f"is one of {len(levels):,} levels, and the limit is {MAX_LEVELS:,}. Is this an id?")
    first: dict[str, str] = {}
    for level in levels:
        if first.setdefault(fold(level), level) != level:
            raise refuse(level, f"is also spelled {first[fold(level)]!r}. List the column's levels to settle it.")
    return tuple(levels)


def _discrete(column: Column, position: Callable[[str], int | None], problem: str, blank: Collection[str]) -> Coding:
    def encode(records: Records) -> np.ndarray:
        texts = records.texts(column.name, "", blank)
        codes = {text: position(text) for text in dict.fromkeys(texts)}
        for text, code in codes.items():
            if code is None and not is_missing(text):
                raise records.error(texts.index(text), column.name, f"{text[:60]!r} {problem}")
        return np.array([codes[text] for text in texts], float)[:, None]

    return Coding([column], encode)


def _tags(name: str, texts: list[str], blank: Collection[str]) -> Coding:
    def words(text: str) -> set[str]:
        return {clean(word) for word in re.split("[,;|]", text)} - {""}

    tags = sorted({word for text in texts for word in words(text)}, key=natural_key)

    def bits(entry: str, text: str) -> list[float]:
        """An empty entry has no tags, but a code for missing says nothing of them."""
        present = words(text)
        return [math.nan if clean(entry) and is_missing(text) else tag in present for tag in tags]

    def encode(records: Records) -> np.ndarray:
        rows = list(map(bits, records.entries(name), records.texts(name, "", blank)))
        return np.array(rows, float).reshape(len(rows), len(tags))

    return Coding([Column(f"{name}:{tag}", "binary", BITS) for tag in tags], encode)

"""Which of a condition's entities a piece of an argument names."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from thali.core.objects import Objects
from thali.pipeline.errors import InputError, listing, suggestion
from thali.pipeline.study.fields import Field
from thali.pipeline.study.tables.values import clean, fold_name, is_missing

ALL = "all"
_SEPARATORS = "\n;+,"  # the first that an entry has is the one that it uses


class Named(NamedTuple):
    """An entity or a category."""

    name: str
    members: np.ndarray  # a boolean for each entity


def read_categories(field: Field | None, entities: Collection[str]) -> dict[str, set[str]]:
    """Each category's members, as `fold_name` spells them. `entities` are those of all the conditions."""
    known, categories = set(map(fold_name, entities)), dict[str, set[str]]()
    for name, members in field.mapping().items() if field else ():
        if fold_name(name) in {*known, *map(fold_name, categories), ALL, ""}:
            raise members.error(f"a category needs a name of its own, which is not an entity's or `{ALL}`")
        if not members.value:
            raise members.error("the category has no members")
        for member in members.each():
            if fold_name(member.text()) not in known:
                raise member.error(f"{member.text()!r} names no entity. {suggestion(member.text(), entities)}")
        categories[clean(name)] = set(map(fold_name, members.texts()))
    return categories


class Entities:
    def __init__(self, train: Objects, categories: Mapping[str, Collection[str]], condition: str) -> None:
        names, self._columns = train.names, train.columns
        folded = list(map(fold_name, names))
        counts = Counter(folded)
        if alike := dict.fromkeys(name for name, own in zip(names, folded, strict=True) if counts[own] > 1):
            raise InputError(
                f"condition {condition!r} has arguments, so its training objects need different names, but these "
                f"repeat: {listing(alike)}"
            )
        self.names, self.condition = names, condition
        self._places = {own: place for place, own in enumerate(folded)}
        groups = [Named(name, np.isin(folded, list(members))) for name, members in categories.items()]
        self._groups = {fold_name(own.name): own for own in (*groups, Named(ALL, np.ones(len(names), bool)))}

    def find(self, text: str) -> Named | None:
        """A category may have `all` before its name."""
        if (place := self._places.get(fold_name(text))) is not None:
            return Named(self.names[place], np.arange(len(self.names)) == place)
        group = self._groups.get(fold_name(text)) or self._groups.get(re.sub(f"^{ALL}_", "", fold_name(text)))
        return group if group and group.members.any() else None

    def objection(self, text: str) -> str:
        known = [*self.names, *(own.name for own in self._groups.values() if own.members.any())]
        hints = (
            f"It is in the column {column.name!r}. If that has the names, list each once and give it in table.names."
            for column in self._columns
            if fold_name(text) in map(fold_name, column.levels)
        )
        hint = next(hints, suggestion(text, known))
        return f"{clean(text)[:60]!r} names no entity of condition {self.condition!r}. {hint}"

    def union(self, named: Sequence[Named]) -> np.ndarray:
        return np.any([np.zeros(len(self.names), bool), *(own.members for own in named)], axis=0)

    def smallest_category(self, held: np.ndarray) -> np.ndarray:
        """Of those that hold these entities. Among equals it is the first that the study lists."""
        return min((own.members for own in self._groups.values() if own.members[held].all()), key=np.count_nonzero)


def parts_of(entry: str) -> list[str]:
    """The names in an entry that lists several."""
    separator = next((mark for mark in _SEPARATORS if mark in entry.strip()), None)
    if separator is None:
        return [] if is_missing(entry) else [entry]
    return list(filter(clean, entry.split(separator)))

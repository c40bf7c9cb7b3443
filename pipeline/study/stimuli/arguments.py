"""Arguments about a new property as a condition's test items, with people's mean strengths where the rows have them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from thali.core.objects import Arguments
from thali.pipeline.errors import InputError, listing
from thali.pipeline.study.fields import Field
from thali.pipeline.study.slips import Slip, far_off
from thali.pipeline.study.stimuli.design import Built
from thali.pipeline.study.stimuli.entities import Entities, Named, parts_of, read_categories
from thali.pipeline.study.tables.records import Expectation, Records, Sources
from thali.pipeline.study.tables.stack import ROW
from thali.pipeline.study.tables.values import clean, fold_name, is_missing, natural_key

if TYPE_CHECKING:
    import pandas as pd

_ROLES = {"having": r"premises?[_.]?\d*", "lacking": r"lacking[_.]?\d*", "conclusion": "conclusion"}
_NAME, _STRENGTH = "name", "strength"
_OF_MEANS = {_STRENGTH: "mean", "se": "se", "n": "n"}  # by column, its name in `Study.human`
_COLUMNS = ("premises", "premise", "premise1", "premise2", "lacking", "conclusion", _NAME, *_OF_MEANS)
_EXPECTED = Expectation(_COLUMNS, keys=("numbering", "rename"))
_WITHOUT_ENTITIES = ("images", "relation", "function")


class _Argument(NamedTuple):
    name: str
    roles: tuple[np.ndarray, ...]  # the fields of `Arguments`
    people: dict[str, float]  # empty if it has no strength


def with_arguments(
    built: Sequence[Built], categories: Field | None, sources: Sources
) -> "tuple[list[Built], pd.DataFrame | None]":
    """The conditions, with arguments for those whose design has them; and people's means, as in `Study.human`."""
    import pandas as pd

    asking = [one for one in built if one.design.arguments]
    if categories and not asking:
        raise categories.error("they serve only `arguments`, and the study has none")
    for design, condition in asking:
        assert design.arguments
        if condition.train.kind in _WITHOUT_ENTITIES:
            raise design.arguments.error(f"a study of `kind: {condition.train.kind}` cannot have arguments")
        if condition.test is not None:
            raise design.arguments.error("cannot be combined with `test` or `hold_out` in one condition")
    members = read_categories(categories, dict.fromkeys(name for one in asking for name in one.condition.train.names))
    reader, found, means = _Reader(sources, [one.design.name for one in built]), [], []
    for design, condition in built:
        if design.arguments:
            own = reader.read(design.arguments, design.for_each, Entities(condition.train, members, design.name))
            roles = Arguments(*map(np.array, zip(*(one.roles for one in own), strict=True)))
            condition = replace(condition, test=roles.as_test(tuple(one.name for one in own)))
            means += [{"condition": design.name, "item": one.name, **one.people} for one in own if one.people]
            if 0 < len(unrated := [one.name for one in own if not one.people]) < len(own):
                sources.notes.append(f"In condition {design.name!r}, no strength is given for {listing(unrated, 5)}.")
        found.append(Built(design, condition))
    return found, pd.DataFrame(means) if means else None


class _Reader:
    def __init__(self, sources: Sources, conditions: Sequence[str]) -> None:
        self.sources, self.conditions = sources, conditions
        self._read: dict[tuple[int, str | None], list[dict[str, Records]]] = {}

    def read(self, field: Field, by: str | None, entities: Entities) -> list[_Argument]:
        found: dict[str, _Argument] = {}
        for groups in self._groups(field, by):
            if not (records := groups.get(entities.condition, groups.get(""))):
                continue
            self._check_columns(records, by, entities)
            self.sources.notes += _doubt_strengths(records)
            for index, argument in enumerate(_Rows(records, entities, self._spellings(records))):
                if found.setdefault(argument.name, argument) is not argument:
                    raise InputError(
                        f"{_place(records, index)}: the argument {argument.name!r} is given twice. "
                        "If the rows are people's trials, keep one of each with `distinct`, and give them as `human`."
                    )
        if not found:
            raise field.error(f"there are none where {by} is {entities.condition!r}")
        return list(found.values())

    def _groups(self, field: Field, by: str | None) -> list[dict[str, Records]]:
        if (id(field), by) not in self._read:
            self._read[id(field), by] = self.sources.read_groups(_as_sources(field), _EXPECTED, by, defaults=False)
            for value in (value for groups in self._read[id(field), by] for value in groups):
                if value and value not in self.conditions:
                    raise field.error(f"there are arguments, but no training rows, where {by} is {value!r}")
        return self._read[id(field), by]

    def _check_columns(self, records: Records, by: str | None, entities: Entities) -> None:
        records.table.require("conclusion", "of arguments")
        if not _titles(records, "having") + _titles(records, "lacking"):
            records.table.require("premises", "of arguments")
        used = {title for role in _ROLES for title in _titles(records, role)}
        known = set(map(fold_name, (*_COLUMNS, *used, *records.source.named_columns(), by or ROW, ROW)))
        others = [title for title in records.titles if fold_name(title) not in known]
        if others and records.inline:
            raise records.given["rows"].error(
                f"{others[0]!r} is not one of the columns premises, lacking, conclusion, name, strength, se and n"
            )
        if others:
            note = f"Columns of {records.table.sheet.title} that the arguments leave out: {listing(others, 5)}."
            near = [match for title in others for match in get_close_matches(fold_name(title), _COLUMNS, 1, 0.7)]
            naming = [title for title in others if any(map(entities.find, records.names(title)))]
            if near:
                note = Slip(f"{note} Was {near[0]!r} meant?")
            elif naming:
                note = Slip(f"{note} Yet {naming[0]!r} names entities. Premises go in `premise2`, `lacking` and so on.")
            self.sources.notes.append(note)

    def _spellings(self, records: Records) -> list[dict[str, str]]:
        """What to look a name up in, in turn, before it is sought among the entities."""
        steps = []
        if field := records.given.get("numbering"):
            steps.append(_numbering(self.sources.read_groups(field, Expectation(), None, defaults=False)))
        if field := records.given.get("rename"):
            steps.append({fold_name(old): new.text() for old, new in field.mapping().items()})
        return steps


class _Rows:
    def __init__(self, records: Records, entities: Entities, spellings: Sequence[Mapping[str, str]]) -> None:
        self.records, self.entities, self.spellings = records, entities, spellings

    def __iter__(self) -> Iterator[_Argument]:
        records = self.records
        entries = {role: {title: records.texts(title) for title in _titles(records, role)} for role in _ROLES}
        names = records.names(_NAME) if records.column(_NAME) else [""] * len(records.rows)
        people = {new: records.numbers(title) for title, new in _OF_MEANS.items() if _has_means(records, title)}
        for index, name in enumerate(names):
            having, lacking, conclusion = (
                [one for title, own in entries[role].items() for one in self._named(own[index], index, title)]
                for role in _ROLES
            )
            premises = [one.name for one in having] + [f"not {one.name}" for one in lacking]
            usual = f"{' + '.join(premises)} -> {' + '.join(one.name for one in conclusion)}"
            roles = self._roles(index, *map(self.entities.union, (having, lacking, conclusion)))
            yield _Argument(usual if is_missing(name) else name, roles, self._people(index, people))

    def _named(self, entry: str, index: int, title: str) -> Iterator[Named]:
        for part in [entry] if self.entities.find(self._spelled(entry)) else parts_of(entry):
            if not (named := self.entities.find(self._spelled(part))):
                raise self.records.error(index, title, self.entities.objection(self._spelled(part)))
            yield named

    def _spelled(self, text: str) -> str:
        for step in self.spellings:
            text = step.get(fold_name(text), text)
        return text

    def _roles(
        self, index: int, having: np.ndarray, lacking: np.ndarray, conclusion: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        place = _place(self.records, index)
        for part, members in (("premise", having | lacking), ("conclusion", conclusion)):
            if not members.any():
                raise InputError(f"{place}: the argument has no {part}")
        for part, members in (("another premise", having), ("the conclusion", conclusion)):
            if (both := members & lacking).any():
                name = self.entities.names[both.argmax()]
                raise InputError(f"{place}: {name!r} lacks the property, and {part} says that it has it")
        return having, lacking, conclusion, self.entities.smallest_category(having | lacking | conclusion)

    def _people(self, index: int, columns: Mapping[str, np.ndarray]) -> dict[str, float]:
        own = {name: float(values[index]) for name, values in columns.items()}
        for name in ("se", "n"):
            if own.get(name, 0) < 0:
                raise self.records.error(index, name, f"{own[name]:g} is negative")
        return {} if np.isnan(own.get("mean", np.nan)) else own


def _has_means(records: Records, title: str) -> bool:
    """With `distinct`, a row is only the first of several people's."""
    return bool(records.column(title)) and not records.source.distinct


def _doubt_strengths(records: Records) -> Iterator[str]:
    if _has_means(records, _STRENGTH):
        strengths = records.numbers(_STRENGTH)
        for far in far_off(strengths):
            yield Slip(
                f"{_place(records, int((strengths == far).argmax()))}: the strength {far:.15g} is far from the others. "
                f"That can reverse a fit. If it stands for no value, add `missing: [{far:.15g}]` under `arguments`."
            )
    elif records.column(_STRENGTH):
        yield (
            f"The strengths in {records.table.sheet.title} are not taken for means, since `distinct` keeps only one "
            "row of each argument. People's own ratings go under `human`."
        )


def _titles(records: Records, role: str) -> list[str]:
    return sorted((title for title in records.titles if re.fullmatch(_ROLES[role], fold_name(title))), key=natural_key)


def _place(records: Records, index: int) -> str:
    return records.table.sheet.place(records.rows[index].number)


def _numbering(read: Sequence[Mapping[str, Records]]) -> dict[str, str]:
    names: dict[str, str] = {}
    for records in (groups[""] for groups in read):
        if len(records.titles) != 2:
            raise InputError(f"{records.table.sheet.place()}: a numbering has two columns, a number and then a name")
        for index, (number, name) in enumerate(zip(*map(records.names, records.titles), strict=True)):
            if names.setdefault(fold_name(number), name) != name:
                raise InputError(f"{_place(records, index)}: {number!r} stands for two names")
    return names


def _as_sources(field: Field) -> Field:
    """Arguments may be listed with no `rows` before them, and an entry of a row may be a list of names."""
    members = field.each()
    if members and all(isinstance(one.value, dict) and "conclusion" in one.value for one in members):
        members = [replace(field, value={"rows": replace(field, value=members)})]
    sources = [
        replace(one, value=one.value | {"rows": _lists_as_lines(one.value["rows"], 2)})
        if isinstance(one.value, dict) and "rows" in one.value
        else one
        for one in members
    ]
    return replace(field, value=sources)


def _lists_as_lines(field: Field, depth: int) -> Field:
    """Those that lie this far inside the field."""
    if isinstance(field.value, list) and not depth:
        return replace(field, value="\n".join(map(clean, field.texts())))
    if isinstance(field.value, list):
        return replace(field, value=[_lists_as_lines(inner, depth - 1) for inner in field.value])
    if isinstance(field.value, dict) and depth:
        return replace(field, value={key: _lists_as_lines(inner, depth - 1) for key, inner in field.value.items()})
    return field

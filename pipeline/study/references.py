"""Known answers that no model sees: a study's `patterns:` and a condition's `truth:`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from thali.core.objects import Objects
from thali.core.study import Condition
from thali.pipeline.errors import listing, suggestion
from thali.pipeline.study.fields import Field
from thali.pipeline.study.tables.files import locate
from thali.pipeline.study.tables.formats import open_sheet
from thali.pipeline.study.tables.records import Sources
from thali.pipeline.study.tables.table import Table, skipped_rows
from thali.pipeline.study.tables.values import clean, fold_name, is_missing


def named_patterns(field: Field, images: Objects) -> dict[str, np.ndarray]:
    if twice := [name for name, count in Counter(images.names).items() if count > 1]:
        raise field.error(f"patterns must have different names, but these repeat: {listing(twice)}")
    patterns = dict(zip(images.names, images.values, strict=True))
    if blank := [name for name, image in patterns.items() if not image.any()]:
        raise field.error(f"these patterns are blank: {listing(blank)}")
    return patterns


def with_truth(condition: Condition, field: Field | None, sources: Sources) -> Condition:
    """Groups are numbered from 0, and a member that has none gets −1."""
    members, truth, truth_of = _members(condition.train), {}, {}
    for written, inner in field.mapping().items() if field else ():
        name = clean(written)
        keys = ("groups", "path", "beside", "table", "column", "names", "of")
        given = inner.keys(keys) if isinstance(inner.value, dict) else {"groups": inner}
        if ("groups" in given) == ("path" in given):
            raise inner.error("needs either `groups` or `path`")
        if "groups" in given and given.keys() & {"column", "names"}:
            raise inner.error("`column` and `names` go only with `path`")
        if "of" in given:
            truth_of[name] = given["of"].choice(list(members))
        elif name in members or len(condition.train.domains) <= 1:
            truth_of[name] = name if name in members else next(iter(members))
        else:
            raise inner.error(f"say whose grouping this is with `of`: {listing(members)}")
        names, groups = _listed(given["groups"]) if "groups" in given else _from_file(inner, given, sources)
        truth[name] = _numbered(inner, names, groups, members[truth_of[name]], truth_of[name])
    return replace(condition, truth=truth, truth_of=truth_of)


def _members(train: Objects) -> dict[str, Sequence[str]]:
    if train.domains:
        return {domain.name: domain.entities for domain in train.domains}
    pixels = [str(place) for place in range(train.values[0].size)]
    return {"objects": train.names, "columns": [column.name for column in train.columns] or pixels}


def _listed(field: Field) -> tuple[list[str] | None, list[str]]:
    """The members' names, if they are given, and the group of each."""
    if not isinstance(field.value, dict):
        return None, [clean(group) for group in field.texts()]
    pairs = [(clean(member), group) for group, inner in field.mapping().items() for member in inner.texts()]
    return [member for member, _ in pairs], [group for _, group in pairs]


def _from_file(field: Field, given: Mapping[str, Field], sources: Sources) -> tuple[list[str] | None, list[str]]:
    if "column" not in given:
        raise field.error("`column` is missing: which of the file's columns holds the groups?")
    titles = {key: given[key].text() for key in ("names", "column") if key in given}
    expected, path = {fold_name(title) for title in titles.values()}, locate(*sources.path(field, given))
    sheet = given["table"].text() if "table" in given else None
    table = Table.with_header(open_sheet(path, sources.notes, name=sheet, option="table", expected=expected), expected)
    skipped: Counter[str] = Counter()
    columns = {key: table.require(title, f"for {field.key}") for key, title in titles.items()}
    rows = list(table.body(skipped))
    entries = {key: [clean(column(row.entries)) for row in rows] for key, column in columns.items()}
    sources.notes.append(f"{path.name}: a true grouping of {len(rows):,} members.{skipped_rows(skipped)}")
    return entries.get("names"), ["" if is_missing(group) else group for group in entries["column"]]


def _numbered(field: Field, names: list[str] | None, groups: list[str], members: Sequence[str], of: str) -> np.ndarray:
    if names is not None:
        group_of, known = dict[str, str](), set(members)
        for name, group in zip(names, groups, strict=True):
            if name not in known:
                raise field.error(f"{name!r} is not among the {of}. {suggestion(name, members)}")
            if group_of.setdefault(name, group) != group:
                raise field.error(f"{name!r} is in two groups: {group_of[name]!r} and {group!r}")
        groups = [group_of.get(member, "") for member in members]
    if len(groups) != len(members):
        raise field.error(f"expected a group for each of the {len(members):,} {of}, not {len(groups):,} groups")
    if sum(map(bool, groups)) < 2:
        raise field.error("at least two members must have a group")
    number = {group: place for place, group in enumerate(dict.fromkeys(filter(None, groups)))}
    return np.array([number.get(group, -1) for group in groups])

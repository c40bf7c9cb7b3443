"""Wide tables made long: columns such as key_1, key_2 and so on become one column, with a row for each."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from thali.pipeline.errors import InputError, listing
from thali.pipeline.study.fields import Field
from thali.pipeline.study.tables.sheet import Row
from thali.pipeline.study.tables.table import MissingColumn, Table
from thali.pipeline.study.tables.values import fold_name, natural_key

ROW = "file.row"
SLOT = re.compile(r"\{([^{}]+)\}")
_COUNTS = ("trial", "block")  # slots of these names stand for digits, so that Q{trial} passes over `Quit`


def stack_patterns(field: Field) -> dict[str, str]:
    """For each new column, the titles of those that it is made of, as in `key_{trial}`."""
    patterns = {name: inner.text() for name, inner in field.mapping().items()}
    slots = [sorted(SLOT.findall(pattern)) for pattern in patterns.values()]
    for inner, own in zip(field.mapping().values(), slots, strict=True):
        if not own or own != slots[0] or len(set(own)) < len(own):
            raise inner.error("expected titles such as 'key_{trial}', all with the same names in braces")
    return patterns


def stacked(table: Table, patterns: Mapping[str, str], key: str, skipped: Counter[str]) -> Table:
    """The slots become columns too. The other columns are repeated, and each row keeps its number."""
    slots = sorted(SLOT.findall(next(iter(patterns.values()))), key=lambda slot: slot == "trial")
    found = {name: _matching(table, pattern, slots, f"{key}.stack.{name}") for name, pattern in patterns.items()}
    places = sorted(set().union(*found.values()), key=lambda place: list(map(natural_key, place)))
    for name, own in found.items():
        if lacking := [dict(zip(slots, place, strict=True)) for place in places if place not in own]:
            title = SLOT.sub(lambda slot: lacking[0][slot[1]], patterns[name])
            raise MissingColumn(f"{table.sheet.place()}: no column {title!r} ({key}.stack.{name})")
    used = {index for own in found.values() for index in own.values()}
    new = set(map(fold_name, (*slots, *patterns)))
    kept = [index for index, title in enumerate(table.names) if index not in used and fold_name(title) not in new]
    names = [*(table.names[index] for index in kept), *slots, *patterns, ROW]

    def rows() -> Iterator[Row]:
        yield Row(0, names)
        for count, row in enumerate(body, 1):
            same = [row.entries[index] if index < len(row.entries) else "" for index in kept]
            for place in places:
                yield Row(row.number, [*same, *place, *(row.entries[own[place]] for own in found.values()), str(count)])

    body, sheet = list(table.body(skipped)), table.sheet
    firsts = {name: table.names[own[places[0]]] for name, own in found.items()}
    levels = {name: sheet.levels[title] for name, title in firsts.items() if title in sheet.levels}
    labels = {name: sheet.labels[title] for name, title in firsts.items() if title in sheet.labels}
    return Table(
        replace(sheet, rows=rows, levels={**sheet.levels, **levels}, labels={**sheet.labels, **labels}), names, 0, 1
    )


def _matching(table: Table, pattern: str, slots: list[str], key: str) -> dict[tuple[str, ...], int]:
    """The position of each column that matches, by what its title has in the slots."""
    parts = SLOT.split(pattern)
    groups = [f"(?P<s{slots.index(part)}>{'[0-9]+' if part in _COUNTS else '.+?'})" for part in parts[1::2]]
    regex = "".join(
        "[ _]".join(map(re.escape, re.split("[ _]", text))) + group
        for text, group in zip(parts[::2], [*groups, ""], strict=True)
    )
    found: dict[tuple[str, ...], int] = {}
    for index, title in enumerate(table.names):
        if match := re.fullmatch(regex, title, re.IGNORECASE):
            place = tuple(match[f"s{number}"] for number in range(len(slots)))
            if found.setdefault(place, index) != index:
                raise InputError(f"{table.sheet.place()}: 2 columns are called {title!r}; rename all but one")
    if not found:
        titles = listing(filter(None, table.names))
        raise MissingColumn(f"{table.sheet.place()}: no column is like {pattern!r} ({key}), among {titles}")
    return found

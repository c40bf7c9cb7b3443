"""The stimuli of a study of `kind: similarity`: how alike each two entities are, as a matrix or a list of pairs."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from thali.core.objects import Column, Objects
from thali.core.study import Condition
from thali.pipeline.errors import InputError, listing
from thali.pipeline.study.fields import Field
from thali.pipeline.study.stimuli.design import Built, ConditionSpec, gather
from thali.pipeline.study.stimuli.similarity_checks import IF_DISTANCES, ROUNDING, doubts, require_similarities
from thali.pipeline.study.tables.records import Expectation, Records, Sources
from thali.pipeline.study.tables.sheet import Sheet
from thali.pipeline.study.tables.table import Table, below_title
from thali.pipeline.study.tables.values import NumberError, clean, fold_name, is_missing, is_number, parse_numbers

LAYOUTS = ("matrix", "pairs")
MOST_ENTITIES = 2000
_IF_PAIRS = "If each row is two names and their similarity, write `similarity: {layout: pairs}`."


class _Rated(NamedTuple):
    one: str
    other: str
    value: float  # NaN where the entry is missing
    place: str


def read_similarities(designs: Sequence[ConditionSpec], settings: Field, sources: Sources) -> list[Built]:
    given = settings.keys(("layout", "self"))
    is_matrix = "layout" not in given or given["layout"].choice(LAYOUTS) == "matrix"
    own_similarity = given["self"].number() if "self" in given else None
    for test in filter(None, (design.test for design in designs)):
        raise test.error("a study of `kind: similarity` has no test objects, but it may have `arguments`")
    expected = Expectation(tabulate=_table_of_matrix if is_matrix else _table_of_pairs)
    built = []
    for design, train, _ in gather(designs, sources, expected):
        read = _matrix if is_matrix else _pairs
        rated = [each for records in train for each in read(records, design.for_each)]
        objects = _assemble(rated, own_similarity, train[0].table.sheet.place())
        sources.notes += doubts(objects, design.name, has_diagonal=own_similarity is None)
        built.append(Built(design, Condition(objects)))
    return built


def _is_value(entry: str) -> bool:
    return is_number(entry) or is_missing(entry)


def _table_of_pairs(sheet: Sheet) -> Table:
    first = below_title(sheet)
    entries = [clean(entry) for entry in sheet.top[first].entries]
    if sheet.untitled or any(map(is_number, entries[2:])):
        return Table.numbered(sheet, first)
    return Table(sheet, entries, first, header_rows=1)


def _table_of_matrix(sheet: Sheet) -> Table:
    """Names may be numbers, so a header is also known by an empty corner, or by repeating the first column."""
    first = below_title(sheet)
    titles, *rows = ([clean(entry) for entry in row.entries] for row in sheet.top[first:])
    repeats = bool(rows) and titles[1 : len(rows) + 1] == [row[0] for row in rows]
    is_named = not titles[0] or not all(map(_is_value, titles[1:])) or (repeats and not is_number(titles[0]))
    if sheet.untitled or (sheet.top[first].number and not is_named):
        return Table.numbered(sheet, first)
    lacks_corner = bool(rows) and len(rows[0]) == len(titles) + 1 and bool(titles[0]) and not is_number(rows[0][0])
    table = Table(sheet, [""] * lacks_corner + titles, first, header_rows=1)
    is_triangle = len(rows) > 1 and (np.diff(list(map(len, rows))) == 1).all()
    return replace(table, is_ragged=bool(is_triangle))


def _kept_columns(records: Records, for_each: str | None) -> list[int]:
    """Without those that only sort or select rows, and the empty ones that spreadsheets leave."""
    used = set(map(fold_name, filter(None, (for_each, *records.source.keep, *records.source.drop))))
    return [
        index
        for index, title in enumerate(records.table.names)
        if fold_name(title) not in used and (title or any(clean(row.entries[index]) for row in records.rows))
    ]


def _words_first(records: Records, columns: list[int]) -> list[int]:
    """Columns of names may stand anywhere. If a name is a number, its column must come first."""
    named = [index for index in columns if not any(_is_value(row.entries[index]) for row in records.rows)]
    return [*named, *(index for index in columns if index not in named)]


def _numbers(records: Records, columns: Sequence[int]) -> np.ndarray:
    texts = [records.known([row.entries[index] for index in columns]) for row in records.rows]
    try:
        distinct = dict.fromkeys(text for row in texts for text in row)
        values = parse_numbers(distinct, records.source.decimal, records.table.sheet.likely_decimal)
    except NumberError as error:
        row, column = next((n, own.index(error.text)) for n, own in enumerate(texts) if error.text in own)
        raise records.error(row, records.table.names[columns[column]], str(error)) from None
    return np.array([[values[text] for text in row] for row in texts], float)


def _matrix(records: Records, for_each: str | None) -> Iterator[_Rated]:
    """The rows have names if there is one more column than rows. Names in a header may then be in any order."""
    sheet, columns, count = records.table.sheet, _kept_columns(records, for_each), len(records.rows)
    if len(columns) == 3 and not any(_is_value(row.entries[columns[1]]) for row in records.rows):
        raise InputError(f"{sheet.place()}: the second column of a similarity matrix holds numbers. {_IF_PAIRS}")
    if len(columns) not in (count, count + 1):
        raise InputError(
            f"{sheet.place()}: a similarity matrix is square, and this one has {count:,} rows and {len(columns):,} "
            "columns"
        )
    _require_few(count, sheet.place())
    columns = _words_first(records, columns)
    titles = names = [records.table.names[index] for index in columns[-count:]]
    if len(columns) > count:
        names = [clean(row.entries[columns[0]]) for row in records.rows]
        titles = titles if records.table.header_rows else names
    for own, what in ((names, "rows"), (titles, "columns")):
        counts = Counter(map(fold_name, own))
        for name in (name for name in own if not name or counts[fold_name(name)] > 1):
            fault = f"{name!r} repeats" if name else "one has none"
            raise InputError(f"{sheet.place()}: the {what} of a matrix must each have a name of their own, and {fault}")
    order = _in_order(names, titles, sheet.place())
    yield from (_Rated(name, name, np.nan, sheet.place()) for name in order)
    for name, row, values in zip(names, records.rows, _numbers(records, columns[-count:]), strict=True):
        place = sheet.place(row.number)
        yield from (_Rated(name, title, value, place) for title, value in zip(titles, values.tolist(), strict=True))


def _in_order(rows: list[str], columns: list[str], place: str) -> list[str]:
    """A printed triangle leaves out the row and the column that would be empty."""
    down, across = list(map(fold_name, rows)), list(map(fold_name, columns))
    if not (strange := [title for title, own in zip(columns, across, strict=True) if own not in down]):
        return rows
    if across[1:] == down[:-1]:
        return [columns[0], *rows]
    if across[:-1] == down[1:]:
        return [*rows, columns[-1]]
    raise InputError(f"{place}: these columns have no row of the same name: {listing(strange)}")


def _pairs(records: Records, for_each: str | None) -> Iterator[_Rated]:
    sheet, columns = records.table.sheet, _words_first(records, _kept_columns(records, for_each))
    if len(columns) != 3:
        raise InputError(
            f"{sheet.place()}: a list of pairs has three columns, two names and their similarity, but this one has "
            f"{listing([records.table.names[index] for index in columns])}"
        )
    if re.search("dissim|distan|differen", title := records.table.names[columns[2]], re.IGNORECASE):
        raise InputError(f"{sheet.place()}: the column {title!r} should hold similarities. {IF_DISTANCES}")
    for row, (value,) in zip(records.rows, _numbers(records, columns[2:]).tolist(), strict=True):
        one, other = (clean(row.entries[index]) for index in columns[:2])
        if not (one and other):
            raise InputError(f"{sheet.place(row.number)}: a name is empty")
        yield _Rated(one, other, value, sheet.place(row.number))


def _require_few(entities: int, place: str) -> None:
    if entities > MOST_ENTITIES:
        raise InputError(f"{place}: {entities:,} entities, where the limit for similarities is {MOST_ENTITIES:,}")


def _assemble(rated: Sequence[_Rated], own_similarity: float | None, place: str) -> Objects:
    """A pair may be given in one order or in both."""
    spelled: dict[str, str] = {}
    first = {name: spelled.setdefault(fold_name(name), name) for name in dict.fromkeys(n for r in rated for n in r[:2])}
    names = tuple(spelled.values())
    _require_few(len(names), place)
    index, known = {name: i for i, name in enumerate(names)}, [each for each in rated if not np.isnan(each.value)]
    values = np.full((len(names),) * 2, np.nan)
    tolerance = ROUNDING * max((abs(each.value) for each in known), default=0)
    for one, other, value, where in known:
        i, j = index[first[one]], index[first[other]]
        if abs(values[i, j] - value) > tolerance:
            advice = "If 0 only fills half of the matrix, leave that half empty." if 0 in (value, values[i, j]) else ""
            raise InputError(
                f"{where}: the similarities are not symmetric, since {one!r} and {other!r} have {value:g} here and "
                f"{values[i, j]:g} before. {advice or 'Average the two, or give only one of them.'}"
            )
        values[i, j] = values[j, i] = value
    if own_similarity is not None:
        np.fill_diagonal(values, np.where(np.isnan(values.diagonal()), own_similarity, values.diagonal()))
    require_similarities(values, names, place)
    return Objects(values, names, "similarity", tuple(Column(name, "continuous") for name in names))

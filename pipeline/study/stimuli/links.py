"""The entries of relations that one source lists, in any of three layouts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from thali.pipeline.errors import InputError, listing, suggestion
from thali.pipeline.study.tables.records import Records
from thali.pipeline.study.tables.values import bit_of, clean, fold_name, is_missing

SOURCE_KEYS = ("relation", "layout", "arguments", "link")
LAYOUTS = ("links", "ones", "matrix")


class Link(NamedTuple):
    relation: str
    entities: tuple[str, ...]
    value: int | None  # None where the entry is missing
    row: int  # its position among the source's rows
    name: str = ""


def layout_of(records: Records) -> str:
    return records.given["layout"].choice(LAYOUTS) if "layout" in records.given else LAYOUTS[0]


def read_links(
    records: Records, relations: Mapping[str, Sequence[str]], for_each: str | None, is_test: bool, notes: list[str]
) -> list[Link]:
    own = _relation_of_rows(records, relations)
    if layout_of(records) == "matrix":
        return list(_matrix(records, own, relations))
    most = max(len(relations[name]) for name in set(own))
    arguments, link = _columns(records, most, for_each, optional_link=is_test or layout_of(records) == "ones")
    if records.table.header_rows and "arguments" not in records.given:
        notes.append(f"{records.table.sheet.path.name}: the arguments are, in order, {listing(arguments)}.")
    entries = [records.names(name, "(arguments)") for name in arguments]
    if records.table.header_rows and any(name in column for name in arguments for column in entries):
        raise InputError(
            f"{records.table.sheet.place()}: the first row names entities. If it is no header, give `header`."
        )
    values = _bits(records, records.texts(link, "(link)"), [link] * len(own)) if link else [1] * len(own)
    names = records.names("name") if "name" not in arguments and records.column("name") else [""] * len(own)
    links = []
    for row, (relation, value, name, *entities) in enumerate(zip(own, values, names, *entries, strict=True)):
        arity = len(relations[relation])
        if "" in entities[:arity]:
            raise records.error(row, arguments[entities.index("")], "an argument is empty")
        if extra := [index for index in range(arity, most) if not is_missing(records.known([entities[index]])[0])]:
            raise records.error(row, arguments[extra[0]], f"{relation!r} has only {arity} arguments")
        links.append(Link(relation, tuple(entities[:arity]), 1 if value is None and is_test else value, row, name))
    if layout_of(records) == "ones" and not is_test:
        _require_each_once(records, links)
    return links


def _require_each_once(records: Records, links: list[Link]) -> None:
    """A repeated link would be weighed against absent links that can only count once."""
    seen = set()
    for link in links:
        if link[:2] in seen:
            raise InputError(
                f"{records.table.sheet.place(records.rows[link.row].number)}: this link is there twice, which "
                "`layout: ones` cannot mean. Leave repeats out with `distinct`, or list absent links too."
            )
        seen.add(link[:2])


def _relation_of_rows(records: Records, relations: Mapping[str, Sequence[str]]) -> list[str]:
    if "relation" in records.given:
        return [records.given["relation"].choice(list(relations))] * len(records.rows)
    if records.column("relation"):
        names = records.names("relation")
        for name in dict.fromkeys(names):
            if name not in relations:
                raise records.error(
                    names.index(name), "relation", f"no relation {name!r}. {suggestion(name, relations)}"
                )
        return names
    if len(relations) > 1:
        raise InputError(
            f"{records.table.sheet.place()}: which of {listing(relations)} is this? "
            "Give the source a key `relation`, or a column of that name."
        )
    return [*relations] * len(records.rows)


def _columns(records: Records, arity: int, for_each: str | None, optional_link: bool) -> tuple[list[str], str | None]:
    given = records.given
    link = given["link"].text() if "link" in given else "link" if records.column("link") else None
    arguments = list(given["arguments"].texts()) if "arguments" in given else []
    taken = ("relation", "name", link or "", for_each or "", *arguments, *records.source.keep, *records.source.drop)
    free = [title for title in records.titles if fold_name(title) not in set(map(fold_name, taken))]
    if link is None and layout_of(records) != "ones" and len(free) == (0 if arguments else arity) + 1:
        link = free.pop()
    arguments = arguments or free
    if len(arguments) != arity or not (link or optional_link):
        matrix = " If the columns are entities, say `layout: matrix`." if arity == 2 < len(arguments) else ""
        raise InputError(
            f"{records.table.sheet.place()}: expected {arity} columns of arguments"
            f"{'' if optional_link else ' and one of links'}, but found {listing(records.titles)}. Name them with "
            f"`arguments` and `link`{'' if optional_link else ', or say `layout: ones` if only links of 1 are listed'}."
            f"{matrix}"
        )
    return arguments, link


def _bits(records: Records, texts: list[str], columns: Sequence[str], row: int | None = None) -> list[int | None]:
    codes = {text: bit_of(text) for text in dict.fromkeys(texts)}
    for text, code in codes.items():
        if code is None and not is_missing(text):
            index = texts.index(text)
            raise records.error(index if row is None else row, columns[index], f"a link is 0 or 1, not {text[:60]!r}")
    return [codes[text] for text in texts]


def _matrix(records: Records, own: list[str], relations: Mapping[str, Sequence[str]]) -> Iterator[Link]:
    table = records.table
    if len(set(own)) > 1 or len(relations[own[0]]) != 2:
        raise records.given["layout"].error("a matrix holds one relation of two arguments")
    labelled = bool(table.header_rows or (records.inline and table.names[0] == "name"))
    columns = {index: name for index, name in enumerate(table.names) if name and index >= labelled}
    titles = list(columns.values())
    firsts = [clean(row.entries[0]) if labelled else str(index + 1) for index, row in enumerate(records.rows)]
    for names, what in (
        (titles, "columns"),
        (list({r.number: n for r, n in zip(records.rows, firsts, strict=True)}.values()), "rows"),
    ):
        if "" in names or len(set(names)) < len(names):
            raise InputError(f"{table.sheet.place()}: the {what} of a matrix must each have a name of their own")
    for position, (first, row) in enumerate(zip(firsts, records.rows, strict=True)):
        values = _bits(records, records.known([row.entries[index] for index in columns]), titles, position)
        yield from (
            Link(own[0], (first, second), value, position) for second, value in zip(titles, values, strict=True)
        )

"""JSON as jsPsych, JATOS, R and pandas write it."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from thali.pipeline.errors import InputError
from thali.pipeline.study.tables.files import Unfinished
from thali.pipeline.study.tables.sheet import Row, Sheet, require_rows
from thali.pipeline.study.tables.values import as_text, fold_name

_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()


def read_json(path: Path, text: str, expected: Collection[str]) -> list[Sheet]:
    documents = _documents(path, text)
    if len(documents) == 1 and isinstance(documents[0], dict):
        return _from_object(path, documents[0])
    rows = documents[0] if len(documents) == 1 and isinstance(documents[0], list) else documents
    if all(isinstance(row, list) for row in rows) and not any(_is_records(row) for row in rows):
        return [Sheet.of_rows(path, "", rows)]
    records = [record for part in rows for record in _spread(part)]
    return _from_sessions(path, records, expected) or [_from_records(path, "", records)]


def _from_sessions(path: Path, sessions: list[Any], expected: Collection[str]) -> list[Sheet]:
    """Objects that each hold their trials under a key, as OSWeb's do. A trial with a list of its own is no session."""
    if not _is_records(sessions):
        return []
    lacking = set(expected).difference(map(fold_name, {key for session in sessions for key in session}))
    sheets = []
    for key in dict.fromkeys(key for session in sessions for key, value in session.items() if _is_records(value)):
        held = [(session, session[key]) for session in sessions if _is_records(session.get(key))]
        inner = set(map(fold_name, {name for _, records in held for record in records for name in record}))
        if len(inner & lacking) > 1:
            sheets.append(_from_records(path, key, [_shared(own) | one for own, records in held for one in records]))
    return sheets


def _shared(document: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in document.items() if not _is_records(value)}


def nested_value(entry: str, key: str) -> object:
    """One member of an entry that holds a JSON object, such as the answers to a jsPsych survey."""
    try:
        members = json.loads(entry)
    except (ValueError, RecursionError):
        return None
    return members.get(key) if isinstance(members, dict) else None


def _documents(path: Path, text: str) -> list[Any]:
    """One document, or several in a row."""
    documents, end = [], 0
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        try:
            document, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            cut_short = error.pos >= len(text.rstrip()) - len("false") or error.msg.startswith("Unterminated")
            raise (Unfinished if cut_short else InputError)(
                f"{path}, line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}"
            ) from None
        documents.append(document)
    return documents


def _spread(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(record, dict) for record in value)


def _from_object(path: Path, document: dict[str, Any]) -> list[Sheet]:
    if lists := {key: value for key, value in document.items() if _is_records(value)}:
        shared = _shared(document)
        return [_from_records(path, key, [shared | record for record in value]) for key, value in lists.items()]
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [Sheet.of_rows(path, "", [document["columns"], *map(_spread, document["data"])], first=0)]
    if all(isinstance(value, list) for value in document.values()):
        return [Sheet.of_columns(path, "", list(document.items()))]
    if all(isinstance(value, dict) for value in document.values()):
        labels = dict.fromkeys(label for column in document.values() for label in column)
        return [Sheet.of_columns(path, "", [(key, [*map(column.get, labels)]) for key, column in document.items()])]
    return [_from_records(path, "", [document])]


def _from_records(path: Path, name: str, records: list[Any]) -> Sheet:
    require_rows(path, len(records))
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f'{path}, row {number}: expected an object such as {{"item": ..., "response": ...}}')
    names = list(dict.fromkeys(key for record in records for key in record))

    def rows() -> Iterator[Row]:
        yield Row(0, names)
        for number, record in enumerate(records, 1):
            yield Row(number, [as_text(record.get(key)) for key in names])

    return Sheet(path, name, rows)

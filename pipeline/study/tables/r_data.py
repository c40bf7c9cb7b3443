"""R's data frames, matrices and lists, as sheets. A large file is slow to parse, so its sheets are kept in a cache."""

import gzip
import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from thali.core.caches import private_folder
from thali.pipeline.errors import InputError
from thali.pipeline.paths import writing
from thali.pipeline.study.tables.files import suffix
from thali.pipeline.study.tables.sheet import Sheet
from thali.pipeline.study.tables.values import as_text

SLOW_SECONDS = 1.0
KEPT_SECONDS = 7 * 24 * 3600  # the cache holds people's data, so it does not keep what is no longer read
_DEEPEST = 3


def read_r_data(path: Path, data: bytes) -> list[Sheet]:
    folder = private_folder("tables")
    # Named by the path, so that a file's new content replaces its old.
    kept = folder and folder / f"{hashlib.sha256(bytes(path.resolve())).hexdigest()[:32]}.json.gz"
    stamp = [hashlib.sha256(data + Path(__file__).read_bytes()).hexdigest(), metadata.version("rdata")]
    if kept and (sheets := _recalled(kept, stamp, path)):
        return sheets
    started = time.monotonic()
    sheets = _parsed(path, data)
    if kept and time.monotonic() - started > SLOW_SECONDS:
        _keep(kept, stamp, sheets)
    return sheets


def _recalled(kept: Path, stamp: list[str], path: Path) -> list[Sheet]:
    with suppress(OSError, ValueError, EOFError):
        for other in kept.parent.iterdir():
            if time.time() - other.stat().st_mtime > KEPT_SECONDS:
                other.unlink()
        found, tables = json.loads(gzip.decompress(kept.read_bytes()))
        if found == stamp:
            kept.touch()
            return [
                replace(Sheet.of_rows(path, name, rows, first), depth=depth, levels=levels)
                for name, depth, levels, first, rows in tables
            ]
        kept.unlink()
    return []


def _keep(kept: Path, stamp: list[str], sheets: list[Sheet]) -> None:
    tables = [
        (sheet.name, sheet.depth, sheet.levels, next(sheet.rows()).number, [row.entries for row in sheet.rows()])
        for sheet in sheets
        if sheet.top
    ]
    with suppress(InputError), writing(kept) as file:
        file.write(gzip.compress(json.dumps([stamp, tables]).encode(), compresslevel=1))


def _parsed(path: Path, data: bytes) -> list[Sheet]:
    """Variables are converted one by one, since a workspace also holds functions and models, which may not convert."""
    from rdata.parser import RObjectType, parse_data

    root = parse_data(data, extension=suffix(path)).object
    if root.info.type != RObjectType.LIST:
        return list(_sheets(path, "", root, 0))
    sheets: list[Sheet] = []
    while root.info.type == RObjectType.LIST:
        sheets += _sheets(path, str(_converted(root.tag)), root.value[0], 0)
        root = root.value[1]
    return sheets


def _sheets(path: Path, name: str, variable: Any, depth: int) -> Iterator[Sheet]:
    kind = variable.info.type.name
    if kind not in ("VEC", "STR", "REAL", "INT", "LGL") or depth > _DEEPEST:
        return
    attributes = _plain_attributes(variable)
    if "data.frame" in attributes.get("class", ()):
        yield replace(Sheet.of_frame(path, name, _converted(variable)), depth=depth)
    elif kind != "VEC" and len(attributes.get("dim", ())) == 2:
        yield replace(_matrix(path, name, variable, attributes), depth=depth + 1)
    elif kind == "VEC" and (depth == 0 or "class" not in attributes):
        yield from _list(path, name, variable.value, attributes.get("names"), depth + bool(name))


def _plain_attributes(variable: Any) -> dict[str, Any]:
    """Those that say what it is. Others may hold anything."""
    found, link = {}, variable.attributes
    while link is not None and link.info.type.name == "LIST":
        if (name := _converted(link.tag)) in ("class", "names", "dim", "dimnames"):
            found[name] = _converted(link.value[0])
        link = link.value[1]
    return found


def _list(path: Path, name: str, members: list[Any], names: Any, depth: int) -> Iterator[Sheet]:
    """A list of vectors of one length is a table. Any other may hold tables."""
    import pandas as pd

    titles = [str(number + 1) for number in range(len(members))] if names is None else list(map(str, names))
    plain = all(one.info.type.name in ("STR", "REAL", "INT", "LGL") for one in members)
    if plain and names is not None and len({len(one.value) for one in members}) == 1 and len(members[0].value) > 1:
        columns = [_converted(member) for member in members]
        if all(np.ndim(column) == 1 for column in columns):
            frame = pd.DataFrame(dict(zip(titles, columns, strict=True)))
            yield replace(Sheet.of_frame(path, name, frame), depth=depth + 1)
            return
    for title, member in zip(titles, members, strict=True):
        yield from _sheets(path, f"{name}.{title}" if name else title, member, depth)


def _matrix(path: Path, name: str, variable: Any, attributes: dict[str, Any]) -> Sheet:
    height, width = map(int, attributes["dim"])
    entries = list(map(as_text, _converted(replace(variable, attributes=None))))
    rows = [entries[row::height] for row in range(height)]
    margins = attributes.get("dimnames") or (None, None)
    names, titles = margins.values() if isinstance(margins, dict) else margins
    if names is not None:
        rows = [[label, *row] for label, row in zip(names, rows, strict=True)]
    if names is None and titles is None:
        return Sheet.of_rows(path, name, rows)
    header = [*([] if names is None else [""]), *(range(1, width + 1) if titles is None else titles)]
    return Sheet.of_rows(path, name, [header, *rows], first=0)


def _converted(variable: Any) -> Any:
    from rdata.conversion import convert

    return convert(variable, default_encoding="utf-8")

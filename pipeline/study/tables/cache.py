"""The sheets of a file that is slow to parse, kept so that the next command need not parse it again."""

import gzip
import hashlib
import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from thali.core.caches import private_folder
from thali.pipeline.errors import InputError
from thali.pipeline.paths import writing
from thali.pipeline.study.tables.sheet import Sheet

SLOW_SECONDS = 1.0
KEPT_SECONDS = 7 * 24 * 3600  # the cache holds people's data, so it does not keep what is no longer read


def read_once(path: Path, data: bytes, parse: Callable[[Path, bytes], list[Sheet]]) -> list[Sheet]:
    folder = private_folder("tables")
    # Named by the path, so that a file's new content replaces its old.
    kept = folder and folder / f"{hashlib.sha256(bytes(path.resolve())).hexdigest()[:32]}.json.gz"
    code = b"".join(source.read_bytes() for source in sorted(Path(__file__).parent.glob("*.py")))
    stamp = [hashlib.sha256(part).hexdigest() for part in (data, code)]
    if kept and (sheets := _recalled(kept, stamp, path)):
        return sheets
    started = time.monotonic()
    sheets = parse(path, data)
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
                replace(Sheet.of_rows(path, name, rows, first), depth=depth, levels=levels, labels=labels)
                for name, depth, levels, labels, first, rows in tables
            ]
        kept.unlink()
    return []


def _keep(kept: Path, stamp: list[str], sheets: list[Sheet]) -> None:
    tables = [
        (
            sheet.name,
            sheet.depth,
            sheet.levels,
            sheet.labels,
            next(sheet.rows()).number,
            [row.entries for row in sheet.rows()],
        )
        for sheet in sheets
        if sheet.top
    ]
    with suppress(InputError), writing(kept) as file:
        file.write(gzip.compress(json.dumps([stamp, tables]).encode(), compresslevel=1))

"""A folder of exports whose names depend on the run. A ledger there tells Thali's files from the user's own."""

import hashlib
import re
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from thali.pipeline.paths import CannotWrite, patiently, remove, write_text, writing
from thali.pipeline.terminal import warn

LEDGER = ".exported"
Entry = tuple[str, str]  # a file's hash and its name


def was_exported(folder: Path) -> bool:
    return (folder / LEDGER).is_file()


def replace_exports(folder: Path, files: Mapping[str, bytes]) -> list[CannotWrite]:
    """Make these the folder's only exports, and return what stood in the way. One open file holds up no other."""
    before, after = _read_ledger(folder), {(_hash(content), name) for name, content in files.items()}
    _write_ledger(folder, before | after)  # first, so that no file is unknown after an interruption
    refusals = []
    for name in sorted({name for _, name in before | after}):
        try:
            _replace(folder / name, files.get(name), before)
        except CannotWrite as error:
            refusals.append(error)
            after |= {entry for entry in before if entry[1] == name}
    _write_ledger(folder, after)
    return refusals


def _replace(path: Path, content: bytes | None, known: set[Entry]) -> None:
    try:
        found = patiently(path.read_bytes)
    except FileNotFoundError:
        found = None
    except OSError as error:
        raise CannotWrite(path, error) from None
    if found == content:
        return
    if found is not None and (_hash(found), path.name) not in known:
        _set_aside(path)
    if content is None:
        remove(path)
    else:
        with writing(path) as file:
            file.write(content)


def _set_aside(path: Path) -> None:
    """The user's work must not be lost, and must not pass for an export that is up to date."""
    names = (path.with_stem(f"{path.stem}.yours{number if number > 1 else ''}") for number in count(1))
    free = next(name for name in names if not name.exists())
    try:
        patiently(lambda: path.rename(free))
    except OSError as error:
        raise CannotWrite(path, error) from None
    warn(f"{path} is not as Thali wrote it, so it is kept as {free.name}")


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read_ledger(folder: Path) -> set[Entry]:
    """A run's folder may come from anybody, so a name that leads out of this one is passed over."""
    try:
        lines = patiently((folder / LEDGER).read_bytes).decode(errors="replace").splitlines()
    except (FileNotFoundError, NotADirectoryError):
        return set()
    except OSError as error:
        raise CannotWrite(folder / LEDGER, error) from None
    entries = (line.partition("  ")[::2] for line in lines)
    return {(digest, name) for digest, name in entries if re.fullmatch(r"[\w-]+\.\w+", name)}


def _write_ledger(folder: Path, entries: set[Entry]) -> None:
    write_text(folder / LEDGER, "".join(f"{digest}  {name}\n" for digest, name in sorted(entries)))

"""Paths as users type them, and writing a file so that a reader finds all of it or none."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from thali.pipeline.errors import InputError


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """The file appears when the block ends. Until then its name starts with a dot, which Parquet readers skip."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def write_text(path: Path, text: str) -> None:
    with writing(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def typed_path(text: str | os.PathLike[str]) -> Path:
    """A shell leaves the ~ of `out=~/runs` alone. One that names no user is just a letter."""
    return Path(os.path.expanduser(text))  # noqa: PTH111

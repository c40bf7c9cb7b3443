"""Paths as users type them, writing a file so that a reader finds all of it or none, and errors that pass."""

import errno
import os
import secrets
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

from thali.pipeline.errors import InputError

PAUSES = (0.05, 0.25, 1.0, 3.0)  # seconds between attempts
# A network's file system has its moments. On Windows, a file that anything has open can't be replaced or removed.
_PASSING = {errno.ESTALE, errno.EIO, errno.EAGAIN, errno.EBUSY, errno.ETIMEDOUT}
_PASSING |= {errno.EACCES} if sys.platform == "win32" else set()
Result = TypeVar("Result")


class CannotWrite(InputError):
    def __init__(self, path: Path, cause: OSError) -> None:
        is_held = sys.platform == "win32" and isinstance(cause, PermissionError)
        advice = ". If it is open in another program, close it there." if is_held else ""
        super().__init__(f"cannot write {path}: {cause.strerror or cause}{advice}")
        self.errno = cause.errno


def patiently(attempt: Callable[[], Result]) -> Result:
    """Tried again for a few seconds, after an error that often passes."""
    for pause in PAUSES:
        try:
            return attempt()
        except (OSError, CannotWrite) as error:
            if error.errno not in _PASSING:
                raise
        time.sleep(pause)
    return attempt()


def remove(path: Path) -> None:
    try:
        patiently(lambda: path.unlink(missing_ok=True))
    except OSError as error:
        raise CannotWrite(path, error) from None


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
        patiently(lambda: partial.replace(path))
    except OSError as error:
        raise CannotWrite(path, error) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def write_text(path: Path, text: str) -> None:
    with writing(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def typed_path(text: str | os.PathLike[str]) -> Path:
    """A shell leaves the ~ of `out=~/runs` alone. One that names no user is just a letter."""
    return Path(os.path.expanduser(text))  # noqa: PTH111

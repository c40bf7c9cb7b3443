"""What the user reads. Results go to standard output; progress, warnings and errors to standard error."""

import io
import os
import re
import shlex
import sys
from contextlib import suppress
from typing import Any, TextIO

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def prepare_streams() -> None:
    """On Windows a pipe or a log would get a local code page, which lacks Greek letters and the minus sign."""
    encoding = "utf-8" if sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def say(text: str = "") -> None:
    _write(sys.stdout, text)


def note(text: str) -> None:
    """A notebook shows standard error in red, which is kept for warnings."""
    _write(sys.stdout if notebook() else sys.stderr, text)


def warn(text: str) -> None:
    _write(sys.stderr, f"Warning: {text}")


def notebook() -> Any:
    """The shell of the Jupyter kernel in which this runs, or None."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return shell if hasattr(shell, "kernel") else None


def _write(stream: TextIO, text: str) -> None:
    """Names from users' files stay text, and a closed pipe or a full log does not end a run."""
    encoding = stream.encoding or "utf-8"
    printable = _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
    with suppress(OSError):
        print(printable.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def command_line(*words: str) -> str:
    """A command of Thali's, as this system's shells take it. Those of Windows know only double quotes."""
    if sys.platform != "win32":
        return shlex.join(["thali", *words])
    quoted = (word if re.fullmatch(r"[\w.:=+/\\~-]+", word) else _in_double_quotes(word) for word in words)
    return " ".join(["thali", *quoted])


def _in_double_quotes(word: str) -> str:
    """Backslashes are doubled only before a quote."""
    return '"' + re.sub(r'(\\*)("|\Z)', lambda found: 2 * found[1] + ('\\"' if found[2] else ""), word) + '"'


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"
    if seconds < 6000:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 72 * 3600 else f"{seconds / 86400:,.1f} days"


def size(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"

"""Run as a script beside a Ray node on Linux, this tidies up if the process that started the node is killed.

The kernel then ends Ray's servers. But their agents spend a minute trying to report that, and the node's folder stays.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def undertaker(folder: str) -> Iterator[None]:
    """It waits for the end of its input, which comes when this process dies. It is dismissed before a usual end."""
    if sys.platform != "linux":
        yield
        return
    command = [sys.executable, "-I", "-S", __file__, folder]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as process:
        try:
            yield
        finally:
            process.kill()


def _bury(folder: str) -> None:
    """The node's processes are those that have its logs open. Its folder is its own, so no other job's are touched."""
    for _ in range(3):  # some may still be starting
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if _is_rays(process) and any(_leads_into(file, folder) for file in (process / "fd").iterdir()):
                    os.kill(int(process.name), signal.SIGKILL)
        time.sleep(0.5)
    shutil.rmtree(folder, ignore_errors=True)


def _leads_into(file: Path, folder: str) -> bool:
    return Path(os.path.realpath(file)).is_relative_to(folder)


def _is_rays(process: Path) -> bool:
    command = (process / "cmdline").read_bytes()
    return command.startswith(b"ray::") or b"/ray/" in command


if __name__ == "__main__":
    sys.stdin.read()
    _bury(os.path.realpath(sys.argv[1]))

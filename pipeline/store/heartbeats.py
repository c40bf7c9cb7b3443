"""How a running job tells `thali status`, and other jobs, that it is alive and what it is doing.

It holds a lock on a file of its own, which the system releases however the job ends. A lock may not be seen from
another machine, so the job also rewrites a second file every few seconds.
"""

import json
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from thali.pipeline.errors import InputError
from thali.pipeline.paths import patiently, write_text
from thali.pipeline.store.folder import Store

BEAT_SECONDS = 5
SILENT_SECONDS = 60  # a job on another machine that has not been heard from for so long is taken for dead


@dataclass(frozen=True)
class Beat:
    host: str
    pid: int
    time: float
    tasks_left: int
    seconds_left: float | None
    request: str = ""  # the digest of what the job was asked for
    is_locked: bool = False


class Heartbeat(ExitStack):
    """It beats until its `with` block ends. A beat that can't be written is skipped: no result depends on it."""

    def __init__(self, store: Store, request: str = "") -> None:
        super().__init__()
        self.path = store.path / "running" / f"{secrets.token_hex(8)}.json"
        self._beat = Beat(socket.gethostname(), os.getpid(), 0, 0, None, request)
        self._ended = threading.Event()

    def __enter__(self) -> "Heartbeat":
        self.callback(_remove, self.path)
        self._beat = replace(self._beat, is_locked=self.enter_context(locked(self.path.with_suffix(".lock"))))
        self._write()
        thread = threading.Thread(target=self._keep_beating, daemon=True)
        thread.start()
        self.callback(thread.join)
        self.callback(self._ended.set)
        return self

    def report(self, tasks_left: int, seconds_left: float | None) -> None:
        self._beat = replace(self._beat, tasks_left=tasks_left, seconds_left=seconds_left)
        self._write()

    def _keep_beating(self) -> None:
        while not self._ended.wait(BEAT_SECONDS):
            self._write()

    def _write(self) -> None:
        with suppress(InputError):
            write_text(self.path, json.dumps(asdict(replace(self._beat, time=time.time()))))


@contextmanager
def locked(path: Path) -> Iterator[bool]:
    """Waits for the lock. Yields False where there is none to be had, as on some network file systems."""
    lock = FileLock(path, thread_local=False, fallback_to_soft=False)
    with suppress(OSError, NotImplementedError):
        lock.acquire()
    try:
        yield lock.is_locked
    finally:
        with suppress(OSError):
            lock.release()


def running_jobs(store: Store) -> dict[Path, Beat]:
    jobs = {}
    for path in sorted(store.path.glob("running/[!.]*.json")):
        with suppress(OSError, ValueError, TypeError):
            if _is_alive(path, beat := Beat(**json.loads(patiently(path.read_bytes)))):
                jobs[path] = beat
    return jobs


def _is_alive(path: Path, beat: Beat) -> bool:
    if beat.is_locked:
        with suppress(OSError, NotImplementedError):
            try:
                with FileLock(path.with_suffix(".lock"), timeout=0, fallback_to_soft=False):
                    if beat.host == socket.gethostname():
                        return False
            except Timeout:
                return True
    return time.time() - beat.time < SILENT_SECONDS


def _remove(path: Path) -> None:
    for own in (path, path.with_suffix(".lock")):
        with suppress(OSError):
            own.unlink()

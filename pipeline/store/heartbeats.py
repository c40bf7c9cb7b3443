"""How a running job tells `thali status` that it is alive, and how far it has come."""

import json
import os
import secrets
import socket
import time
from contextlib import suppress
from dataclasses import asdict, dataclass

from thali.pipeline.paths import write_text
from thali.pipeline.store.folder import Store

SILENT_SECONDS = 60  # a job that has not been heard from for so long is taken for dead


@dataclass(frozen=True)
class Beat:
    host: str
    pid: int
    time: float
    tasks_left: int
    seconds_left: float | None


class Heartbeat:
    def __init__(self, store: Store) -> None:
        self._path = store.path / "running" / f"{secrets.token_hex(8)}.json"

    def beat(self, tasks_left: int, seconds_left: float | None) -> None:
        beat = Beat(socket.gethostname(), os.getpid(), time.time(), tasks_left, seconds_left)
        write_text(self._path, json.dumps(asdict(beat)))

    def stop(self) -> None:
        self._path.unlink(missing_ok=True)


def running_jobs(store: Store) -> list[Beat]:
    beats = []
    for path in sorted(store.path.glob("running/[!.]*.json")):
        with suppress(OSError, ValueError, TypeError):
            beats.append(Beat(**json.loads(path.read_bytes())))
    return [beat for beat in beats if time.time() - beat.time < SILENT_SECONDS and not _has_ended(beat)]


def _has_ended(beat: Beat) -> bool:
    """Known only for a process of this machine."""
    try:
        if beat.host == socket.gethostname():
            os.getpgid(beat.pid)
    except ProcessLookupError:
        return True
    return False

"""Batches in processes of this machine, by the standard library alone. It serves where Ray is absent or won't start."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from types import ModuleType
from typing import Any, NamedTuple
from unittest.mock import patch

from thali.pipeline.execution.executor import Lost
from thali.pipeline.execution.signals import STOP_SIGNALS
from thali.pipeline.execution.worker import Outcome, TaskBatch, work_or_die

MOST_ON_WINDOWS = 60  # it can wait for no more pipes at once
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class _Worker(NamedTuple):
    process: Any
    pipe: Any


@contextmanager
def open_pool(size: int) -> Iterator["PoolExecutor"]:
    executor = PoolExecutor(min(size, MOST_ON_WINDOWS) if sys.platform == "win32" else size)
    try:
        yield executor
    finally:
        executor.close()


class PoolExecutor:
    """Each worker has a pipe of its own, so that one that dies loses its own batch and no other."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._idle = [_spawn() for _ in range(size)]
        self._busy: dict[_Worker, TaskBatch] = {}
        self._waiting: deque[TaskBatch] = deque()

    def capacity(self) -> int:
        """One batch more than there are workers, so that a free one is never kept waiting for the store."""
        return self._size + 1

    def submit(self, batch: TaskBatch) -> None:
        self._waiting.append(batch)
        self._hand_out()

    def wait(self, seconds: float) -> list[tuple[TaskBatch, Outcome | Lost]]:
        ready = wait([worker.pipe for worker in self._busy], seconds)
        returned = [
            (self._busy.pop(worker), self._receive(worker)) for worker in list(self._busy) if worker.pipe in ready
        ]
        self._hand_out()
        return returned

    def withdraw(self) -> list[TaskBatch]:
        batches, self._waiting = list(self._waiting), deque()
        return batches

    def close(self) -> None:
        for worker in (*self._idle, *self._busy):
            _end(worker)

    def _hand_out(self) -> None:
        while self._waiting and len(self._busy) < self._size:
            worker = self._idle.pop() if self._idle else _spawn()
            self._busy[worker] = self._waiting.popleft()
            with suppress(OSError):  # it has died, as its pipe will show
                worker.pipe.send(self._busy[worker])

    def _receive(self, worker: _Worker) -> Outcome | Lost:
        try:
            outcome = worker.pipe.recv()
        except (EOFError, OSError):
            worker.process.join(1)
            return Lost(f"the worker's process ended with the code {_end(worker)}")
        self._idle.append(worker)
        return outcome


def _spawn() -> _Worker:
    """The caller's own script is hidden, or else a worker would run it again, call of Thali and all."""
    context = multiprocessing.get_context("spawn")
    pipe, far_end = context.Pipe()
    process = context.Process(target=_serve, args=(far_end,), name="thali-worker")
    script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        with patch.dict(os.environ, _ONE_THREAD | dict(os.environ)):
            process.start()
    finally:
        sys.modules["__main__"] = script
    far_end.close()
    return _Worker(process, pipe)


def _end(worker: _Worker) -> int | None:
    worker.process.kill()
    worker.process.join()
    worker.pipe.close()
    return worker.process.exitcode


def _serve(pipe: Any) -> None:
    """A terminal signals every process of a command. The driver decides when a worker stops, unless it is dead."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_driver, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(work_or_die(pipe.recv()))


def _end_with_driver() -> None:
    if driver := multiprocessing.parent_process():
        driver.join()
        os._exit(1)

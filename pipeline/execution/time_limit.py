"""Interrupting a task that has run for too long: Python code at once, and compiled code when it returns."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

LONGEST_SECONDS = 4e6  # Windows' timers count no further


class TaskTimeout(BaseException):
    """Not an Exception, so that a model's own `except Exception` does not swallow it."""


@contextmanager
def time_limit(limit: float | None, used: float = 0.0) -> Iterator[None]:
    """Off the main thread, which no signal reaches, the limit is looked at only on entering."""

    def expire() -> None:
        raise TaskTimeout(f"the task ran for longer than limits.task_seconds={limit:g}")

    if limit is not None and used >= limit:
        expire()
    if limit is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    with _alarm(min(limit - used, LONGEST_SECONDS), expire):
        yield


if sys.platform == "win32":

    @contextmanager
    def _alarm(seconds: float, ring: Callable[[], None]) -> Iterator[None]:
        """Windows has no alarm signal, and only Ctrl-C's wakes a sleeping thread. So a timer borrows that."""
        is_due, is_over = False, False

        def handle(number: int, frame: FrameType | None) -> None:
            if is_due and not is_over:
                ring()
            elif not is_due and callable(previous):
                previous(number, frame)

        def interrupt() -> None:
            nonlocal is_due
            is_due = True
            signal.raise_signal(signal.SIGINT)

        previous, timer = signal.signal(signal.SIGINT, handle), threading.Timer(seconds, interrupt)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            is_over = True
            timer.cancel()
            timer.join()
            signal.signal(signal.SIGINT, signal.SIG_DFL if previous is None else previous)

else:

    @contextmanager
    def _alarm(seconds: float, ring: Callable[[], None]) -> Iterator[None]:
        previous = signal.signal(signal.SIGALRM, lambda *_: ring())
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous)

"""Ctrl-C, SIGTERM, a closed terminal and Slurm's warning all mean one thing: stop, and lose nothing."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_NAMES = ("SIGINT", "SIGTERM", "SIGUSR1", "SIGHUP", "SIGBREAK")  # each system has some of them
STOP_SIGNALS = tuple(number for number in signal.Signals if number.name in _NAMES)


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__(f"stopped by {signal.Signals(number).name}")
        self.number = number


def raise_stopped(number: int) -> None:
    raise Stopped(number)


@contextmanager
def on_stop_signal(handle: Callable[[int], None]) -> Iterator[None]:
    in_main_thread = threading.current_thread() is threading.main_thread()
    previous = {number: signal.getsignal(number) for number in STOP_SIGNALS if in_main_thread}
    # Under nohup, a closed terminal is to be ignored.
    previous = {n: handler for n, handler in previous.items() if (n.name, handler) != ("SIGHUP", signal.SIG_IGN)}
    for number in previous:
        signal.signal(number, lambda number, _: handle(number))
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

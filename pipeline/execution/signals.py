"""Ctrl-C, SIGTERM, a closed terminal and Slurm's warning all mean one thing: stop, and lose nothing."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP)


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
    if previous.get(signal.SIGHUP) == signal.SIG_IGN:  # under nohup
        del previous[signal.SIGHUP]
    for number in previous:
        signal.signal(number, lambda number, _: handle(number))
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

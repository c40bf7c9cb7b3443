"""A progress bar with the time left, or plain lines where standard error is not a terminal."""

import sys
import time

from rich.console import Console
from rich.progress import BarColumn, TextColumn
from rich.progress import Progress as Bar

from thali.pipeline.terminal import duration, note

LINE_SECONDS = (10, 300)  # the gap between plain lines grows with the run, from the one to the other


class Progress:
    def __init__(self, total: int) -> None:
        self._total, self._ended, self._credited = total, 0.0, 0.0
        self._started = self._shown = time.monotonic()
        self._text = f"0/{total:,} tasks"
        self._bar: Bar | None = None

    def __enter__(self) -> "Progress":
        if sys.stderr.isatty() and not (console := Console(stderr=True)).is_dumb_terminal:
            self._bar = Bar(
                BarColumn(), TextColumn("{task.description}"), console=console, auto_refresh=False, transient=True
            )
            self._bar.add_task(self._text, total=self._total)
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def update(self, done: int, failed: int, partly: float) -> None:
        """`partly` sums the shares that are done of the unfinished tasks."""
        self._ended = done + failed + partly
        gap = 0.1 if self._bar else min(max(LINE_SECONDS[0], self.elapsed() / 10), LINE_SECONDS[1])
        if time.monotonic() - self._shown < gap:
            return
        self._shown, left = time.monotonic(), self.seconds_left()
        self._text = f"{done + failed:,}/{self._total:,} tasks ({int(100 * self._ended / self._total)}%)"
        self._text += f", {failed:,} failed" if failed else ""
        self._text += f", about {duration(max(1, round(left)))} left" if left is not None else ""
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=self._ended, description=self._text, refresh=True)
        else:
            note(self._text)

    def credit(self, share: float) -> None:
        """Work taken from a checkpoint says nothing of the pace."""
        self._credited += share

    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def seconds_left(self) -> float | None:
        ended = self._ended - self._credited
        return self.elapsed() * (self._total - self._ended) / ended if ended > 1e-9 else None

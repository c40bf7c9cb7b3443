"""A progress bar with the time left, in a terminal or a notebook, or else plain lines."""

import math
import secrets
import sys
import threading
import time
from functools import partial
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, TextColumn
from rich.progress import Progress as Bar

from thali.pipeline.terminal import duration, note, notebook

LINE_SECONDS = (10, 300)  # the gap between plain lines grows with the run, from the one to the other
# A chain's first step includes its search, so the pace is unknown until this share or one task is done, or a while.
LEAST_SHARE, PATIENCE_SECONDS = 0.02, 300


class _NotebookBar:
    """One output of the cell, which is drawn again in its place, and is empty at the end."""

    def __init__(self, shell: Any) -> None:
        self._publish = partial(shell.display_pub.publish, transient={"display_id": secrets.token_hex(8)})
        self._publish({"text/plain": ""})

    def show(self, share: float, text: str) -> None:
        html = f'<progress value="{share:.3f}"></progress> {text}'
        self._publish({"text/plain": text, "text/html": html}, update=True)

    def stop(self) -> None:
        self._publish({"text/plain": ""}, update=True)


_BAR_SECONDS = {Bar: 0.1, _NotebookBar: 0.5}


class Progress:
    def __init__(self, total: int) -> None:
        self._total, self._ended, self._credited = total, 0.0, 0.0
        self._started = self._shown = time.monotonic()
        self._text = f"0/{total:,} tasks"
        self._bar: Bar | _NotebookBar | None = None
        self._counts = (0, 0)
        self._showing, self._over = threading.Lock(), threading.Event()
        self._clock = threading.Thread(target=self._keep_showing, daemon=True)

    def __enter__(self) -> "Progress":
        if shell := notebook():
            self._bar = _NotebookBar(shell)
        elif sys.stderr.isatty() and not (console := Console(stderr=True)).is_dumb_terminal:
            self._bar = Bar(
                BarColumn(), TextColumn("{task.description}"), console=console, auto_refresh=False, transient=True
            )
            self._bar.add_task(self._text, total=self._total)
            self._bar.start()
        self._clock.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._clock.join()
        if self._bar:
            self._bar.stop()

    def update(self, done: int, failed: int, partly: float) -> None:
        """`partly` sums the shares that are done of the unfinished tasks."""
        self._counts, self._ended = (done, failed), done + failed + partly
        with self._showing:
            self._show()

    def _keep_showing(self) -> None:
        """One step of a large problem may take minutes, in which nothing comes back."""
        while not self._over.wait(1):
            with self._showing:
                self._show()

    def _show(self) -> None:
        gap = (
            _BAR_SECONDS[type(self._bar)]
            if self._bar
            else min(max(LINE_SECONDS[0], self.elapsed() / 10), LINE_SECONDS[1])
        )
        if time.monotonic() - self._shown < gap:
            return
        self._shown, left, (done, failed) = time.monotonic(), self.seconds_left(), self._counts
        percent = math.floor(1000 * self._ended / self._total) / 10
        self._text = f"{done + failed:,}/{self._total:,} tasks ({percent if 0 < percent < 10 else int(percent):g}%)"
        self._text += f", {failed:,} failed" if failed else ""
        if left is None:
            self._text += f", in the first steps for {duration(max(1, round(self.elapsed())))}"
        else:
            self._text += f", about {duration(max(1, round(left)))} left"
        if isinstance(self._bar, _NotebookBar):
            self._bar.show(self._ended / self._total, self._text)
        elif self._bar:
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
        least = LEAST_SHARE * min(self._total, 1 / LEAST_SHARE) if self.elapsed() < PATIENCE_SECONDS else 1e-9
        return self.elapsed() * (self._total - self._ended) / ended if ended >= least else None

"""How a fit is paused and taken up again. It is the same every time, so it need only recall its results in turn."""

import time
from collections.abc import Callable

import numpy as np

from thali.model import Arrays

WORK_FOR_EACH_REPLAY = 10  # a slice lasts at least so many times as long as going over the earlier ones took


class OutOfTime(Exception):
    pass


class Journal:
    """An `analysis.fitting.evaluator.Remember`. It computes at least one new result before it raises OutOfTime."""

    def __init__(self, state: Arrays, deadline: float) -> None:
        shapes = [tuple(shape[shape >= 0]) for shape in state.get("shapes", ())]
        flat = np.split(state["values"], np.cumsum([np.prod(shape) for shape in shapes])[:-1]) if shapes else []
        self._results = [values.reshape(shape) for values, shape in zip(flat, shapes, strict=True)]
        self._marks: list[float] = list(state.get("marks", ()))
        self._next, self._started, self._deadline, self._replaying = 0, time.monotonic(), deadline, True

    def __call__(self, about: np.ndarray, function: Callable[[], np.ndarray]) -> np.ndarray:
        mark = float(np.abs(about).sum())
        # Another processor's rounding can send a fit another way, and what was recorded from there on is not its own.
        if self._next == len(self._marks) or abs(mark - self._marks[self._next]) > 1e-9 * mark:
            del self._marks[self._next :], self._results[self._next :]
            now = time.monotonic()
            if self._replaying:
                replay = (now - self._started) * bool(self._next)
                self._deadline, self._replaying = max(self._deadline, now + WORK_FOR_EACH_REPLAY * replay), False
            elif now >= self._deadline:
                raise OutOfTime
            self._results.append(np.array(function(), float, order="C"))
            self._marks.append(mark)
        self._next += 1
        return self._results[self._next - 1].copy()

    @property
    def settings(self) -> int:
        """About how many have been evaluated."""
        return sum(map(len, self._results))

    def state(self) -> Arrays:
        return {
            "marks": np.array(self._marks),
            "shapes": np.array([(*result.shape, -1)[:2] for result in self._results]),
            "values": np.concatenate([result.ravel() for result in self._results]),
        }

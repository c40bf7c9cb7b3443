"""A working state's arrays hold a fixed number of features, and are made larger when a kernel needs more."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

FIRST_CAPACITY = 24


class CapacityExceeded(Exception):
    """Raised by a kernel that needs more features than the arrays hold."""


class GrowingState:
    def __init__(self, make_state: Callable[[int], Any]) -> None:
        """`make_state` gives an empty working state that can hold so many features."""
        self.make_state, self.state = make_state, make_state(FIRST_CAPACITY)

    def call(self, work: Callable[[Any, np.ndarray], T], stream: np.ndarray) -> T:
        """Do `work` on the state, and advance the stream.

        Work that exceeds the capacity starts again with the same random numbers, so the capacity affects no result.
        """
        while True:
            attempt = stream.copy()
            try:
                result = work(self.state, attempt)
            except CapacityExceeded:
                self.state = self.make_state(2 * len(self.state.n_owners))
            else:
                stream[:] = attempt
                return result

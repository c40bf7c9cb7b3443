"""An engine's Metropolis-Hastings moves by name, and the compiled function that calls one of them by its number.

A name or a number that has no move is an error. No move stands in for another.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from thali.model.jit.decorators import inlined

Dispatcher = Callable[[int, tuple[Any, ...]], Any]


class Move(NamedTuple):
    function: Callable[..., Any]  # a kernel, whose last argument is true or false with equal chance
    tries: float  # how many a sweep of sampler=mcmc makes, on average
    tries_with_shifts: float | None = None  # where that number differs for features that move
    directions: tuple[str, str] | None = None  # what the move is counted as, when its last argument is true and false
    per_object: bool = False  # whether the tries are for each object


class MoveTable:
    def __init__(self, moves: Mapping[str, Move], reserved: Sequence[str] = ()) -> None:
        """The `reserved` names take the first numbers, whether or not they have moves. The others follow in order."""
        self.moves = dict(moves)
        self._numbered = tuple(dict.fromkeys([*reserved, *moves]))

    def number(self, name: str) -> int:
        if name not in self.moves:
            raise ValueError(f"there is no move named {name!r}; the moves are {', '.join(self.moves)}")
        return self._numbered.index(name)

    def tries(self, counts: Mapping[str, float]) -> np.ndarray:
        """These counts by the moves' numbers, with 0 for the other moves."""
        tries = np.zeros(len(self._numbered))
        for name, count in counts.items():
            tries[self.number(name)] = count
        return tries

    def mcmc_counts(self, shifted: bool = False, n_objects: int = 1) -> dict[str, float]:
        return {
            name: (move.tries_with_shifts if shifted and move.tries_with_shifts is not None else move.tries)
            * (n_objects if move.per_object else 1)
            for name, move in self.moves.items()
        }

    def name_counts(self, counts: np.ndarray) -> dict[str, np.ndarray]:
        """From (numbers, directions, [proposed, accepted]) to [proposed, accepted] by name, for the moves tried."""
        named: dict[str, list[int]] = {}
        for name, (first, second) in zip(self._numbered, counts.tolist(), strict=True):
            if first[0] or second[0]:
                directions, both = self.moves[name].directions, [first[0] + second[0], first[1] + second[1]]
                named.update(zip(directions, (first, second), strict=True) if directions else {name: both})
        return {name: np.array(pair) for name, pair in named.items() if pair[0]}

    def dispatcher(self, decorator: Callable[[Dispatcher], Dispatcher] = inlined) -> Dispatcher:
        """A kernel that takes a move's number and a tuple of its arguments. It compiles to a chain of comparisons."""
        chain = None
        for name, move in reversed(self.moves.items()):
            link = _link(self.number(name), move.function, chain)
            link.__name__ = link.__qualname__ = f"dispatch_{name}"  # the linker tells functions apart by name
            chain = decorator(link)
        assert chain is not None
        return chain


def _link(own: int, function: Callable[..., Any], rest: Dispatcher | None) -> Dispatcher:
    def last(number: int, arguments: tuple[Any, ...]) -> Any:
        if number != own:
            raise ValueError("no move has this number")
        return function(*arguments)

    if rest is None:
        return last

    def earlier(number: int, arguments: tuple[Any, ...]) -> Any:
        return function(*arguments) if number == own else rest(number, arguments)

    return earlier

"""The ways in which a scene's chunks can lie on the grid. A set of places is the bits of one integer."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

Places = tuple[tuple[int, int], ...]
Corner = tuple[int, int]
FEW_WAYS = 10_000  # up to so many, all are tried
MOST_STEPS = 1_000_000
TRIES_AT_ONCE, MOST_TRIES, FEWEST_FOUND = 200, 50_000, 20


class _Position(NamedTuple):
    corner: Corner
    taken: int
    beside: int  # the places that share a side with those


class TooHard(Exception):
    """Few of the ways to place the chunks are valid, and there are too many to try them all."""


def _positions(places: Places, grid: tuple[int, int]) -> list[_Position]:
    height, width = (1 + max(along) for along in zip(*places, strict=True))
    line = grid[1] + 1  # a spare column keeps the end of a row apart from the start of the next
    shape = sum(1 << row * line + column for row, column in places)
    corners = [(top, left) for top in range(grid[0] - height + 1) for left in range(grid[1] - width + 1)]
    taken = [shape << top * line + left for top, left in corners]
    return [_Position(c, t, t << 1 | t >> 1 | t << line | t >> line) for c, t in zip(corners, taken, strict=True)]


class Arrangements:
    """Of these chunks: wholly on the grid, with no overlap, and, if `touching`, each side by side with another."""

    def __init__(self, chunks: Sequence[Places], grid: tuple[int, int], touching: bool) -> None:
        self.options = [_positions(places, grid) for places in chunks]
        self.touching = touching and len(chunks) > 1
        self.too_large = sum(map(len, chunks)) > math.prod(grid)

    def exist(self) -> bool:
        """Raises TooHard. The answer does not depend on any seed."""
        return self._listed != []

    def draw(self, count: int, rng: np.random.RandomState) -> list[list[Corner]]:
        """Uniformly. Where they can be listed, none comes again before all have come."""
        if self._listed is None:
            found = list(islice(self._by_trial(rng, math.inf), count))
        else:
            found = [self._listed[index] for index in in_rounds(len(self._listed), count, rng)]
        return [[position.corner for position in one] for one in found]

    @cached_property
    def _listed(self) -> list[Sequence[_Position]] | None:
        """All of them, or None where there are many and random tries find them soon enough."""
        if self.too_large:
            return []
        if math.prod(map(len, self.options)) > FEW_WAYS:
            found = islice(self._by_trial(np.random.RandomState(0), MOST_TRIES), FEWEST_FOUND)
            if len(list(found)) == FEWEST_FOUND:
                return None
        partial: list[tuple[tuple[_Position, ...], int]] = [((), 0)]
        for options in self.options:
            if len(partial) * len(options) > MOST_STEPS:
                raise TooHard
            free = ((so_far, taken, new) for so_far, taken in partial for new in options if not taken & new.taken)
            partial = [((*so_far, new), taken | new.taken) for so_far, taken, new in free]
        return [one for one, _ in partial if self._is_valid(one)]

    def _by_trial(self, rng: np.random.RandomState, most: float) -> Iterator[Sequence[_Position]]:
        tried = 0
        while tried < most:
            tried += TRIES_AT_ONCE
            drawn = [[options[i] for i in rng.randint(len(options), size=TRIES_AT_ONCE)] for options in self.options]
            yield from filter(self._is_valid, zip(*drawn, strict=True))

    def _is_valid(self, positions: Sequence[_Position]) -> bool:
        taken = 0
        for position in positions:
            if taken & position.taken:
                return False
            taken |= position.taken
        return not self.touching or all(own.beside & (taken ^ own.taken) for own in positions)


def in_rounds(choices: int, count: int, rng: np.random.RandomState) -> list[int]:
    """So many numbers below `choices`, in random order, of which none comes again before all have come."""
    return np.concatenate([rng.permutation(choices) for _ in range(-(-count // choices))])[:count].tolist()

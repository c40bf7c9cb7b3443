"""Shapes in fixed places: a chunk, a display or a whole scene. It is written as in `A . / . B`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from thali.pipeline.study.fields import Field

EMPTY = "."
EXAMPLE = "such as `A . / . B`"


class Spot(NamedTuple):
    row: int
    column: int
    letter: str


@dataclass(frozen=True)
class ShapeLayout:
    spots: tuple[Spot, ...]  # in reading order, with no empty row above them and no empty column to their left

    @classmethod
    def of(cls, spots: Iterable[Spot]) -> Self:
        ordered = sorted(spots)
        top, left = ordered[0].row, min(spot.column for spot in ordered)
        return cls(tuple(Spot(row - top, column - left, letter) for row, column, letter in ordered))

    @classmethod
    def parse(cls, field: Field) -> Self:
        if not isinstance(field.value, str):
            raise field.error(f"expected a layout, {EXAMPLE}")
        rows = [row.split() for row in re.split(r"\s*[/\n]\s*", field.text().strip())]
        for word in (word for row in rows for word in row if not re.fullmatch("[A-Za-z.]", word)):
            raise field.error(
                f"{word[:20]!r} is not one letter from A to Z, nor `.` for an empty place. Part the places by spaces "
                f"and the rows by `/`, {EXAMPLE}"
            )
        if len({len(row) for row in rows}) > 1:
            raise field.error("its rows differ in length. Write `.` for an empty place.")
        spots = [Spot(r, c, word) for r, row in enumerate(rows) for c, word in enumerate(row) if word != EMPTY]
        if not spots:
            raise field.error(f"has no shape. Expected a layout, {EXAMPLE}")
        return cls.of(spots)

    def __len__(self) -> int:
        return len(self.spots)

    def __str__(self) -> str:
        letters, (height, width) = {spot[:2]: spot.letter for spot in self.spots}, self.size
        return "/".join("".join(letters.get((r, c), EMPTY) for c in range(width)) for r in range(height))

    @cached_property
    def places(self) -> tuple[tuple[int, int], ...]:
        return tuple((spot.row, spot.column) for spot in self.spots)

    @cached_property
    def letters(self) -> frozenset[str]:
        return frozenset(spot.letter for spot in self.spots)

    @property
    def size(self) -> tuple[int, int]:
        return 1 + self.spots[-1].row, 1 + max(spot.column for spot in self.spots)

    def at(self, top: int, left: int) -> Iterator[Spot]:
        return (Spot(row + top, column + left, letter) for row, column, letter in self.spots)

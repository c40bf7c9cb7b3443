"""The cells of a grid: the product of its axes, each cell with only the keys that its choice of groups has."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from thali.pipeline.config.choice import Cell, Choice
from thali.pipeline.config.sweeps import Sweep
from thali.pipeline.errors import InputError, suggestion

MAX_TASKS = 10_000_000

Axis = dict[str, Sweep]  # one key, or several that are zipped


class Grid:
    def __init__(
        self,
        sweeps: Mapping[str, Sweep],
        zipped: Sequence[Sequence[str]],
        is_structural: Callable[[str], bool],
        choose: Callable[[Cell], Choice],
    ) -> None:
        """A structural key chooses a group or a class, and so decides which other keys exist."""
        for key, sweep in sweeps.items():
            if not sweep.count:
                raise InputError(f"the grid is empty: {key} has no values")
        self.sweeps, self.zipped = sweeps, [keys for keys in zipped if len(keys) > 1]
        self.keys = tuple(sweeps)
        axes = _zip(sweeps, zipped)
        outer = [axis for axis in axes if any(map(is_structural, axis))]
        self._inner = [axis for axis in axes if axis not in outer]
        refuse_above_limit(math.prod(map(_length, outer)))
        self.branches = [(head, choose(head)) for head in _product(list(_rows(axis)) for axis in outer)]

    def cells(self, conditions: int) -> list[Cell]:
        """Refuses a grid of too many tasks before it is expanded."""
        refuse_above_limit(conditions * sum(self._count_chains(*branch) for branch in self.branches))
        cells: list[Cell] = []
        for head, choice in _distinct(self.branches, lambda branch: _known(*branch)):
            rows = (_distinct((_known(row, choice) for row in _rows(axis)), dict) for axis in self._axes_of(choice))
            cells += _product([[_known(head, choice)], *rows])
        return cells

    def _axes_of(self, choice: Choice) -> list[Axis]:
        return [axis for axis in self._inner if any(map(choice.has, axis))]

    def _count_chains(self, head: Cell, choice: Choice) -> int:
        axes = self._axes_of(choice)
        cells = math.prod(map(_length, axes))
        refuse_above_limit(cells)
        counts = next((axis["chains"] for axis in axes if "chains" in axis), Sweep.of([choice.value("chains", head)]))
        return cells // counts.count * sum(count if isinstance(count, int | float) else 1 for count in counts)  # type: ignore[return-value]


def refuse_above_limit(tasks: float) -> None:
    if tasks > MAX_TASKS:
        raise InputError(
            f"the grid has at least {tasks:,} tasks, and the limit is {MAX_TASKS:,}. "
            "Use fewer values or chains, or split it into several runs."
        )


def _zip(sweeps: Mapping[str, Sweep], zipped: Sequence[Sequence[str]]) -> list[Axis]:
    together: dict[str, Sequence[str]] = {}
    for keys in zipped:
        for key in keys:
            if key not in sweeps:
                raise InputError(f"zip: {key} is not swept. {suggestion(key, sweeps)}")
            if key in together:
                raise InputError(f"zip: {key} is named twice")
            together[key] = keys
        if len({sweeps[key].count for key in keys}) > 1:
            counts = ", ".join(f"{key} has {sweeps[key].count}" for key in keys)
            raise InputError(f"zip: zipped keys need equally many values, but {counts}")
    groups = dict.fromkeys(tuple(together.get(key, [key])) for key in sweeps)
    return [{key: sweeps[key] for key in keys} for keys in groups]


def _length(axis: Axis) -> int:
    return next(iter(axis.values())).count


def _rows(axis: Axis) -> Iterator[Cell]:
    return (dict(zip(axis, values, strict=True)) for values in zip(*axis.values(), strict=True))


def _known(row: Cell, choice: Choice) -> Cell:
    return {key: choice.coerce(key, value) for key, value in row.items() if choice.has(key)}


def _distinct(items: Iterable[Any], identity: Callable[[Any], Any]) -> list[Any]:
    return list({repr(identity(item)): item for item in items}.values())


def _product(axes: Iterable[Sequence[Cell]]) -> Iterator[Cell]:
    return ({key: value for row in rows for key, value in row.items()} for rows in itertools.product(*axes))

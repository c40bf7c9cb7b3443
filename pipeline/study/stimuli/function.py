"""The stimuli of a study of `kind: function`: points (x, y) to learn from, and x's to predict at."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thali.core.objects import Column, Objects
from thali.core.study import Condition
from thali.pipeline.errors import InputError
from thali.pipeline.study.fields import Field
from thali.pipeline.study.slips import codes_among
from thali.pipeline.study.stimuli.design import Built, ConditionSpec, gather
from thali.pipeline.study.stimuli.hold_out import hide_rows, hold_out
from thali.pipeline.study.tables.records import Expectation, Records, Sources
from thali.pipeline.study.tables.values import clean, is_number

GRID_POINTS = 61
GRID_REACH = 0.25
MAX_GRID_POINTS = 100_000


def read_functions(designs: Sequence[ConditionSpec], settings: Field, sources: Sources) -> list[Built]:
    given = settings.keys(("x", "y", "hold_out"))
    inputs = [clean(name) for name in given["x"].texts()] if "x" in given else ["x"]
    titles = [*inputs, clean(given["y"].text()) if "y" in given else "y"]
    if not inputs or len(set(titles)) < len(titles):
        raise settings.error("x and y must name different columns")
    empty = Objects(np.empty(0), (), "function", tuple(Column(name, "continuous") for name in titles), (len(inputs),))
    expected = Expectation(titles, lambda width: inputs if width == len(inputs) else titles)
    built = []
    for design in designs:
        grid = _written_grid(design.test, len(inputs)) if design.test else None
        for own, train, test in gather([design if grid is None else replace(design, test=None)], sources, expected):
            points = _training(empty, train, sources.notes)
            items = _test_rows(empty, test) if test else None
            if grid is not None:
                items = _grid_items(empty, grid)
            elif not test and len(inputs) == 1 and "hold_out" not in given:
                items = _grid_items(empty, _default_grid(points.values[:, 0]))
            built.append(Built(replace(own, test=design.test), Condition(points, items)))
    return hold_out(built, given.get("hold_out"), len, _hide_points, sources.notes)


def _values(empty: Objects, records: Records, needs_y: bool) -> np.ndarray:
    *inputs, output = (column.name for column in empty.columns)
    columns = [records.numbers(name, "(function.x)") for name in inputs]
    has_y = needs_y or records.column(output)
    return np.column_stack([*columns, records.numbers(output, "(function.y)") if has_y else columns[0] * np.nan])


def _training(empty: Objects, sources: Sequence[Records], notes: list[str]) -> Objects:
    parts = []
    for records in sources:
        values = _values(empty, records, needs_y=True)
        parts.append(values[np.isfinite(values).all(axis=1)])
        if not len(parts[-1]):
            raise InputError(f"{records.table.sheet.place()}: no row has both x and y")
        if lacking := len(values) - len(parts[-1]):
            notes.append(f"{records.table.sheet.path.name}: left out {lacking:,} rows that lack x or y.")
    values = np.concatenate(parts)
    for column, own in zip(empty.columns, values.T, strict=True):
        notes += codes_among(own, column.name)
    return replace(empty, values=values, names=tuple(map(str, range(len(values)))))


def _test_rows(empty: Objects, sources: Sequence[Records]) -> Objects:
    parts, names = [], []
    for records in sources:
        parts.append(_values(empty, records, needs_y=False))
        for row, column in np.argwhere(np.isnan(parts[-1][:, :-1])):
            raise records.error(row, empty.columns[column].name, "a test item must have its x")
        names += records.names("name") if records.column("name") else _names(parts[-1][:, :-1])
    return replace(empty, values=np.concatenate(parts), names=tuple(names))


def _grid_items(empty: Objects, x: np.ndarray) -> Objects:
    return replace(empty, values=np.column_stack([x, x * np.nan]), names=tuple(_names(x[:, None])))


def _names(inputs: np.ndarray) -> list[str]:
    """By x, with a count after those that repeat."""
    seen: Counter[str] = Counter()
    names = []
    for row in inputs:
        name = ",".join(f"{x + 0:.10g}" for x in row)
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _written_grid(field: Field, inputs: int) -> np.ndarray | None:
    """The x's of a list or a range, or None if this is a source of rows."""
    is_range = isinstance(field.value, dict) and bool({"from", "to"} & field.value.keys())
    is_list = bool(field.value) and all(isinstance(x.value, str) and is_number(x.value) for x in field.each())
    if not (is_range or is_list):
        return None
    if inputs > 1:
        raise field.error("with several x's, give the test items as `rows` or in a file")
    if is_list:
        return np.array([x.number() for x in field.each()], float)
    given = field.keys(("from", "to", "step", "points"), ("from", "to"))
    low, high = given["from"].number(), given["to"].number()
    if low >= high or ("step" in given and ("points" in given or given["step"].number() <= 0)):
        raise field.error("`from` must be less than `to`, with either a positive `step` or a number of `points`")
    points = given["points"].count(2) if "points" in given else GRID_POINTS
    step = given["step"].number() if "step" in given else (high - low) / (points - 1)
    if not step or (high - low) / step >= MAX_GRID_POINTS:
        raise field.error(f"a range may have at most {MAX_GRID_POINTS:,} points")
    return _spaced(low, step, math.floor((high - low) / step + 1e-9) + 1)


def _default_grid(x: np.ndarray) -> np.ndarray:
    span = np.ptp(x) or 1.0
    return _spaced(x.min() - GRID_REACH * span, (1 + 2 * GRID_REACH) * span / (GRID_POINTS - 1), GRID_POINTS)


def _spaced(start: float, step: float, count: int) -> np.ndarray:
    """Rounded far below the step, so that 3 × 0.1 is 0.3."""
    return np.round(start + step * np.arange(count, dtype=float), 9 - math.floor(math.log10(step)))


def _hide_points(train: Objects, hidden: np.ndarray) -> tuple[Objects, Objects]:
    return hide_rows(train, hidden, [f"point {train.names[index]}" for index in hidden])

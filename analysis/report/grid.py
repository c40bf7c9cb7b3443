"""Heat maps over the grid: a shaded table of every cell where they fit on a page, and a chart where they don't."""

from functools import partial
from itertools import combinations, groupby
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.colors import to_hex

from thali.analysis.inputs import Run
from thali.analysis.report.canvas import HEAT, Drawing, ReportFigure, embed, finite, panels
from thali.analysis.report.focus import shown_conditions
from thali.analysis.report.text import as_typed, fixed, label, setting
from thali.analysis.report.twins import Square, shaded_table
from thali.analysis.stats.verdicts import SOUND
from thali.analysis.summary.arguments import fits_by_set, judges_only_arguments

MOST_COLUMNS, MOST_ROWS = 12, 32
MOST_LEVELS = 60
MOST_PAIRS = 6
MOST_MEASURES = 4
MOST_EFFECTS = 8
MOST_CELLS_COUNTED = 200_000  # for which the `posterior` table is read
CORRELATIONS = {"spearman_rho": "Spearman ρ", "pearson_r": "Pearson r"}


class Measure(NamedTuple):
    title: str
    words: tuple[str, ...]  # for its figure's name
    values: pd.Series  # by cell
    decimals: int = 2
    least_span: float = 0.1  # of the colour scale, so that a trifling difference doesn't fill it
    most: float | None = None  # if given, the scale runs from 0 to this
    shaded_by: pd.Series | None = None  # from 0 to 1, in place of the values


def _measures(run: Run, cells: pd.DataFrame, ranked: pd.DataFrame, effects: pd.DataFrame) -> list[Measure]:
    found = []
    if judges_only_arguments(run.study):
        sets = fits_by_set(run).items()
        found += [Measure(f"Pearson r: {title}", ("pearson_r", title), rows["pearson_r"]) for title, rows in sets]
    elif len(ranked):
        fit = ranked.set_index("cell")
        found += [Measure(title, (name,), fit[name]) for name, title in CORRELATIONS.items()]
    if effects["holds"].notna().any():
        held = effects["holds"].astype(float).groupby(effects["cell"]).sum(min_count=1)
        count = len(run.study.effects)
        found.append(Measure(f"Effects that hold, of {count}", ("effects",), held, 0, most=count))
    if not len(ranked) and len(cells) <= MOST_CELLS_COUNTED:
        counts = run.table("posterior", None).query("quantity == 'n_features'").set_index("cell")
        for name in shown_conditions(run):
            means = counts["mean"][counts["condition"] == name]
            found.append(Measure(f"Mean number of features: {name}", ("n_features", name), means, 1, 1))
    return [measure for measure in found if measure.values.notna().any()][:MOST_MEASURES]


def _each_effect(effects: pd.DataFrame) -> list[Measure]:
    judged = effects.set_index("cell").groupby("effect", sort=False)
    found = [
        Measure(str(name), ("effect", str(name)), own["value"], shaded_by=own["holds"].eq(True) * 0.75)
        for name, own in judged
    ]
    return [measure for measure in found if measure.values.notna().any()][:MOST_EFFECTS]


def families(typed: pd.DataFrame) -> list[list[str]]:
    """Keys that vary together, as zipped axes do: the one with most values first, then those that it decides."""
    levels, found = typed.nunique(), list[list[str]]()
    for key in levels[levels > 1].sort_values(ascending=False, kind="stable").index:
        home = next((f for f in found if len(typed[[f[0], key]].drop_duplicates()) == levels[f[0]]), None)
        if home is None:
            found.append([key])
        else:
            home.append(key)
    return sorted(found, key=lambda family: typed.columns.get_loc(family[0]))


def heat_maps(run: Run, cells: pd.DataFrame, ranked: pd.DataFrame, effects: pd.DataFrame) -> dict[str, Any]:
    cells = cells.set_index("cell")
    typed = as_typed(cells, run.axes)
    varied = families(typed)
    measures = _measures(run, cells, ranked, effects) if varied else []
    if not measures:
        return {}
    splits = []
    for split in range(len(varied) + 1):
        down, across = ([k for k in run.axes if any(k in f for f in part)] for part in (varied[:split], varied[split:]))
        rows, columns = (len(typed[keys].drop_duplicates()) if keys else 1 for keys in (down, across))
        if rows <= MOST_ROWS and columns <= MOST_COLUMNS:
            splits.append((rows + columns, split, down, across))
    if not splits:
        keys = [family[0] for family in varied]
        return {"charts": [(m.title, _chart(cells, keys, m)) for m in measures], "projected": len(keys) > 2}
    each = _each_effect(effects) if len(varied) > 1 else []
    tables = [_table(cells, typed, *min(splits)[2:], measure) for measure in measures + each]
    best = ranked["cell"].iloc[0] if len(ranked) else None
    for table, measure in zip(tables, measures + each, strict=True):
        table["drawing"] = Drawing(("grid", *measure.words), partial(_shaded, table, best, run.published_cell))
    return {"tables": tables, "each_effect": bool(each)}


def _table(cells: pd.DataFrame, typed: pd.DataFrame, down: list[str], across: list[str], measure: Measure) -> dict:
    values = pd.Series(finite(measure.values.reindex(cells.index)), cells.index)
    printed = values.round(measure.decimals)
    span = measure.most or max(printed.max() - printed.min(), measure.least_span)
    middle = span / 2 if measure.most else (printed.max() + printed.min()) / 2
    shades = (0.5 + (printed - middle) / span).fillna(0.5)
    if measure.shaded_by is not None:
        shades = measure.shaded_by.reindex(cells.index, fill_value=0)
    rows: dict[tuple, dict[tuple, dict]] = {}
    columns: dict[tuple, None] = {}
    for cell, own in typed.to_dict("index").items():
        column = tuple(own[key] for key in across)
        columns[column] = None
        shade = 0.05 + 0.8 * shades[cell]
        rows.setdefault(tuple(own[key] for key in down), {})[column] = {
            "cell": cell,
            "text": fixed(values[cell], measure.decimals),
            "colour": "#f2f3f5" if np.isnan(values[cell]) else to_hex(matplotlib.colormaps[HEAT](shade)),
            "dark": shade > 0.55,
            "verdict": cells["verdict"][cell],
            "doubtful": cells["verdict"][cell] not in SOUND,
        }
    headings = {
        key: [(value[-1], len(list(run))) for value, run in groupby(column[: depth + 1] for column in columns)]
        for depth, key in enumerate(across)
    }
    body = [(names, [row.get(column) for column in columns]) for names, row in rows.items()]
    return {"title": measure.title, "down": down, "headings": headings, "rows": body, "columns": list(columns)}


def _shaded(table: dict[str, Any], best: int | None, published: int | None) -> ReportFigure:
    def square(own: dict[str, Any]) -> Square:
        return Square(own["text"] + "*" * own["doubtful"], own["colour"], own["cell"] == best, own["cell"] == published)

    return shaded_table(
        table["title"],
        [[own and square(own) for own in row] for _, row in table["rows"]],
        (", ".join(table["down"]), [", ".join(names) for names, _ in table["rows"]]),
        (", ".join(table["headings"]), [", ".join(names) for names in table["columns"]]),
    )


def _levels(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each cell's place along an axis, and each place's first value. Neighbours share a place on a long axis."""
    numeric = pd.api.types.is_numeric_dtype(values)
    places, levels = pd.factorize(values if numeric else values.map(setting), sort=numeric, use_na_sentinel=False)
    step = -(-len(levels) // MOST_LEVELS)
    names = [
        f"{level:.4g}" if isinstance(level, float) and level == level else setting(level) for level in levels[::step]
    ]
    return places // step, [label(name, 14) for name in names]


def _ticks(names: list[str], most: int) -> tuple[list[int], list[str]]:
    places = sorted(set(np.linspace(0, len(names) - 1, most).round().astype(int).tolist()))
    return places, [names[place] for place in places]


def _chart(cells: pd.DataFrame, keys: list[str], measure: Measure) -> Drawing:
    values, levels = finite(measure.values.reindex(cells.index)), {key: _levels(cells[key]) for key in keys}
    if len(keys) == 1:
        figure, (panel,) = panels(1, 1, 2.4, widest=8)
        places, names = levels[keys[0]]
        panel.plot(pd.Series(values).groupby(places).max(), ".-")
        panel.set_xticks(*_ticks(names, 8))
        panel.set(xlabel=keys[0], ylabel=label(measure.title))
        return embed(figure, "grid", *measure.words)
    pairs = list(combinations(keys, 2))[:MOST_PAIRS]
    figure, axes = panels(len(pairs), 3, 2.8 if len(pairs) > 1 else 3.6)
    planes = []
    for y, x in pairs:
        planes.append(np.full((len(levels[y][1]), len(levels[x][1])), np.nan))
        np.fmax.at(planes[-1], (levels[y][0], levels[x][0]), values)
    scale = matplotlib.colors.Normalize(min(map(np.nanmin, planes)), max(map(np.nanmax, planes)))
    for panel, (y, x), plane in zip(axes, pairs, planes, strict=True):
        image = panel.imshow(plane, HEAT, scale, aspect="auto", origin="lower", interpolation="none")
        panel.set_xticks(*_ticks(levels[x][1], 5))
        panel.set_yticks(*_ticks(levels[y][1], 6))
        panel.set(xlabel=x, ylabel=y, facecolor="#d9dde2")
    figure.colorbar(image, ax=axes, aspect=30)
    return embed(figure, "grid", *measure.words)

"""Each effect against the control, and its size against a swept number."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from thali.analysis.inputs import Run
from thali.analysis.report.canvas import COLOURS, DARK, MARKERS, add_legend, embed, finite, panels
from thali.analysis.report.grid import families
from thali.analysis.report.text import as_typed, label, settings_of
from thali.analysis.wording import listed

MOST_EFFECTS = 9
MOST_LINES = 6
MOST_TICKS = 8
FEWEST_VALUES = 3
LOG_RATIO = 30  # of the highest value to the lowest, from which the axis is logarithmic


def against_control(run: Run, effects: pd.DataFrame, cell: int) -> dict[str, Any]:
    """How the model and the control divide the effects in one cell."""
    if not (run.study.control and len(effects)):
        return {}
    own = effects[effects["cell"] == cell]
    control_holds = own["control_holds"][own["holds"].eq(True).fillna(False)]
    counts = {
        "shows {} too": control_holds.eq(True).sum(),
        "does not show {}": control_holds.eq(False).sum(),
        "has no result for {}": control_holds.isna().sum(),
    }
    return {
        "name": run.study.control.name,
        "rows": own.set_index("effect").to_dict("index"),
        "n_held": len(control_holds),
        "shares_any": control_holds.eq(True).any(),
        "record": listed(words.format(count) for words, count in counts.items() if count),
    }


def against_swept_key(run: Run, cells: pd.DataFrame, effects: pd.DataFrame, anchor: int) -> dict[str, Any]:
    """Along the numeric key with most values. Other keys make lines, and past a few are held at the anchor's."""
    cells = cells.set_index("cell")
    typed = as_typed(cells, run.axes)
    keys = [family[0] for family in families(typed)]
    counts = cells[keys].select_dtypes("number").nunique()
    if not len(counts) or counts.max() < FEWEST_VALUES:
        return {}
    along = str(counts.idxmax())
    lines, held = [key for key in keys if key != along], list[str]()
    cells = cells[cells[along].notna()]
    anchor = anchor if anchor in cells.index else cells.index[0]
    while lines and len(typed.loc[cells.index, lines].drop_duplicates()) > MOST_LINES:
        held.insert(0, lines.pop())
        cells = cells[typed[held[0]][cells.index] == typed[held[0]][anchor]]
    rows = effects[effects["cell"].isin(cells.index) & effects["value"].notna()]
    if not len(rows):
        return {}
    line_of = {cell: settings_of(own, lines) for cell, own in cells.to_dict("index").items()}
    rows, names = rows.assign(line=rows["cell"].map(line_of)), rows["effect"].unique()[:MOST_EFFECTS]
    figure, axes = panels(len(names), 2 if len(names) in (2, 4) else 3, 2.3)
    for panel, name in zip(axes, names, strict=True):
        _draw(panel, rows[rows["effect"] == name].sort_values(along), along, list(dict.fromkeys(line_of.values())))
        panel.set(title=label(name), xlabel=along)
    add_legend(figure, min(2 * len(axes), 4) if len(lines) == 1 else min(len(axes), 2))
    return {"chart": embed(figure, "effects"), "along": along, "held": settings_of(cells.loc[anchor], held)}


def _draw(panel: Axes, rows: pd.DataFrame, along: str, lines: list[str]) -> None:
    panel.axhline(0, color=DARK, lw=0.7)
    for line, colour, marker in zip(lines, COLOURS, MARKERS, strict=False):
        own = rows[rows["line"] == line]
        x, value, holds = finite(own[along]), finite(own["value"]), own["holds"].eq(True).to_numpy()
        panel.errorbar(x, value, finite(own["high"] - own["value"]), color=colour, lw=1, elinewidth=0.7)
        panel.plot(x[~holds], value[~holds], marker, color=colour, mfc="white", ms=4.5)
        panel.plot(x[holds], value[holds], marker, color=colour, ms=4.5, label=label(line, 60))
    values = rows[along].unique()
    if 0 < LOG_RATIO * values.min() <= values.max():
        panel.set_xscale("log")
        if len(values) <= MOST_TICKS:
            panel.set_xticks(values, [f"{value:g}" for value in values])
            panel.xaxis.set_minor_locator(NullLocator())

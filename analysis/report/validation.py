"""Sections on prediction of what was not seen: held-out observations, and people's means left out one at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from thali.analysis.inputs import Run
from thali.analysis.report.canvas import (
    COLOURS,
    DARK,
    GREY,
    MARKERS,
    Drawing,
    add_legend,
    chart_style,
    embed,
    finite,
    panels,
)
from thali.analysis.report.focus import MOST_CONDITIONS
from thali.analysis.report.sections import Section
from thali.analysis.report.text import label, settings_of
from thali.analysis.summary.leave_one_out import scores

MOST_CELLS = 12
MOST_POINTS = 500


def validation_sections(run: Run, tables: Mapping[str, pd.DataFrame]) -> list[Section]:
    """For those of their tables that the run has."""
    makers = {"held_out": _held_out_section, "evidence": _evidence_section, "leave_one_out": _leave_one_out_section}
    return [make(run, tables[name]) for name, make in makers.items() if name in tables]


def _best_by_condition(run: Run, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    ranked = table.merge(run.table("cells", None)[["cell", "verdict"]]).sort_values("behind", kind="stable")
    ranked["name"] = [settings_of(row, run.axes) or "the model" for row in ranked.to_dict("records")]
    return dict(list(ranked.groupby("condition").head(MOST_CELLS).groupby("condition"))[:MOST_CONDITIONS])


def _evidence_section(run: Run, table: pd.DataFrame) -> Section:
    return Section("evidence", "Evidence", {"best": _best_by_condition(run, table.fillna({"doubt": "none"}))})


def _held_out_section(run: Run, table: pd.DataFrame) -> Section:
    best = _best_by_condition(run, table.dropna(subset="log_probability"))
    with chart_style():
        values = {"best": best, "picture": _gains(best) if best else None, "n_cells": table["cell"].nunique()}
    return Section("held_out", "Held-out prediction", values)


def _gains(best: dict[str, pd.DataFrame]) -> Drawing:
    figure, axes = panels(len(best), 1, 0.9 + 0.35 * max(map(len, best.values())), widest=8, sharex=True)
    for panel, (condition, rows) in zip(axes, best.items(), strict=True):
        heights, bars = np.arange(len(rows)), {"ecolor": DARK, "elinewidth": 0.9, "capsize": 2}
        colours = [COLOURS[0], *[COLOURS[5]] * (len(rows) - 1)]
        panel.barh(heights, finite(rows["gain"]), 0.6, xerr=finite(rows["gain_se"]), color=colours, error_kw=bars)
        panel.axvline(0, color=DARK, lw=0.8)
        panel.set_yticks(heights, [label(name, 50) for name in rows["name"]])
        panel.set(ylim=(len(rows) - 0.4, -0.6), title=label(condition) if len(best) > 1 else "")
        panel.tick_params(left=False)
    axes[-1].set_xlabel("gain over the baseline, in nats per observation")
    return embed(figure, "held_out")


def _leave_one_out_section(run: Run, table: pd.DataFrame) -> Section:
    fit = run.table("fit", None).query("complete").dropna(subset="pearson_r")
    chosen: list[dict[str, Any]] = [
        {"cell": cell, "settings": settings_of(rows.iloc[0].to_dict(), run.axes), "count": len(rows)}
        for cell, rows in table.groupby("cell")
    ]
    values = {"scores": scores(table), "n_items": len(table), "n_cells": len(fit), "highest": fit["pearson_r"].max()}
    values["chosen"] = sorted(chosen, key=lambda one: -one["count"])[:MOST_CELLS]
    with chart_style():
        return Section("leave_one_out", "Leaving each item out", values | {"picture": _scatter(table)})


def _scatter(table: pd.DataFrame) -> Drawing:
    figure, (panel,) = panels(1, 1, 3.3)
    points = table.iloc[:: -(-len(table) // MOST_POINTS)]
    few = points["condition"].nunique() <= MOST_CONDITIONS
    for place, (condition, own) in enumerate(points.groupby("condition", sort=False) if few else [("items", points)]):
        panel.plot(
            own["predicted"], own["mean"], MARKERS[place], color=COLOURS[place + 2], ms=4.5, label=label(condition)
        )
    middle = table["mean"].mean()
    panel.axline((middle, middle), slope=1, color=GREY, zorder=0)
    panel.set(xlabel="predicted without the item", ylabel="people")
    add_legend(figure, 3)
    return embed(figure, "leave_one_out")

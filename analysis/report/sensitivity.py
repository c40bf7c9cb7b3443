"""The report of `thali sensitivity`: indices for each output, and a map for each effect."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.ticker import PercentFormatter

from thali.analysis.fitting.bounds import Bounds
from thali.analysis.inputs import Run
from thali.analysis.report import text
from thali.analysis.report.canvas import (
    COLOURS,
    DARK,
    GREY,
    HEAT,
    Drawing,
    ReportFigure,
    add_legend,
    chart_style,
    embed,
    panels,
)
from thali.analysis.report.sections import Card, Section, render_page
from thali.analysis.report.text import label, percent, settings_of
from thali.analysis.report.twins import Square, shaded_table
from thali.analysis.sensitivity import regions
from thali.analysis.sensitivity.design import Design
from thali.analysis.sensitivity.tables import Analysis

MOST_ANALYSES, MOST_CHARTED, MOST_LISTED, MOST_MAPS = 6, 9, 60, 9
MOST_POINTS = 600
MARKS: dict[int, dict[str, Any]] = {
    regions.HOLDS: {"label": "holds", "marker": "o", "color": COLOURS[0]},
    regions.UNCLEAR: {"label": "not shown", "marker": "s", "color": "#aab2bc"},
    regions.REVERSED: {"label": "reversed", "marker": "X", "color": COLOURS[1]},
}


def render_sensitivity(run: Run, design: Design, analyses: Sequence[Analysis], warnings: Sequence[str]) -> str:
    return render_page(run.study, sensitivity_sections(run, design, analyses), _cards(design, analyses), warnings)


def sensitivity_sections(run: Run, design: Design, analyses: Sequence[Analysis]) -> list[Section]:
    with chart_style():
        parts = [_part(design, analysis) for analysis in analyses[:MOST_ANALYSES]]
    values = {"design": design, "parts": parts, "left_out": len(analyses) - len(parts)}
    axes = {key: str(bounds) for key, bounds in design.parameters.items()}
    sections = [Section("sensitivity", "Which parameters matter", values)]
    if any(part["shares"] for part in parts):
        sections.append(Section("regions", "Where the effects hold", values))
    return [*sections, Section("settings", "What was run", {"run": run, "axes": axes})]


def stored_analyses(run: Run, design: Design, tables: Mapping[str, pd.DataFrame]) -> list[Analysis]:
    """As `analyse` gave them, from its tables, and so without resampling anything again."""
    cells = run.table("cells", None)
    outcomes = regions.outcomes(run.table("effects", None)).reindex(cells["cell"])
    keys = [key for key in run.axes if key not in (*design.parameters, "seed")]
    units = np.column_stack([bounds.unit(cells[key]) for key, bounds in design.parameters.items()])

    def rows_at(cell: int, name: str) -> pd.DataFrame:
        alike = text.as_typed(tables[name], keys) == text.as_typed(cells.iloc[[cell]], keys).iloc[0]
        return tables[name][alike.all(axis=1)]

    return [
        Analysis(
            cells[keys].iloc[[at]],
            units[at : at + design.size],
            outcomes.iloc[at : at + design.size],
            rows_at(at, "sensitivity"),
            rows_at(at, "regions"),
        )
        for at in range(0, len(cells), design.size)[:MOST_ANALYSES]
    ]


def _cards(design: Design, analyses: Sequence[Analysis]) -> list[Card]:
    cards = [Card("Points", f"{design.size * len(analyses):,}", f"over {len(design.parameters)} parameters")]
    noise = pd.concat([analysis.sensitivity["noise_share"] for analysis in analyses]).median()
    cards.append(Card("Sampling noise", percent(noise), "of the median output's variance"))
    if len(analyses) == 1 and len(shares := analyses[0].regions):
        together = shares["share"][shares["parameter"].isna()].iloc[-1]
        cards.append(Card("Every effect holds in", percent(together), "of the space"))
    return cards


def _part(design: Design, analysis: Analysis) -> dict[str, Any]:
    outputs = dict(list(analysis.sensitivity.groupby("output", sort=False)))
    charted = {
        column: dict([(name, rows) for name, rows in outputs.items() if rows[column].gt(0).any()][:MOST_CHARTED])
        for column in ("total", "mu_star")
    }
    whole = analysis.regions[analysis.regions["parameter"].isna()]
    mapped = list(whole["effect"][whole["n_points"] > 0][-MOST_MAPS:])
    settings = settings_of(analysis.settings.iloc[0].to_dict(), list(analysis.settings))
    listed = [_row(design, name, rows) for name, rows in list(outputs.items())[:MOST_LISTED]]
    return {
        "settings": settings,
        "sobol": _sobol(charted["total"], settings) if charted["total"] else None,
        "morris": _morris(charted["mu_star"], settings) if charted["mu_star"] else None,
        "rows": listed,
        "table": Drawing(("indices", settings), lambda: _shaded(design, listed)) if listed else None,
        "n_outputs": len(outputs),
        "shares": whole.to_dict("records"),
        "maps": _maps(design, analysis, mapped, settings) if mapped and len(design.parameters) > 1 else None,
        "profiles": _profiles(design, analysis.regions, mapped, settings) if mapped else None,
    }


def _row(design: Design, name: str, rows: pd.DataFrame) -> dict[str, Any]:
    values = rows["total"] if "sobol" in design.methods else rows["mu_star"]
    shades = (values if "sobol" in design.methods else values / values.max()).clip(0, 1).fillna(0)
    cells = [
        (value, to_hex(colormaps[HEAT](0.8 * shade)), shade > 0.6) for value, shade in zip(values, shades, strict=True)
    ]
    return {"name": name, "cells": cells, **rows.iloc[0][["mean", "sd", "noise_share"]]}


def _shaded(design: Design, rows: list[dict[str, Any]]) -> ReportFigure:
    title, printed = ("Total index", text.fixed) if "sobol" in design.methods else ("μ*", text.figure)
    squares = [[Square(printed(value), colour) for value, colour, _ in row["cells"]] for row in rows]
    return shaded_table(title, squares, ("", [row["name"] for row in rows]), ("", list(design.parameters)))


def _index_panels(outputs: dict[str, pd.DataFrame], **shared: bool) -> tuple[ReportFigure, list[Axes]]:
    keys = next(iter(outputs.values()))["parameter"]
    figure, axes = panels(len(outputs), 3, 0.7 + 0.34 * len(keys), sharey=True, **shared)
    for panel, name in zip(axes, outputs, strict=True):
        panel.set_title(label(name, 36), fontsize=9)
        panel.set_yticks(range(len(keys)), map(label, keys))
        panel.set_ylim(len(keys) - 0.4, -0.6)
        panel.tick_params(left=False, labelbottom=True)
    return figure, axes


def _bars(panel: Axes, rows: pd.DataFrame, column: str, shift: float, **style: Any) -> None:
    heights = np.arange(len(rows)) + shift
    panel.barh(heights, rows[column], 0.36 if shift else 0.6, **style)
    panel.hlines(heights, rows[f"{column}_low"], rows[f"{column}_high"], color=DARK, lw=0.9)


def _sobol(outputs: dict[str, pd.DataFrame], settings: str) -> Drawing:
    figure, axes = _index_panels(outputs, sharex=True)
    for panel, rows in zip(axes, outputs.values(), strict=True):
        _bars(panel, rows, "first_order", -0.19, color=COLOURS[5], label="first order: the parameter alone")
        _bars(panel, rows, "total", 0.19, color=COLOURS[0], label="total: with its interactions")
        panel.axvline(0, color=GREY, lw=0.8)
        panel.set(xlim=(-0.15, 1.3), xticks=[0, 0.5, 1], xlabel=f"noise {percent(rows['noise_share'].iloc[0])}")
    add_legend(figure)
    return embed(figure, "sobol", settings)


def _morris(outputs: dict[str, pd.DataFrame], settings: str) -> Drawing:
    figure, axes = _index_panels(outputs)
    for panel, rows in zip(axes, outputs.values(), strict=True):
        _bars(panel, rows, "mu_star", 0, color=COLOURS[2], label="μ*: mean size of an elementary effect")
        panel.plot(rows["sigma"], np.arange(len(rows)) + 0.18, "D", color=COLOURS[4], ms=4, label="σ: their spread")
        panel.axvline(rows["mu_star_noise"].iloc[0], color=COLOURS[1], ls="--", lw=1, label="μ* from noise alone")
    add_legend(figure)
    return embed(figure, "morris", settings)


def _ticks(bounds: Bounds) -> tuple[np.ndarray, list[str]]:
    values = np.unique(bounds.values([0, 0.5, 1]))
    return bounds.unit(values), [f"{value:.3g}" if value < 1000 else f"{value:,.0f}" for value in values]


def _maps(design: Design, analysis: Analysis, effects: list[str], settings: str) -> Drawing:
    """Each over the two parameters along which its share changes most."""
    figure, axes = panels(len(effects), 3, 2.9, widest=3.6)
    keys, step = list(design.parameters), -(-len(analysis.units) // MOST_POINTS)
    for panel, effect in zip(axes, effects, strict=True):
        own = analysis.regions[analysis.regions["effect"] == effect]
        change = own.groupby("parameter")["share"].std().reindex(keys).fillna(0).to_numpy()
        x, y = sorted(np.argsort(-change, kind="stable")[:2])
        units, outcome = analysis.units[::step], analysis.outcomes[effect].to_numpy()[::step]
        for value, style in MARKS.items():
            panel.scatter(units[outcome == value, x], units[outcome == value, y], s=18, lw=0, alpha=0.8, **style)
        panel.set(xlabel=keys[x], ylabel=keys[y], xlim=(-0.04, 1.04), ylim=(-0.04, 1.04))
        panel.set_title(f"{label(effect)}: {percent(own['share'].iloc[0])}", fontsize=9)
        panel.set_xticks(*_ticks(design.parameters[keys[x]]))
        panel.set_yticks(*_ticks(design.parameters[keys[y]]))
    add_legend(figure)
    return embed(figure, "regions", settings)


def _profiles(design: Design, shares: pd.DataFrame, effects: list[str], settings: str) -> Drawing:
    figure, axes = panels(len(design.parameters), 4, 2.5, sharey=True)
    middles = (np.arange(regions.BANDS) + 0.5) / regions.BANDS
    for panel, (key, bounds) in zip(axes, design.parameters.items(), strict=True):
        for effect in effects:
            own = shares[(shares["effect"] == effect) & (shares["parameter"] == key)]
            style: dict[str, Any] = {"color": "black", "ls": "--"} if effect == regions.EVERY else {}
            panel.plot(middles, own["share"], marker=".", label=label(effect), **style)
        panel.set(xlabel=key, xlim=(0, 1), ylim=(-0.04, 1.04))
        panel.set_xticks(*_ticks(bounds))
        panel.yaxis.set_major_formatter(PercentFormatter(1))
    axes[0].set_ylabel("share in which it holds")
    add_legend(figure, min(5, 2 * len(axes)))
    return embed(figure, "region_profiles", settings)

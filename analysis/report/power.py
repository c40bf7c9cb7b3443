"""The part of a recovery's report that gives the power."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.ticker import PercentFormatter

from thali.analysis.fitting.search import Search
from thali.analysis.report.canvas import GREY, Drawing, add_legend, chart_style, colour_at, embed, panels
from thali.analysis.report.sections import Section
from thali.analysis.report.text import label

USUAL_GOAL = 0.8
MOST_PANELS = 18


def power_sections(search: Search, tables: Mapping[str, pd.DataFrame]) -> list[Section]:
    if not len(power := tables.get("power", pd.DataFrame())):
        return []
    with chart_style():
        fits = [(str(model), rows, _curves(str(model), rows)) for model, rows in power.groupby("model", sort=False)]
    return [Section("power", "Power", {"fits": fits, "search": search})]


def _curves(model: str, power: pd.DataFrame) -> Drawing:
    along, by = ("participants", "effect") if power["participants"].nunique() > 1 else ("effect", "participants")
    views = list(power.groupby(["parameter", "term"], sort=False))[:MOST_PANELS]
    figure, axes = panels(len(views), 3, 2.6, widest=3.8, sharey=True)
    for panel, ((parameter, term), rows) in zip(axes, views, strict=True):
        panel.axhline(USUAL_GOAL, color=GREY, zorder=0)
        for number, (value, own) in enumerate(rows.groupby(by)):
            colour = colour_at(number)
            name = f"effect of {value:g}" if by == "effect" else f"{value} participants"
            panel.vlines(own[along], own["low"], own["high"], color=colour, lw=1)
            panel.plot(own[along], own["power"], "o-", color=colour, ms=4, label=name)
        panel.set(title=f"{label(parameter)}\n{label(term)}", xlabel=along, xticks=rows[along].unique(), ylim=(0, 1.03))
    axes[0].yaxis.set_major_formatter(PercentFormatter(1))
    axes[0].set_ylabel("power")
    add_legend(figure, 4 if len(axes) > 1 else 2)
    return embed(figure, "power", model)

"""Charts of the model's responses: beside people's, alone, and as objects are seen."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from thali.analysis.inputs import Run
from thali.analysis.report.canvas import (
    COLOURS,
    DARK,
    GREY,
    MARKERS,
    Drawing,
    ReportFigure,
    add_legend,
    embed,
    finite,
    panels,
)
from thali.analysis.report.focus import MOST_CONDITIONS, Focus, shown_conditions
from thali.analysis.report.text import fixed, label
from thali.analysis.summary.human import ITEM, People, judged_table

MOST_ITEMS = 30
MOST_POINTS = 500
MOST_CURVES = 16


def _on_human_scale(run: Run, cell: Focus) -> pd.DataFrame:
    fit, predictions = cell.first("fit"), cell.tables[judged_table(run.study)]
    return predictions.assign(
        value=fit["intercept"] + fit["slope"] * predictions["predicted"],
        error=fit["slope"] * predictions["predicted_mcse"],
    )


def _item_panels(items: dict[str, list[str]], quantity: str) -> tuple[ReportFigure, list[Axes], list[list[str]]]:
    shown = [names[:MOST_ITEMS] for names in items.values()]
    figure, axes = panels(len(items), 2, 0.9 + 0.29 * max(map(len, shown)), sharex=True)
    for panel, (condition, names), drawn in zip(axes, items.items(), shown, strict=True):
        panel.set_title(label(condition) + (f" (first {len(drawn)} of {len(names)})" if names != drawn else ""))
        panel.set_yticks(range(len(drawn)), map(label, drawn))
        panel.set(ylim=(len(drawn) - 0.4, -0.6), xlabel=quantity)
        panel.tick_params(labelbottom=True, left=False)
    return figure, axes, shown


def _dots(panel: Axes, condition: str, names: list[str], models: dict[str, pd.DataFrame], spread: float) -> None:
    for place, (title, rows) in enumerate(models.items()):
        own = rows[rows["condition"] == condition].set_index("item").reindex(names)
        heights = np.arange(len(names)) + spread * (place - (len(models) - 1) / 2)
        style: dict[str, Any] = {"fmt": MARKERS[place], "color": COLOURS[place], "ms": 5, "lw": 1.2, "label": title}
        panel.errorbar(finite(own["value"]), heights, xerr=finite(own["error"]), **style)


def beside_people(run: Run, focus: list[Focus], people: People) -> Drawing:
    judged = set(zip(people.means["condition"], people.means["item"], strict=True))
    asked = run.study.choices or {name: stimuli.test_names for name, stimuli in run.study.conditions.items()}
    items = {condition: [item for item in names if (condition, item) in judged] for condition, names in asked.items()}
    items = dict([(condition, names) for condition, names in items.items() if names][:MOST_CONDITIONS])
    models = {cell.title: _on_human_scale(run, cell) for cell in focus}
    figure, axes, shown = _item_panels(items, "mean response")
    for panel, condition, names in zip(axes, items, shown, strict=True):
        own = people.means[people.means["condition"] == condition].set_index("item").loc[names]
        bars = {"ecolor": DARK, "elinewidth": 0.9, "capsize": 2}
        panel.barh(
            range(len(names)), own["mean"], 0.76, xerr=finite(own["se"]), color=GREY, label="People", error_kw=bars
        )
        _dots(panel, condition, names, models, 0.42)
    add_legend(figure)
    return embed(figure, "beside_people")


def against_people(run: Run, focus: list[Focus], people: People) -> Drawing:
    figure, axes = panels(len(focus), 2, 3.3, sharex=True, sharey=True)
    conditions = people.means["condition"].unique()
    for panel, cell in zip(axes, focus, strict=True):
        points = people.means.merge(_on_human_scale(run, cell)[[*ITEM, "value", "error"]], on=ITEM)
        points = points.iloc[:: max(1, -(-len(points) // MOST_POINTS))]
        groups = points.groupby("condition", sort=False) if len(conditions) <= MOST_CONDITIONS else [("items", points)]
        for place, (condition, own) in enumerate(groups):
            errors = finite(own["se"]), finite(own["error"])
            colour, name = COLOURS[place + 2], label(str(condition))
            panel.errorbar(own["value"], own["mean"], *errors, MARKERS[place], color=colour, ms=4.5, lw=0.7, label=name)
        middle = people.means["mean"].mean()
        panel.axline((middle, middle), slope=1, color=GREY, zorder=0)
        panel.set(xlabel="model, on people's scale", title=f"{cell.title}: r = {fixed(cell.first('fit')['pearson_r'])}")
    axes[0].set_ylabel("people")
    add_legend(figure)
    return embed(figure, "against_people")


def log_probabilities(run: Run, focus: list[Focus]) -> Drawing | None:
    drawn = [c for c in shown_conditions(run) if not run.study.conditions[c].has_arguments]
    items = {c: list(tested) for c in drawn if (tested := run.study.conditions[c].test_names)}
    models = {
        c.title: c.tables["predictions"].rename(columns={"log_predictive": "value", "mcse": "error"}) for c in focus
    }
    if not items or not any(own["value"].ne(0).any() for own in models.values()):
        return None
    figure, axes, shown = _item_panels(items, "log probability")
    for panel, condition, names in zip(axes, items, shown, strict=True):
        panel.grid(axis="y", color="#e8ebef")
        _dots(panel, condition, names, models, 0.3)
    add_legend(figure)
    return embed(figure, "predictions")


def learning_curves(run: Run, cell: Focus) -> Drawing | None:
    curves = {c: rows for c in shown_conditions(run) if len(rows := cell.rows("curves", c))}
    if not curves:
        return None
    figure, axes = panels(len(curves), 2, 3.2, sharey=True)
    items = list(cell.tables["curves"]["item"].unique()[:MOST_CURVES])
    for panel, (condition, rows) in zip(axes, curves.items(), strict=True):
        for item, own in rows[rows["item"].isin(items)].groupby("item", sort=False):
            lap, place = divmod(items.index(item), len(COLOURS))
            value, error = finite(own["predicted"]), finite(own["predicted_mcse"])
            panel.plot(own["seen"], value, "--" if lap else "-", color=COLOURS[place], label=label(item))
            panel.fill_between(own["seen"], value - error, value + error, color=COLOURS[place], alpha=0.15, lw=0)
        panel.set(title=label(condition), xlabel="objects seen", ylabel="response")
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    add_legend(figure, 3 * min(len(curves), 2))
    return embed(figure, "learning_curves", cell.name)

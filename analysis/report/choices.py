"""The section on choices between two displays: each model's shares beside people's, and beside chance."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from thali.analysis.inputs import Run
from thali.analysis.report import twins
from thali.analysis.report.canvas import COLOURS, DARK, GREY, MARKERS, Drawing, add_legend, embed, finite, panels
from thali.analysis.report.focus import Focus, shown_conditions
from thali.analysis.report.pictures import Strip, picture
from thali.analysis.report.text import label, settings_of
from thali.analysis.summary.human import ITEM, item_responses, summarise_people
from thali.analysis.summary.leave_one_out import leave_one_out, scores

CHANCE = 0.5
MOST_CHOICES = 30
GAP = 2  # pixels of grey between the two displays of a pair
NEAR_CHANCE = 2  # standard errors


def choices(run: Run, cells: pd.DataFrame, models: Sequence[Focus]) -> dict[str, Any]:
    """Empty unless the study has choices and some cell has made them."""
    shown = _best_of_each(run, cells, [cell for cell in models if len(cell.tables["choices"])])
    if not shown:
        return {}
    asked = pd.DataFrame([(name, own) for name, names in run.study.choices.items() for own in names], columns=ITEM)
    human = item_responses(run.study.human)
    people = asked if human is None else asked.merge(summarise_people(human).means, how="left", on=ITEM)
    people = people.reindex(columns=[*ITEM, "mean", "se"])
    people["at_chance"] = (people["mean"] - CHANCE).abs() < NEAR_CHANCE * people["se"]
    shares = {one["name"]: asked.merge(run.table("choices", [one["cell"]]), how="left", on=ITEM) for one in shown}
    for one in shown:
        one["rmse"] = np.sqrt(((shares[one["name"]]["predicted"] - people["mean"]) ** 2).mean())
    columns = (own.head(MOST_CHOICES).to_dict("records") for own in (people, *shares.values()))
    return {
        "picture": _chart(people.head(MOST_CHOICES), shares),
        "models": shown,
        "rows": list(zip(*columns, strict=True)),
        "left_out": max(0, len(asked) - MOST_CHOICES),
        "has_people": human is not None,
        "examples": _examples(run),
    }


def _best_of_each(run: Run, cells: pd.DataFrame, models: Sequence[Focus]) -> list[dict[str, Any]]:
    """Each model's cell with the highest Pearson r, since ranks say little of γ. With no fit, the cell in focus."""
    names = cells.set_index("cell")["model"] if "model" in run.axes else pd.Series("The model", cells["cell"])
    found: dict[str, dict[str, Any]] = {}
    for focus in (focus for focus in models if names[focus.cell] not in found):
        own = names.index[names == names[focus.cell]].tolist()
        correlations = run.table("fit", own).query("complete == True").set_index("cell")["pearson_r"].dropna()
        cell, left_out = correlations.idxmax() if len(correlations) else focus.cell, leave_one_out(run, own)
        found[names[cell]] = {
            "name": names[cell],
            "cell": cell,
            "settings": settings_of(cells[cells["cell"] == cell].to_dict("records")[0], run.axes),
            "n_cells": len(own),
            "pearson_r": correlations.max(),
            "left_out": None if left_out is None else scores(left_out)["pearson_r"],
        }
    return list(found.values())


def _chart(people: pd.DataFrame, models: dict[str, pd.DataFrame]) -> Drawing:
    figure, (panel,) = panels(1, 1, 1.0 + 0.36 * len(people), widest=8.5)
    heights = np.arange(len(people))
    if people["mean"].notna().any():
        bars = {"ecolor": DARK, "elinewidth": 0.9, "capsize": 2}
        above = finite(people["mean"]) - CHANCE
        panel.barh(heights, above, 0.8, CHANCE, xerr=finite(people["se"]), color=GREY, label="People", error_kw=bars)
    for place, (name, rows) in enumerate(models.items()):
        own, offset = rows.head(len(people)), 0.64 * (place + 0.5) / len(models) - 0.32
        style: dict[str, Any] = {"fmt": MARKERS[place], "color": COLOURS[place], "ms": 4.5, "label": label(name)}
        panel.errorbar(finite(own["predicted"]), heights + offset, xerr=finite(own["predicted_mcse"]), **style)
    panel.axvline(CHANCE, color=DARK, lw=0.8, zorder=1)
    panel.use_sticky_edges = False
    panel.set_yticks(heights, [f"{label(condition)}: {label(item)}" for condition, item in people[ITEM].to_numpy()])
    panel.set(ylim=(len(people) - 0.4, -0.6), xlabel="share of choices for the first display")
    panel.tick_params(left=False)
    add_legend(figure)
    return embed(figure, "choices")


def _examples(run: Run) -> tuple[Strip, Drawing | None] | None:
    """The first pair of each choice, side by side."""
    if run.study.kind != "images":
        return None
    pictures = []
    for name in shown_conditions(run):
        stimuli = run.study.conditions[name]
        for choice, pairs in stimuli.choices.items():
            assert stimuli.test is not None
            first, second = stimuli.test.values[pairs[0]]
            both = np.hstack([first, np.full((len(first), GAP), 0.15), second])
            pictures.append((picture(both, 90), f"{stimuli.replicate_of or name}\n{choice}"))
    strip = Strip(pictures[:MOST_CHOICES], max(0, len(pictures) - MOST_CHOICES))
    return strip, twins.sheet({"": strip}, "choice_displays")

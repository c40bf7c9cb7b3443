"""The report's section on arguments about a new property: the strengths, and how they compare with people's."""

from typing import Any

import numpy as np
import pandas as pd

from thali.analysis.inputs import Run
from thali.analysis.report.canvas import DARK, GREY, Drawing, colour_at, embed, finite, panels
from thali.analysis.report.focus import MOST_CONDITIONS, shown_conditions
from thali.analysis.report.sections import Card
from thali.analysis.report.text import fixed, label, settings_of
from thali.analysis.summary.arguments import argument_sets, fits_by_set, kinds_of, leading
from thali.analysis.summary.human import ITEM, item_responses, summarise_people

MOST_CELLS = 16
MOST_ACROSS = 6
MOST_LISTED = 200
MOST_POINTS = 500


def section(run: Run, cells: pd.DataFrame, ranked: pd.DataFrame) -> dict[str, Any]:
    """Nothing, unless the study has arguments and a cell has judged them."""
    conditions = [name for name in shown_conditions(run) if run.study.conditions[name].has_arguments]
    if not conditions or not len(shown := _shown_cells(run, cells, ranked)):
        return {}
    strengths, human = run.table("predictions", shown.index.tolist()), item_responses(run.study.human)
    means = pd.DataFrame(columns=[*ITEM, "mean", "se"]) if human is None else summarise_people(human).means
    fits = {title: rows.reindex(shown.index) for title, rows in list(fits_by_set(run).items())[:MOST_CONDITIONS]}
    fits = {title: rows for title, rows in fits.items() if rows["pearson_r"].notna().any()}
    # Only a few cells fit side by side.
    few = (shown.drop_duplicates("model") if "model" in shown else shown).head(MOST_ACROSS)
    return {
        "few": few.reset_index().to_dict("records"),
        "cells": shown.reset_index().to_dict("records"),
        "n_ranked": len(ranked),
        "fits": {title: rows.to_dict("records") for title, rows in fits.items()},
        "correlations": _correlations(shown, fits) if fits else None,
        "scatter": _against_people(run, few, fits, strengths, means) if fits else None,
        "listed": {name: _listed(run, name, few, strengths, means) for name in conditions},
    }


def cards(values: dict[str, Any]) -> list[Card]:
    """Of the first cell, which is the best."""
    chosen = f"best on average of {values['n_ranked']:,} cells: " if values.get("n_ranked", 0) > 1 else ""
    return [
        Card(f"Arguments: {title}", f"r = {fixed(rows[0]['pearson_r'], 3)}", chosen + values["cells"][0]["name"])
        for title, rows in values.get("fits", {}).items()
    ]


def _shown_cells(run: Run, cells: pd.DataFrame, ranked: pd.DataFrame) -> pd.DataFrame:
    """The best first, with a colour for each model."""
    shown = cells[cells["n_done"] > 0].set_index("cell")
    shown = shown.assign(rank=pd.Series(ranked.index, ranked["cell"])).sort_values("rank", kind="stable")
    shown = leading(shown, MOST_CELLS)
    names = [settings_of(row, run.axes).removeprefix("model=") or "the model" for row in shown.to_dict("records")]
    models = pd.factorize(shown["model"])[0] if "model" in shown else [0] * len(shown)
    return shown.filter(["model", "verdict"]).assign(name=names, colour=list(map(colour_at, models)))


def _correlations(shown: pd.DataFrame, fits: dict[str, pd.DataFrame]) -> Drawing:
    figure, axes = panels(len(fits), 2, 0.8 + 0.24 * len(shown), sharex=True, sharey=True)
    heights = np.arange(len(shown))
    for panel, (title, rows) in zip(axes, fits.items(), strict=True):
        r, low, high = (finite(rows[f"pearson_r{end}"]) for end in ("", "_low", "_high"))
        panel.barh(heights, r, 0.6, color=shown["colour"])
        panel.hlines(heights, low, high, color=DARK, lw=0.9)
        panel.axvline(0, color=DARK, lw=0.8)
        panel.set(title=label(title), xlabel="Pearson r with people", ylim=(len(shown) - 0.4, -0.6))
        panel.set_yticks(heights, [label(name, 50) for name in shown["name"]])
        panel.tick_params(left=False, labelbottom=True)
    axes[0].set_xlim(right=1)
    return embed(figure, "argument_fit")


def _against_people(
    run: Run, shown: pd.DataFrame, fits: dict[str, pd.DataFrame], strengths: pd.DataFrame, means: pd.DataFrame
) -> Drawing:
    sets = argument_sets(run.study.conditions, means)
    figure, axes = panels(len(fits) * len(shown), len(shown), 2.2, widest=3.5, sharey="row")
    for row, (title, rows) in zip(np.reshape(np.array(axes), (len(fits), -1)), fits.items(), strict=True):
        judged = means.iloc[sets[tuple(rows[["condition", "arguments"]].dropna().iloc[0])]]
        judged = judged.iloc[:: -(-len(judged) // MOST_POINTS)]
        row[0].set_ylabel(f"people: {label(title)}")
        for panel, (cell, own) in zip(row, shown.to_dict("index").items(), strict=True):
            points = judged.merge(strengths[strengths["cell"] == cell], on=ITEM)
            errors = finite(points["se"]), finite(points["predicted_mcse"])
            style: dict[str, Any] = {"color": own["colour"], "ecolor": GREY, "ms": 3.5, "lw": 0.7}
            panel.errorbar(finite(points["predicted"]), points["mean"], *errors, "o", **style)
            name = f"{label(own['model'])}\n" if "model" in own else ""
            panel.set_title(f"{name}cell {cell}: r = {fixed(rows['pearson_r'].get(cell))}", fontsize=9)
            panel.set_xlabel("model")
            panel.locator_params(nbins=3)
    return embed(figure, "arguments_against_people")


def _listed(
    run: Run, condition: str, shown: pd.DataFrame, strengths: pd.DataFrame, means: pd.DataFrame
) -> dict[str, Any]:
    kinds = kinds_of(run.study.conditions[condition])
    own = strengths[strengths["condition"] == condition].pivot(index="item", columns="cell", values="predicted")
    own = own.reindex(index=kinds.index[:MOST_LISTED], columns=shown.index)
    people = means[means["condition"] == condition].set_index("item")["mean"].to_dict()
    rows = [(item, kinds[item], people.get(item), values) for item, *values in own.itertuples()]
    return {"rows": rows, "count": len(kinds), "judged": bool(people)}

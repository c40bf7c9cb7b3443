"""Gathers the report's parts and fills in its template."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from thali.analysis.inputs import Run
from thali.analysis.report import arguments, forms, learned, responses, sampling, structure, text
from thali.analysis.report.canvas import chart_style
from thali.analysis.report.choices import choices
from thali.analysis.report.cost import accuracy_and_cost
from thali.analysis.report.effects import against_control, against_swept_key
from thali.analysis.report.focus import Focus, choose_filter, choose_focus, choose_other_models, shown_conditions
from thali.analysis.report.grid import heat_maps
from thali.analysis.report.sections import Card, Section, render_page
from thali.analysis.stats.verdicts import HIGHEST_R_HAT, LOWEST_ESS, SOUND, VERDICTS
from thali.analysis.summary.arguments import judges_only_arguments
from thali.analysis.summary.findings import list_warnings, rank_cells
from thali.analysis.summary.forms import quantities_of
from thali.analysis.summary.human import item_responses, summarise_people

MOST_BEST = 5
MOST_VALUES = 12
MOST_ERRORS = 5
MOST_FAILED_CELLS_READ = 100


def render_report(run: Run, sections: Sequence[Section] = ()) -> str:
    """`sections` are an analysis's own, and come after the stimuli and the fit."""
    shown = run_sections(run, sections)
    cells, fit = shown[-1].values["cells"], shown[-1].values["fit"]
    cards = [*arguments.cards(shown[-1].values["arguments"]), *_cards(cells, fit)]
    return render_page(run.study, shown, cards, list_warnings(run), _errors(run, cells))


def run_sections(run: Run, sections: Sequence[Section]) -> list[Section]:
    cells, effects, ranked = run.table("cells", None), run.table("effects", None), rank_cells(run)
    focus = choose_focus(run, cells, ranked, effects)
    filters = choose_filter(run, cells, focus)
    models = focus + choose_other_models(run, cells, ranked, effects, focus)
    drawable = run.study.kind == "images"
    with chart_style():
        parts: dict[str, Any] = {
            "fit": _fit(run, ranked, focus),
            "arguments": arguments.section(run, cells, ranked),
            "choices": choices(run, cells, models),
            "grid": heat_maps(run, cells, ranked, effects),
            "cost": accuracy_and_cost(run, cells, focus[0].cell) if focus else {},
            "probabilities": responses.log_probabilities(run, focus),
            "curves": _of_each(focus + filters, responses.learning_curves, run),
            "traces": _of_each(focus, sampling.traces, run),
            "steps": _of_each(focus + filters, sampling.filter_steps, run),
            "stimuli": learned.stimuli(run) if drawable else [],
            "learned": _of_each(models, learned.learned, run) if drawable else {},
            "data": structure.data(run),
            "structure": _of_each(models, structure.structure, run),
            "forms": _of_each(models, forms.forms, run),
            "effect_chart": against_swept_key(run, cells, effects, focus[0].cell) if focus and len(effects) else {},
            "gallery": learned.gallery(run, cells, focus[0].shifts) if drawable and focus else {},
        }
    values = parts | {
        "run": run,
        "cells": cells,
        "focus": focus,
        "filters": filters,
        "conditions": shown_conditions(run),
        "held": effects[effects["holds"].eq(True)].groupby("effect").size().to_dict(),
        "control": against_control(run, effects, focus[0].cell) if focus else {},
        "unjudged": effects[effects["holds"].isna() & effects["value"].notna()].groupby("effect").size().to_dict(),
        "axes": _axes(run, cells),
        "of_forms": {name for cell in focus for name in quantities_of(cell.tables["forms"])},
        "verdicts": VERDICTS,
        "sound": SOUND,
        "highest_r_hat": HIGHEST_R_HAT,
        "lowest_ess": LOWEST_ESS,
    }
    contents = [
        ("stimuli", "Stimuli", parts["stimuli"] or parts["data"]),
        ("fit", "Fit to people", parts["fit"]),
        ("arguments", "Arguments", parts["arguments"]),
        ("choices", "Choices between two displays", parts["choices"]),
        ("learned", "What was learned", parts["learned"] or parts["gallery"]),
        ("structure", "Learned structure", parts["structure"]),
        ("forms", "The form of the domain", parts["forms"]),
        ("effects", "Effects", run.study.effects and focus),
        ("grid", "Across the grid", parts["grid"]),
        ("cost", "Accuracy against cost", parts["cost"]),
        ("predictions", "Predictions", parts["probabilities"]),
        ("sampling", "Convergence", focus),
        ("settings", "What was run", True),
    ]
    shown = [Section(name, title, values) for name, title, content in contents if content]
    first = sum(section.name in ("stimuli", "fit", "arguments", "choices") for section in shown)
    shown[first:first] = sections
    return shown


def _cards(cells: pd.DataFrame, fit: dict[str, Any]) -> list[Card]:
    cards = []
    for cell in fit.get("cells", ()):
        rho, r = (text.fixed(cell.first("fit")[name], 3) for name in ("spearman_rho", "pearson_r"))
        cards.append(Card(cell.title, f"ρ = {rho}", f"Pearson r = {r}"))
    if fit and not text.is_unknown(ceiling := fit["best"]["noise_ceiling"]):
        cards.append(Card("Noise ceiling", f"r = {text.fixed(ceiling)}", "what the data allow"))
    verdicts = ", ".join(f"{count:,} {name}" for name, count in cells["verdict"].value_counts().items())
    complete = Card("Complete cells", f"{cells['complete'].sum():,}", f"of {len(cells):,}")
    return [*cards, Card("Cells", f"{len(cells):,}", verdicts), complete]


def _of_each(focus: list[Focus], draw: Callable[[Run, Focus], Any], run: Run) -> dict[Focus, Any]:
    return {cell: drawn for cell in focus if (drawn := draw(run, cell))}


def _fit(run: Run, ranked: pd.DataFrame, focus: list[Focus]) -> dict[str, Any]:
    fitted = [cell for cell in focus if cell.cell in set(ranked["cell"])]
    if (human := item_responses(run.study.human)) is None or not fitted or judges_only_arguments(run.study):
        return {}
    people = summarise_people(human)
    listed = ranked[(ranked.index < MOST_BEST) | (ranked["cell"] == run.published_cell)]
    return {
        "best": ranked.iloc[0],
        "rows": listed.assign(rank=listed.index + 1).to_dict("records"),
        "cells": fitted,
        "n_ranked": len(ranked),
        "median": ranked[["spearman_rho", "pearson_r"]].median(),
        "bars": responses.beside_people(run, fitted, people),
        "scatter": responses.against_people(run, fitted, people),
    }


def _errors(run: Run, cells: pd.DataFrame) -> list[str]:
    failed = cells["cell"][cells["n_failed"] > 0].head(MOST_FAILED_CELLS_READ).tolist()
    return run.table("chains", failed)["error"].value_counts().index[:MOST_ERRORS].tolist() if failed else []


def _axes(run: Run, cells: pd.DataFrame) -> dict[str, str]:
    described = {}
    for key, column in text.as_typed(cells, run.axes).items():
        values = [value for value in column.unique() if value != text.UNKNOWN]
        if len(values) > MOST_VALUES:
            values = [*values[:3], "…", f"{values[-1]} ({len(values):,} values)"]
        described[key] = ", ".join(values)
    return described

"""The report of `thali fit`."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import pandas as pd

from thali.analysis.fitting.checks import quantity
from thali.analysis.fitting.comparison import HELD_OUT
from thali.analysis.fitting.conclusion import is_ceiling
from thali.analysis.fitting.findings import Findings
from thali.analysis.fitting.responses import Responses
from thali.analysis.fitting.search import OWN_SECTIONS, Search
from thali.analysis.report import fitting_charts as charts
from thali.analysis.report.canvas import chart_style
from thali.analysis.report.fitting_pictures import picture_sections
from thali.analysis.report.groups import group_sections
from thali.analysis.report.sections import Card, Section, render_page
from thali.analysis.report.text import fixed, label, setting
from thali.core.study import Study

Tables = Mapping[str, pd.DataFrame]
Notes = Mapping[str, Sequence[str]]  # by model
BY_MODEL = ("models", "estimates", "group_estimates", "checks", "points")


class Provenance(Protocol):
    """What was run."""

    @property
    def study(self) -> Study: ...

    @property
    def settings(self) -> Mapping[str, Any]: ...

    @property
    def versions(self) -> Mapping[str, str]: ...

    @property
    def command(self) -> str: ...


def settings_section(record: Provenance, search: Search) -> Section:
    """What may differ between models is shown with each of them, and not among the run's settings."""
    described = {}
    for own in search.candidates:
        given = {**own.defaults, **own.settings, **own.parameters, **own.fixed}
        given = {key: value for key, value in given.items() if not (isinstance(value, list | tuple) and None in value)}
        described[own.name] = " ".join(f"{key}={setting(value)}" for key, value in given.items() if value is not None)
    by_model = (*OWN_SECTIONS, "fit.models", "fit.parameters")
    shared = {key: value for key, value in record.settings.items() if not key.startswith(by_model)}
    run = {"command": record.command, "settings": shared, "versions": record.versions}
    return Section("fit_settings", "What was run", {"run": run, "search": search, "described": described})


def render_fit(record: Provenance, search: Search, responses: Responses, tables: Tables, findings: Findings) -> str:
    sections = fit_sections(record, search, responses, tables, findings.notes)
    cards = _cards(tables["models"], responses)
    return render_page(record.study, sections, cards, findings.warnings, conclusion=findings.conclusion)


def _has_ceiling(models: pd.DataFrame, responses: Responses) -> bool:
    return is_ceiling(models) or responses.people == [None]


def fit_sections(
    record: Provenance, search: Search, responses: Responses, tables: Tables, notes: Notes
) -> list[Section]:
    models = tables["models"]
    order, measured = models["model"].tolist(), quantity(responses.scale, responses.questions, responses.rows)
    ceiling = _has_ceiling(models, responses)
    titles = {"noise_ceiling": "noise ceiling" if ceiling else "prediction from other people"}
    baselines = {
        f"baseline_{name}": f"baseline: {name} response{'s' * (name == 'recent')}"
        for name in ("recent", "last", "usual")
    }
    with chart_style():
        values: dict[str, Any] = {
            "search": search,
            "models": models,
            "people": len(responses.people),
            "curves": (responses.counted.weight < 1).any(),
            "quantity": measured,
            "ceiling": ceiling,
            "references": titles | baselines | {"chance": "chance"},
            "scores": charts.scores(tables["comparison"], order, {"baseline": "baseline"} | titles),
            "fits": [
                _of_model(name, search, tables, len(responses.people)) | {"notes": notes.get(name, ())}
                for name in order
            ],
            "optima": tables["optima"],
            **_beside_people(record.study, tables, order, measured),
        }
    headings = {
        "comparison": "Model comparison",
        "beside": "Beside people",
        "estimates": "Parameters",
        "checks": "Predictive checks",
        "search": "Methods and errors",
    }
    sections = [Section(f"fit_{name}", title, values) for name, title in headings.items()]
    sections[2:2] = picture_sections(record.study, list(responses.questions.starts), tables, order, measured)
    sections[1:1] = group_sections(search, responses, tables)
    return [*sections, settings_section(record, search)]


def _cards(models: pd.DataFrame, responses: Responses) -> list[Card]:
    best = models.iloc[0]
    scores = {
        label(best["model"]): HELD_OUT,
        "Chance": "chance",
        "Baseline": "baseline",
        "Noise ceiling" if _has_ceiling(models, responses) else "From other people": "noise_ceiling",
    }
    cards = [
        Card(title, fixed(best[column] / best["n_held_out"], 3), "nats per held-out response")
        for title, column in scores.items()
        if pd.notna(best[column])
    ]
    who = "published means" if responses.people == [None] else f"by {len(responses.people):,} participants"
    return [*cards, Card("Responses", f"{len(responses.counted.row):,}", who)]


def _of_model(name: str, search: Search, tables: Tables, people: int) -> dict[str, Any]:
    candidate = next(own for own in search.candidates if own.name == name)
    own = {key: tables[key][tables[key]["model"] == name] for key in BY_MODEL}
    checks, verdicts = own["checks"], own["estimates"].groupby("parameter")["verdict"]
    drawn = people > 1 and candidate.parameters
    return {
        "name": name,
        "bounds": candidate.parameters,
        "group": own["group_estimates"],
        "determined": verdicts.agg(lambda column: (column == "determined").mean()).to_dict(),
        "estimates": charts.estimates(candidate, own["estimates"], own["group_estimates"]) if drawn else None,
        "checks": charts.checks(name, checks),
        "checks_range": checks[["low", "high", "observed"]].stack().agg(["min", "max"]).tolist(),
        "inside": checks["observed"].between(checks["low"] - 1e-9, checks["high"] + 1e-9).mean(),
        "search": charts.search(candidate, own["points"]) if len(own["points"]) else None,
        "draws": own["estimates"]["effective_draws"].median(),
        "emulation_error": own["models"]["emulation_error"].iloc[0],
    }


def _beside_people(study: Study, tables: Tables, order: list[str], measured: str) -> dict[str, Any]:
    if len(curves := tables["learning_curves"]):
        drawn, panels = charts.curves(curves, order, "block", "group", measured), curves["group"].nunique()
    elif (functions := charts.along_inputs(study, tables["item_means"])) is not None:
        drawn, panels = charts.curves(functions, order, "x", "condition", measured), functions["condition"].nunique()
    else:
        drawn, panels = charts.items(tables["item_means"], order, measured), 0
    return {"beside": drawn, "panels": panels, "most_panels": charts.MOST_PANELS, "most_people": charts.MOST_PEOPLE}

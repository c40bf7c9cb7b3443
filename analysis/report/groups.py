"""The parts of a fit's report that are about groups, covariates and the frequencies of the models."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from thali.analysis.fitting.predictors import by_person
from thali.analysis.fitting.responses import Responses
from thali.analysis.fitting.search import Candidate, Search
from thali.analysis.fitting.within import occasions_of
from thali.analysis.report.canvas import COLOURS, DARK, GREY, Drawing, chart_style, colour_at, embed, panels
from thali.analysis.report.fitting_charts import MOST_PEOPLE, bounded_axis
from thali.analysis.report.sections import Section
from thali.analysis.report.text import label

Tables = Mapping[str, pd.DataFrame]
MOST_PANELS = 18


def group_sections(search: Search, responses: Responses, tables: Tables) -> list[Section]:
    sections = []
    with chart_style():
        if len(frequencies := tables.get("model_frequencies", pd.DataFrame())):
            values = {"frequencies": frequencies, "picture": _frequencies(frequencies, tables)}
            sections.append(Section("fit_frequencies", "Whose model is which", values))
        regressed = set(tables["coefficients"]["model"]) if "coefficients" in tables else set()
        if fits := [_of_model(own, search, responses, tables) for own in search.candidates if own.name in regressed]:
            sections.append(Section("fit_groups", "Groups and covariates", {"fits": fits}))
    return sections


def _of_model(candidate: Candidate, search: Search, responses: Responses, tables: Tables) -> dict[str, Any]:
    coefficients, contrasts, typical, estimates = (
        tables[name][tables[name]["model"] == candidate.name]
        for name in ("coefficients", "parameter_contrasts", "typical_values", "estimates")
    )
    return {
        "name": candidate.name,
        "coefficients": coefficients,
        "contrasts": contrasts,
        "sizes": _coefficients(candidate.name, coefficients),
        "typical": _typical(candidate, typical, _with_covariates(candidate, search, responses, estimates)),
    }


def _frequencies(frequencies: pd.DataFrame, tables: Tables) -> Drawing:
    order, comparison = frequencies["model"].tolist(), tables["comparison"]
    colours = [colour_at(tables["models"]["model"].tolist().index(model)) for model in order]  # as in the other charts
    figure, (shares, people) = panels(2, 2, max(1.8, 0.6 + 0.36 * len(order)))
    shares.barh(range(len(order)), frequencies["frequency"], 0.6, color=colours)
    shares.hlines(range(len(order)), frequencies["low"], frequencies["high"], color=DARK, lw=1.2)
    shares.set_yticks(range(len(order)), list(map(label, order)))
    shares.set(title="Frequency", xlim=(0, 1), ylim=(len(order) - 0.5, -0.5), xlabel="share of people")
    each = comparison.pivot(index="participant", columns="model", values="posterior_probability").dropna()
    chances = each[order].to_numpy()
    chances = chances[np.lexsort((-chances.max(1), chances.argmax(1)))]
    people.stackplot(range(len(chances) + 1), np.vstack([chances, chances[-1]]).T, colors=colours, step="post", lw=0)
    people.set(title="Each person's model", xlim=(0, len(chances)), ylim=(0, 1), xticks=[])
    people.set(xlabel="participants, in order", ylabel="posterior probability")
    return embed(figure, "model_frequencies")


def _coefficients(model: str, coefficients: pd.DataFrame) -> Drawing:
    """Coefficients differ in their units, so their effect sizes are drawn."""
    terms = coefficients.dropna(subset="effect_size")
    figure, (panel,) = panels(1, 1, 0.6 + 0.28 * len(terms), widest=7)
    panel.axvline(0, color=GREY)
    panel.hlines(range(len(terms)), terms["effect_size_low"], terms["effect_size_high"], color=COLOURS[0], lw=1.5)
    panel.plot(terms["effect_size"], range(len(terms)), "o", color=COLOURS[0], ms=4)
    names = [f"{label(row.parameter)}: {label(row.term)}" for row in terms.itertuples()]
    panel.set_yticks(range(len(terms)), names)
    panel.set(ylim=(len(terms) - 0.5, -0.5), xlabel="effect size, in standard deviations among like people")
    return embed(figure, "coefficients", model)


def _with_covariates(
    candidate: Candidate, search: Search, responses: Responses, estimates: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """People's own estimates by their undivided parameters; and the covariates of each one's person and occasion."""
    people, occasions = (
        by_person(responses.table).set_axis(responses.people),
        occasions_of(responses.table, search.within)[0],
    )
    occasion = [
        candidate.copies[name].occasions[0] if name in candidate.copies else 0 for name in estimates["parameter"]
    ]
    known = [people.loc[estimates["participant"]], occasions.iloc[occasion]]
    own = estimates.assign(parameter=estimates["parameter"].map(candidate.original))
    return own, pd.concat([part.set_axis(own.index) for part in known], axis=1)


def _typical(candidate: Candidate, typical: pd.DataFrame, people: tuple[pd.DataFrame, pd.DataFrame]) -> Drawing:
    estimates, covariates = people
    views = list(typical.groupby(["parameter", "covariate"], sort=False))[:MOST_PANELS]
    figure, axes = panels(len(views), 3, 2.6, widest=3.6)
    for panel, ((parameter, covariate), rows) in zip(axes, views, strict=True):
        own = estimates[estimates["parameter"] == parameter]
        own = own.iloc[:: -(-len(own) // MOST_PEOPLE)]
        depth = rows["at"].str.count(", ") + rows["at"].astype(bool)
        lines = list(rows[depth == min(depth.max(), 1)].groupby("at", sort=False))
        draw = _by_level if rows["level"].notna().all() else _along_a_number
        draw(panel, covariates[covariate][own.index], own["estimate"], lines)
        bounded_axis(panel, "y", candidate.undivided.parameters[parameter])
        panel.set(title=label(parameter), xlabel=label(covariate))
        if len(lines) > 1:
            panel.legend(fontsize=7)
    return embed(figure, "typical_values", candidate.name)


def _by_level(panel: Axes, levels: pd.Series, estimates: pd.Series, lines: list[tuple[str, pd.DataFrame]]) -> None:
    names = lines[0][1]["level"].tolist()
    places = levels.astype(object).map({name: place for place, name in enumerate(names)}).astype(float)
    panel.plot(places + np.random.default_rng(0).uniform(-0.2, 0.2, len(places)), estimates, ".", color="#aab2bc", ms=4)
    for number, (at, rows) in enumerate(lines):
        x, colour = np.arange(len(names)) + 0.1 * (number - (len(lines) - 1) / 2), colour_at(number)
        panel.vlines(x, rows["low"], rows["high"], color=colour, lw=2)
        panel.plot(x, rows["estimate"], "o", color=colour, ms=5, label=label(at))
    panel.set_xticks(range(len(names)), list(map(label, names)))
    panel.set_xlim(-0.5, len(names) - 0.5)


def _along_a_number(panel: Axes, x: pd.Series, estimates: pd.Series, lines: list[tuple[str, pd.DataFrame]]) -> None:
    panel.plot(x, estimates, ".", color="#aab2bc", ms=4)
    for number, (at, rows) in enumerate(lines):
        colour = colour_at(number)
        panel.fill_between(rows["x"], rows["low"], rows["high"], color=colour, alpha=0.18, lw=0)
        panel.plot(rows["x"], rows["estimate"], color=colour, label=label(at))

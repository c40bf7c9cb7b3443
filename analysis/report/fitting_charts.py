"""The pictures of a fit: scores, estimates, predictive checks and the search."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.comparison import HELD_OUT
from thali.analysis.fitting.search import Candidate
from thali.analysis.report.canvas import (
    COLOURS,
    DARK,
    GREY,
    MARKERS,
    PAGE_INCHES,
    Drawing,
    ReportFigure,
    add_legend,
    colour_at,
    embed,
    finite,
    panels,
)
from thali.analysis.report.text import label
from thali.core.study import Study

MOST_PEOPLE, MOST_PANELS, MOST_POINTS = 400, 24, 1500
CHECKS_A_ROW = 12


def bounded_axis(panel: Axes, axis: str, bounds: Bounds) -> None:
    """The whole range, on its own scale."""
    margin = (bounds.high / bounds.low) ** 0.03 if bounds.log else (bounds.high - bounds.low) * 0.03
    ends = (bounds.low / margin, bounds.high * margin) if bounds.log else (bounds.low - margin, bounds.high + margin)
    panel.set(**{f"{axis}scale": "log" if bounds.log else "linear", f"{axis}lim": ends})
    ticks = getattr(panel, f"{axis}axis")
    if bounds.log:
        ticks.set_ticks(
            sorted({bounds.low, bounds.high, *(float(f"{at:.1g}") for at in bounds.values([1 / 3, 2 / 3]))})
        )
        ticks.set_minor_formatter(NullFormatter())
        panel.set(**{f"{axis}lim": ends})
    ticks.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.3g}"))


def scores(comparison: pd.DataFrame, order: list[str], references: dict[str, str]) -> Drawing:
    first = comparison[comparison["model"] == order[0]]
    rows = [(name, comparison[comparison["model"] == name], HELD_OUT) for name in order]
    rows += [(title, first, name) for name, title in references.items() if first[name].notna().all()]
    figure, (panel,) = panels(1, 1, 0.5 + 0.45 * len(rows), widest=8)
    for place, (_, own, column) in enumerate(rows):
        gain = (own[column] - own["chance"]).to_numpy(float)
        each = (gain / own["n_held_out"].to_numpy())[:MOST_PEOPLE]
        colour = colour_at(place) if column == HELD_OUT else "#8a939e"
        panel.plot(each, place + np.linspace(-0.25, 0.25, len(each) + 2)[1:-1], ".", color=colour, alpha=0.5, ms=5)
        panel.vlines(gain.sum() / own["n_held_out"].sum(), place - 0.38, place + 0.38, color=DARK, lw=2)
    panel.axvline(0, color=GREY, zorder=0)
    panel.set_yticks(range(len(rows)), [label(name) for name, *_ in rows])
    panel.set(ylim=(len(rows) - 0.4, -0.6), xlabel="held-out log likelihood above chance, nats per response")
    return embed(figure, "scores")


def estimates(candidate: Candidate, people: pd.DataFrame, group: pd.DataFrame) -> Drawing:
    figure, axes = panels(len(candidate.parameters), 3, 2.3, widest=3.6)
    for panel, (key, bounds) in zip(axes, candidate.parameters.items(), strict=True):
        own = people[people["parameter"] == key].sort_values("estimate")
        own = own.iloc[:: -(-len(own) // MOST_PEOPLE)]
        places, shared = np.arange(len(own)), group[group["parameter"] == key].iloc[0]
        panel.vlines(places, own["low"], own["high"], color=GREY, lw=min(2, 120 / len(own)), label="own 95% interval")
        panel.plot(places, own["estimate"], ".", color=COLOURS[0], ms=3.5, label="own")
        if own["pooled_estimate"].notna().any():
            panel.plot(places, own["pooled_estimate"], ".", color=COLOURS[1], ms=2.5, label="partially pooled")
        if pd.notna(shared["estimate"]):
            panel.axhspan(shared["low"], shared["high"], color=COLOURS[2], alpha=0.18, lw=0)
            panel.axhline(shared["estimate"], color=COLOURS[2], lw=1, label="group")
        bounded_axis(panel, "y", bounds)
        panel.set(title=label(key), xticks=[], xlabel="participants, in order")
    add_legend(figure, 4 if len(axes) > 1 else 2)
    return embed(figure, "estimates", candidate.name)


def _in_view(table: pd.DataFrame) -> tuple[float, float]:
    """The range of the values, cut short where a model is so far from people that it would flatten all else."""
    values, observed = table[["low", "high", "predicted", "observed"]].to_numpy(float), table["observed"]
    reach = (observed.max() - observed.min()) / 2 or np.inf
    low, high = max(np.nanmin(values), observed.min() - reach), min(np.nanmax(values), observed.max() + reach)
    return (low, high) if high > low else (low - 0.5, high + 0.5)


def curves(table: pd.DataFrame, order: list[str], along: str, by: str, quantity: str) -> Drawing:
    names = list(dict.fromkeys(table[by].astype(str)))[:MOST_PANELS]
    figure, axes = panels(len(names), 4 if len(names) > 9 else 3, 2.2, widest=4.5, sharey=True)
    for panel, name in zip(axes, names, strict=True):
        rows = table[table[by].astype(str) == name].sort_values(along, kind="stable")
        for place, model in enumerate(order):
            own, colour = rows[rows["model"] == model], colour_at(place)
            panel.plot(own[along], own["predicted"], color=colour, lw=1.3, label=label(model))
            panel.fill_between(own[along], own["low"], own["high"], color=colour, alpha=0.15, lw=0)
        panel.plot(own[along], own["observed"], "o", color=DARK, ms=2.5, label="people")
        panel.set(title=label(name), xlabel=along)
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=along == "block"))
    low, high = _in_view(table)
    axes[0].set(ylabel=quantity, ylim=(low - 0.05 * (high - low), high + 0.05 * (high - low)))
    add_legend(figure, 2 * min(len(axes), 3))
    return embed(figure, "beside_people")


def along_inputs(study: Study, means: pd.DataFrame) -> pd.DataFrame | None:
    """With each item's x, where the study is of functions of one input."""
    tests = [(name, one.test_names, one.test.values) for name, one in study.conditions.items() if one.test is not None]
    if study.kind != "function" or any(test.shape[1] != 2 for *_, test in tests):
        return None
    inputs = {(name, item): x for name, names, test in tests for item, x in zip(names, test[:, 0], strict=True)}
    return means.assign(x=[inputs[place] for place in zip(means["condition"], means["item"], strict=True)])


def items(means: pd.DataFrame, order: list[str], quantity: str) -> Drawing:
    figure, axes = panels(len(order), 3, 3.0, widest=4.2, sharex=True, sharey=True)
    for place, (panel, model) in enumerate(zip(axes, order, strict=True)):
        own = means[means["model"] == model]
        own = own.iloc[:: -(-len(own) // MOST_POINTS)]
        style = {"color": colour_at(place), "ms": 4 if len(own) < 100 else 2}
        if len(own) < 100:
            panel.hlines(own["observed"], own["low"], own["high"], color=GREY, lw=1)
        panel.plot(own["predicted"], own["observed"], "o", alpha=0.7, **style)  # type: ignore[arg-type]
        panel.axline((own["observed"].mean(),) * 2, slope=1, color=GREY, zorder=0)
        panel.set(title=label(model), xlabel="model")
    axes[0].set_ylabel(f"people's {quantity}")
    return embed(figure, "beside_people")


def checks(model: str, table: pd.DataFrame) -> Drawing:
    """A tile for each person. They share one set of axes, since hundreds of panels are slow to lay out."""
    names = list(dict.fromkeys(table["participant"].fillna("")))[:MOST_PEOPLE]
    table = table[table["participant"].fillna("").isin(names)]
    columns = min(CHECKS_A_ROW, len(names))
    lines, side = -(-len(names) // columns), min(PAGE_INCHES / columns, 2.0)
    line, column = np.divmod(pd.Index(names).get_indexer(table["participant"].fillna("")), columns)
    values = np.clip(table[["low", "high", "predicted", "observed"]].to_numpy(float), *_in_view(table))
    low, high, predicted, observed = (0.05 + 0.68 * (values - values.min()) / (np.ptp(values) or 1) - line[:, None]).T
    x = column + 0.08 + 0.84 * (table["bin"].to_numpy() + 0.5) / (table["bin"].max() + 1)
    figure = ReportFigure((side * columns, side * lines))
    panel = figure.add_axes((0, 0, 1, 1), xlim=(0, columns), ylim=(1 - lines, 1))
    panel.set_axis_off()
    tiles = np.column_stack(np.divmod(np.arange(len(names)), columns))
    panel.bar(tiles[:, 1] + 0.5, 0.94, 0.94, -tiles[:, 0], color="#f5f7f9")
    for (down, across), name in zip(tiles, names, strict=True):
        panel.text(across + 0.07, 0.79 - down, label(name, 12), fontsize=7)
    panel.add_collection(
        LineCollection(list(np.column_stack([x, low, x, high]).reshape(-1, 2, 2)), color="#a9cfe6", lw=5)
    )
    panel.plot(x, predicted, "_", color=COLOURS[0], ms=5)
    outside = (observed < low - 1e-9) | (observed > high + 1e-9)
    panel.scatter(x, observed, 7, np.where(outside, COLOURS[1], DARK), lw=0, zorder=3)
    return embed(figure, "checks", model)


def search(candidate: Candidate, points: pd.DataFrame) -> Drawing:
    figure, axes = panels(len(candidate.simulated), 4, 2.2, widest=3.6, sharey=True)
    for panel, (key, bounds) in zip(axes, candidate.simulated.items(), strict=True):
        for place, (role, own) in enumerate(points[points["parameter"] == key].groupby("role")):
            panel.plot(
                own["value"], finite(own["log_likelihood"]), MARKERS[place], color=COLOURS[place], ms=4, label=role
            )
        for optimum in candidate.with_role("repeat")[:1]:
            panel.axvline(optimum.values[key], color=COLOURS[2], lw=1, label="optimum")
        bounded_axis(panel, "x", bounds)
        panel.set_xlabel(label(key))
    axes[0].set_ylabel("log likelihood")
    add_legend(figure, 3)
    return embed(figure, "search", candidate.name)

"""Tables and relations as shaded matrices, in input order or sorted by what a model learned."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from thali.analysis.report.canvas import COLOURS, PAGE_INCHES, ReportFigure, panels
from thali.analysis.report.text import label
from thali.core.objects import Objects, Relation
from thali.core.study import Condition

MOST_NAMES = 60  # along one side of a chart
MOST_BOUNDARIES = 60
MOST_PANELS = 12
MOST_VIEWS = 6
TALL = 5  # rows a column
INCHES_A_NAME = 0.14
SHADES = matplotlib.colormaps["Greys"].with_extremes(bad="#f6e7c8")
LEVELS = matplotlib.colormaps["tab20"](np.r_[0:20:2, 1:20:2])
FIRST_LEVEL = 2  # values from here up are a categorical column's levels, which get colours and not shades


class MatrixAxis(NamedTuple):
    """The rows or the columns of a matrix."""

    names: Sequence[str]
    clusters: np.ndarray | None = None
    truth: np.ndarray | None = None  # drawn as a strip of colours beside the rows

    @property
    def order(self) -> np.ndarray:
        """The largest cluster first."""
        if self.clusters is None:
            return np.arange(len(self.names))
        _, cluster, sizes = np.unique(self.clusters, return_inverse=True, return_counts=True)
        return np.lexsort((cluster, -sizes[cluster]))

    @property
    def inches(self) -> float:
        return INCHES_A_NAME * len(self.names) if len(self.names) <= MOST_NAMES else 4.0


def column_names(train: Objects) -> list[str]:
    return [column.name for column in train.columns] or [str(pixel) for pixel in range(train.values[0].size)]


def shades(train: Objects) -> np.ndarray:
    """One object a row, with continuous columns stretched from 0 to 1."""
    table = pd.DataFrame(train.values.reshape(len(train), -1), dtype=float)
    stretched = (table - table.min()) / (table.max() - table.min()).replace(0, 1)
    types = np.array([column.type for column in train.columns] or ["binary"])
    return np.select([types == "continuous", types == "categorical"], [stretched, table + FIRST_LEVEL], table)


def _colours(values: np.ndarray) -> np.ndarray:
    levels = LEVELS.take(np.nan_to_num(values).astype(int) - FIRST_LEVEL, 0, mode="wrap")
    return np.where((values >= FIRST_LEVEL)[..., None], levels, SHADES(0.87 * values))


def draw_matrix(
    panel: Axes, values: np.ndarray, rows: MatrixAxis, columns: MatrixAxis, most_names: int = MOST_NAMES
) -> None:
    panel.imshow(_colours(values[np.ix_(rows.order, columns.order)]), aspect="auto", interpolation="none")
    if rows.truth is not None:
        strip = panel.inset_axes((1.01, 0, 0.04, 1))
        groups = np.where(rows.truth >= 0, rows.truth + FIRST_LEVEL, np.nan)
        strip.imshow(_colours(groups[rows.order, None]), aspect="auto", interpolation="none")
        strip.set_axis_off()
    for side, axis, rule in ((rows, panel.yaxis, panel.axhline), (columns, panel.xaxis, panel.axvline)):
        named = side.order.tolist() if len(side.names) <= most_names else []
        axis.set_ticks(range(len(named)), [label(side.names[place], 18) for place in named], fontsize=7.5)
        if side.clusters is not None:
            lasts = np.flatnonzero(np.diff(side.clusters[side.order]))[:MOST_BOUNDARIES]
            for last in lasts:
                rule(last + 0.5, color=COLOURS[1], lw=max(0.25, min(1.3, 4 / len(lasts))))
    panel.tick_params(length=0)
    panel.tick_params("x", rotation=90)
    panel.spines[:].set_visible(True)


def _figure(rows: MatrixAxis, columns: MatrixAxis, margins: float = 1.3) -> ReportFigure:
    width = min(PAGE_INCHES, max(2.0, 1.6 * columns.inches) + margins)
    return ReportFigure((width, max(0.7, rows.inches) + 1.1), layout="constrained")


def matrix(values: np.ndarray, rows: MatrixAxis, columns: MatrixAxis) -> ReportFigure:
    """A tall, thin matrix is laid on its side."""
    if len(rows.names) > TALL * len(columns.names):
        values, rows, columns = values.T, columns, rows
    figure = _figure(rows, columns)
    draw_matrix(figure.subplots(), values, rows, columns)
    return figure


def views(train: Objects, partitions: Mapping[str, np.ndarray]) -> ReportFigure:
    """The largest views side by side, each with the objects in its own order."""
    values, names, view_of = shades(train), np.array(column_names(train)), partitions["columns"]
    sizes = pd.Series(view_of).value_counts().head(MOST_VIEWS)
    figure = _figure(MatrixAxis(train.names), MatrixAxis(list(names)), 1.1 * len(sizes))
    axes = figure.subplots(1, len(sizes), squeeze=False, width_ratios=np.maximum(sizes, sizes.sum() / 15))[0]
    for panel, view, size in zip(axes, sizes.index, sizes, strict=True):
        name, own = f"view {view + 1}", view_of == view
        draw_matrix(panel, values[:, own], MatrixAxis(train.names, partitions.get(name)), MatrixAxis(list(names[own])))
        panel.set_title(name)
        if len(names) > MOST_NAMES:
            panel.set(xticks=[], xlabel=f"{size:,} columns")
    return figure


def _slices(train: Objects, number: int, relation: Relation) -> list[tuple[str, Relation, np.ndarray]]:
    """A relation's observations, divided by the arguments after its first two. The densest come first."""
    observed = train.values[train.values[:, 0] == number]
    rest, which = np.unique(observed[:, 3 : 1 + len(relation.domains)], axis=0, return_inverse=True)
    slices = []
    for place in np.argsort(-np.bincount(which.ravel(), observed[:, -1]), kind="stable"):
        domains = (train.domains[number] for number in relation.domains[2:])
        entities = (f"{domain.name} {domain.entities[e]}" for domain, e in zip(domains, rest[place], strict=True))
        slices.append((", ".join([relation.name, *entities]), relation, observed[which.ravel() == place]))
    return slices


def _truth_of(stimuli: Condition, domain: str) -> np.ndarray | None:
    return next((groups for name, groups in stimuli.truth.items() if stimuli.truth_of.get(name, name) == domain), None)


def relations(stimuli: Condition, partitions: Mapping[str, np.ndarray]) -> ReportFigure | None:
    """Each relation's first argument down and its second across. Repeated observations are averaged."""
    slices = [
        part for n, relation in enumerate(stimuli.train.relations) for part in _slices(stimuli.train, n, relation)
    ]
    slices, total = slices[:MOST_PANELS], len(slices)
    if not slices:
        return None
    inches, most_names = (3.8, 24) if len(slices) <= 2 else (2.5, 10)
    figure, axes = panels(len(slices), 4, inches, widest=inches + 0.3)
    if total > len(slices):
        figure.suptitle(f"{len(slices)} of {total:,} panels, the densest of each relation first", x=0.01, ha="left")
    for panel, (title, relation, observed) in zip(axes, slices, strict=True):
        domains = [stimuli.train.domains[number] for number in relation.domains[:2]]
        rows, columns, *_ = [
            *(MatrixAxis(domain.entities, partitions.get(domain.name)) for domain in domains),
            MatrixAxis([""]),
        ]
        if partitions:
            rows = rows._replace(truth=_truth_of(stimuli, domains[0].name))
        shape = len(rows.names), len(columns.names)
        places = observed[:, 1] * shape[1] + (observed[:, 2] if domains[1:] else 0)
        links, counts = (np.bincount(places, w, shape[0] * shape[1]).reshape(shape) for w in (observed[:, -1], None))
        draw_matrix(panel, links / np.where(counts > 0, counts, np.nan), rows, columns, most_names)
        panel.set(
            title=label(title), ylabel=label(domains[0].name), xlabel=label(domains[1].name) if domains[1:] else ""
        )
    return figure

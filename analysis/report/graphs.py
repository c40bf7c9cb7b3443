"""A graph of clusters, drawn in the way that suits its form, with each cluster's entities by name."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from thali.analysis.report.canvas import COLOURS, DARK, GREY, PAGE_INCHES, ReportFigure, panels
from thali.analysis.report.text import label

LINE_INCHES, LETTER_INCHES = 0.165, 0.075  # of text
WIDEST_LIST, WIDEST_BESIDE_A_RING, LONGEST_NAME = 52, 24, 22  # characters
CAPTIONS = {
    "partition": "The clusters have no edges between them.",
    "chain": "The numbers are the edges' lengths.",
    "ring": "The numbers are the edges' lengths.",
    "tree": "An edge's length is its width on the page. The tree has no root, and is drawn from its middle.",
    "grid": "The numbers are the edges' lengths. A cluster may have no entities.",
    "cylinder": "It is cut open, so the dashed edges join each row's two ends. The numbers are the edges' lengths.",
}


class _Graph(NamedTuple):
    members: list[list[str]]  # of each cluster
    edges: list[tuple[int, int, float]]
    rows: int

    def lines(self, cluster: int, width: int) -> list[str]:
        """A name is never broken, since its own spaces are made unbreakable."""
        separator = "; " if any("," in name for own in self.members for name in own) else ", "
        listed = separator.join(
            label(name, LONGEST_NAME).replace(" ", "\N{NO-BREAK SPACE}") for name in self.members[cluster]
        )
        return textwrap.wrap(listed, width, break_long_words=False, break_on_hyphens=False)


def draw_graph(row: Mapping[str, Any], names: Sequence[str]) -> ReportFigure:
    """A row of the `graphs` table. A form with no way of its own is drawn on a circle."""
    edges = list(zip(map(int, row["sources"]), map(int, row["targets"]), map(float, row["lengths"]), strict=True))
    members: list[list[str]] = [[] for _ in range(1 + max([*row["clusters"], *row["sources"], *row["targets"]]))]
    for cluster, name in zip(row["clusters"], names, strict=True):
        members[cluster].append(name)
    return _WAYS.get(row["form"], _circle)(_Graph(members, edges, int(row["rows"])))


def _panel(width: float, height: float) -> tuple[ReportFigure, Axes]:
    figure, (panel,) = panels(1, 1, height, widest=width)
    panel.set_axis_off()
    return figure, panel


def _dot(panel: Axes, x: float, y: float, filled: bool) -> None:
    panel.plot(x, y, "o", color=COLOURS[0] if filled else GREY, ms=6 if filled else 4, clip_on=False)


def _edge(panel: Axes, one: Sequence[float], other: Sequence[float], length: float | None, style: str = "-") -> None:
    panel.plot(*zip(one, other, strict=True), style, color=GREY, lw=1.5, zorder=0, clip_on=False)
    if length is not None:
        _length(panel, np.mean([one, other], axis=0), length)


def _length(panel: Axes, place: Sequence[float], length: float) -> None:
    box = {"fc": "white", "ec": "none", "pad": 0.8}
    panel.text(place[0], place[1], f"{length:.2f}", ha="center", va="center", size=6.5, color="#6b7480", bbox=box)


def _names_beside(panel: Axes, lines: list[str], x: float, y: float) -> None:
    panel.annotate("\n".join(lines), (x, y), (8, 0), textcoords="offset points", va="center", annotation_clip=False)


def _heights(texts: Sequence[list[str]], gap: float) -> tuple[np.ndarray, float]:
    """The middle of each text in a stack of them, and the whole height, in lines."""
    sizes = np.array([len(lines) + gap for lines in texts], float)
    return sizes.cumsum() - sizes / 2, float(sizes.sum())


def _inches(texts: Sequence[list[str]]) -> float:
    return LETTER_INCHES * max(len(line) for lines in texts for line in lines or [""])


def _column(graph: _Graph) -> ReportFigure:
    texts = [graph.lines(cluster, WIDEST_LIST) for cluster in range(len(graph.members))]
    (heights, total), width = _heights(texts, 0.9 if graph.edges else 0.6), max(0.75 + _inches(texts), 2.2)
    figure, panel = _panel(width, total * LINE_INCHES)
    for one, other, length in graph.edges:
        _edge(panel, (0, heights[one]), (0, heights[other]), None)
        _length(panel, (-0.18, (heights[one] + heights[other]) / 2), length)
    for lines, y in zip(texts, heights, strict=True):
        _dot(panel, 0, y, True)
        _names_beside(panel, lines, 0, y)
    panel.set(xlim=(-0.35, width - 0.45), ylim=(total, 0))
    return figure


def _circle(graph: _Graph) -> ReportFigure:
    if (count := len(graph.members)) < 3:
        return _column(graph)
    texts = [graph.lines(cluster, WIDEST_BESIDE_A_RING) for cluster in range(count)]
    turns, total = _heights(texts, 1.5)
    radius, margin = min(max(0.9, total * LINE_INCHES / 4.5), 3.0), 0.2 + _inches(texts)
    places = radius * np.column_stack([np.sin(2 * np.pi * turns / total), np.cos(2 * np.pi * turns / total)])
    reach = radius + 0.2 + LINE_INCHES * max(map(len, texts))
    figure, panel = _panel(2 * (radius + margin), 2 * reach - 0.3)
    for one, other, length in graph.edges:
        _edge(panel, places[one], places[other], length)
    for lines, (x, y) in zip(texts, places, strict=True):
        _dot(panel, x, y, bool(lines))
        across = "left" if x > 0.1 * radius else "right" if x < -0.1 * radius else "center"
        upright = "bottom" if y > 0.8 * radius else "top" if y < -0.8 * radius else "center"
        offset = 8 * x / radius, 8 * y / radius
        panel.annotate("\n".join(lines), (x, y), offset, textcoords="offset points", ha=across, va=upright)
    panel.set(xlim=(-radius - margin, radius + margin), ylim=(-reach, reach))
    return figure


def _lattice(graph: _Graph) -> ReportFigure:
    columns = len(graph.members) // graph.rows
    wraps = any(abs(one - other) > graph.rows for one, other, _ in graph.edges)
    letters = min(int(PAGE_INCHES / (columns + wraps) / LETTER_INCHES) - 2, WIDEST_BESIDE_A_RING)
    texts = [graph.lines(cluster, max(letters, 1)) for cluster in range(len(graph.members))]
    deepest = [max(texts[row :: graph.rows], key=len) for row in range(graph.rows)]
    sizes = np.array([max(len(lines), 1) + 2.2 for lines in deepest])
    tops, step = sizes.cumsum() - sizes, max(0.25 + _inches(texts), 0.8)
    figure, panel = _panel(step * (columns + wraps / 2), sizes.sum() * LINE_INCHES)
    places = [(cluster // graph.rows, tops[cluster % graph.rows]) for cluster in range(len(texts))]
    for one, other, length in graph.edges:
        (left, y), right = min(places[one], places[other]), max(places[one], places[other])
        if right[0] - left > 1:
            _edge(panel, right, (right[0] + 0.9, y), length, "--")
            _edge(panel, (left - 0.4, y), (left, y), None, "--")
        else:
            _edge(panel, (left, y), right, length)
    for lines, (x, y) in zip(texts, places, strict=True):
        _dot(panel, x, y, bool(lines))
        panel.annotate("\n".join(lines), (x, y), (10, -5), textcoords="offset points", va="top", color=DARK)
    panel.set(xlim=(-0.1 - 0.4 * wraps, columns), ylim=(sizes.sum() - 1, -1))
    return figure


def _descend(graph: _Graph, root: int) -> list[tuple[int, int, float]]:
    """Each cluster with its parent and its distance from the root, depth first."""
    neighbours: list[list[tuple[int, float]]] = [[] for _ in graph.members]
    for one, other, length in graph.edges:
        neighbours[one].append((other, length))
        neighbours[other].append((one, length))
    found, waiting = [], [(root, root, 0.0)]
    while waiting:
        found.append(waiting.pop())
        cluster, parent, depth = found[-1]
        waiting += [(child, cluster, depth + length) for child, length in neighbours[cluster] if child != parent]
    return found


def _tree(graph: _Graph) -> ReportFigure:
    forks = [cluster for cluster, own in enumerate(graph.members) if not own]
    if not forks:
        return _column(graph)
    order = min((_descend(graph, fork) for fork in forks), key=lambda own: max(depth for *_, depth in own))
    leaves, depths = [own for own, *_ in order if graph.members[own]], {own: depth for own, _, depth in order}
    texts = [graph.lines(leaf, WIDEST_LIST) for leaf in leaves]
    (middles, total), deepest, width = _heights(texts, 0.35), max(depths.values()), 3.0
    heights = dict(zip(leaves, middles, strict=True))
    for cluster, *_ in reversed(order):
        below = [heights[child] for child, parent, _ in order if parent == cluster != child]
        heights[cluster] = (min(below) + max(below)) / 2 if below else heights[cluster]
    figure, panel = _panel(width + 0.4 + _inches(texts), total * LINE_INCHES)
    for cluster, parent, depth in order[1:]:
        xs, ys = (depths[parent], depths[parent], depth), (heights[parent], heights[cluster], heights[cluster])
        panel.plot(xs, ys, color="#8a939e", lw=1.2, zorder=0)
    for leaf, lines in zip(leaves, texts, strict=True):
        _dot(panel, depths[leaf], heights[leaf], True)
        _names_beside(panel, lines, depths[leaf], heights[leaf])
    panel.set(xlim=(-0.03 * deepest, deepest * (1 + (0.3 + _inches(texts)) / width)), ylim=(total, 0))
    return figure


_WAYS: dict[str, Callable[[_Graph], ReportFigure]] = {
    "partition": _column,
    "chain": _column,
    "tree": _tree,
    "grid": _lattice,
    "cylinder": _lattice,
}

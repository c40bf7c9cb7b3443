"""Nested partitions, drawn as a tree."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from thali.analysis.report.canvas import COLOURS, GREY, ReportFigure, panels
from thali.analysis.report.text import label

MOST_LEAVES = 40
MOST_OF_A_LABEL = 0.8
LONGEST_LIST = 70  # characters


def label_homes(paths: np.ndarray, labelled: Mapping[str, np.ndarray]) -> dict[tuple[int, ...], list[str]]:
    """The labels of each node: the deepest one that holds most of a label's objects."""
    homes: dict[tuple[int, ...], list[str]] = {}
    for name, objects in labelled.items():
        visits = Counter(tuple(path[:depth]) for path in paths[objects].tolist() for depth in range(len(path) + 1))
        if nodes := [node for node, count in visits.items() if count >= MOST_OF_A_LABEL * len(objects)]:
            homes.setdefault(max(nodes, key=len), []).append(name)
    return homes


def tree(levels: Sequence[np.ndarray], names: Sequence[str], labelled: Mapping[str, np.ndarray]) -> ReportFigure:
    """`levels` run from the root down. A leaf lists its objects, and only the largest leaves are drawn."""
    members: dict[tuple[int, ...], list[str]] = {}
    for path, name in zip(np.transpose(levels).tolist(), names, strict=True):
        members.setdefault(tuple(path), []).append(name)
    leaves = sorted(sorted(members, key=lambda path: -len(members[path]))[:MOST_LEAVES])
    rows: dict[tuple[int, ...], list[int]] = {}
    for row, path in enumerate(leaves):
        for depth in range(len(path) + 1):
            rows.setdefault(path[:depth], []).append(row)
    height = {node: float(np.mean(own)) for node, own in rows.items()}

    figure, (panel,) = panels(1, 1, 0.3 + 0.28 * len(leaves), widest=9)
    colour_of = {node: COLOURS[n % len(COLOURS)] for n, node in enumerate(dict.fromkeys(path[:1] for path in leaves))}
    for node, y in height.items():
        if node:
            depth = len(node)
            panel.plot([depth - 1, depth - 1, depth], [height[node[:-1]], y, y], color=GREY, lw=1.5, zorder=0)
        panel.plot(len(node), y, "o", color=colour_of.get(node[:1], COLOURS[-1]), ms=6)
    for row, path in enumerate(leaves):
        listed = ", ".join(f"{name} × {n}" if n > 1 else name for name, n in Counter(members[path]).most_common())
        panel.annotate(
            f"{len(members[path]):,}: {label(listed, LONGEST_LIST)}",
            (len(path), row),
            (8, -3),
            textcoords="offset points",
        )
    for node, own in label_homes(np.transpose(levels), labelled).items():
        if node in height:
            place = len(node), height[node]
            panel.annotate(
                label(", ".join(own), 18), place, (-5, 4), textcoords="offset points", ha="right", weight="bold"
            )
    panel.set(xlim=(-0.7, 2.5 * len(levels)), ylim=(len(leaves) - 0.4, -0.9))
    if len(members) > len(leaves):
        panel.set_title(f"The {len(leaves)} largest of {len(members):,} leaves")
    panel.set_axis_off()
    return figure

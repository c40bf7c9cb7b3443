"""Matplotlib figures of what the page draws in HTML: strips of pixel pictures, shaded tables and small bars."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from thali.analysis.report.canvas import COLOURS, DARK, PAGE_INCHES, PIXELS_AN_INCH, Drawing, ReportFigure, panels
from thali.analysis.report.pictures import Strip
from thali.analysis.report.text import label

# In inches. A letter and a line are those of the small type.
GAP, LETTER, LINE = 0.1, 0.062, 0.14
SMALL = 7.5
LONGEST_CAPTION, LONGEST_HEADING = 22, 70
DARKEST_UNDER_DARK_TEXT = 0.55


class Square(NamedTuple):
    """Of a shaded table."""

    text: str
    colour: str
    bold: bool = False
    framed: bool = False


def sheet(strips: Mapping[str, Strip], *words: str, captions: bool = True) -> Drawing | None:
    """Each strip beside its heading. None if there is no picture in any."""
    if not any(strip.pictures for strip in strips.values()):
        return None
    return Drawing(words, lambda: _sheet(strips, captions))


def _sheet(strips: Mapping[str, Strip], captions: bool) -> ReportFigure:
    """The pictures share one set of axes, whose unit is an inch, since hundreds of panels are slow to lay out."""
    figure = ReportFigure()
    panel = figure.add_axes((0, 0, 1, 1))
    headings = [label(heading, LONGEST_HEADING) for heading in strips]
    left = GAP + max(LETTER * len(heading) + GAP * bool(heading) for heading in headings)
    top, right = GAP, 0.0
    for heading, strip in zip(headings, strips.values(), strict=True):
        lines = [[label(line, LONGEST_CAPTION) for line in text.split("\n") if captions] for _, text in strip.pictures]
        sizes = np.array([(own.width, own.height) for own, _ in strip.pictures] or [(0, 20)]) / PIXELS_AN_INCH
        width, height = sizes.max(0)
        across = max([width, *(LETTER * len(line) for own in lines for line in own)]) + GAP
        down = height + LINE * max(map(len, lines), default=0) + GAP
        remark = f"and {strip.more:,} more" if strip.more else "" if strip.pictures else "none"
        columns = max(1, int((PAGE_INCHES - left - LETTER * len(remark)) / across))
        panel.text(GAP, top + height / 2, heading, va="center", size=SMALL)
        x, y = left - across, top
        for place, ((own, _), (wide, high), caption) in enumerate(zip(strip.pictures, sizes, lines, strict=False)):
            x, y = left + across * (place % columns), top + down * (place // columns)
            panel.imshow(own.image.convert("RGB"), extent=(x, x + wide, y + high, y), interpolation="nearest")
            panel.add_patch(Rectangle((x, y), wide, high, fill=False, color="#c4cbd3", lw=0.6))
            panel.text(x, y + height + 0.04, "\n".join(caption), va="top", size=SMALL)
            right = max(right, x + across)
        panel.text(x + across, y + height / 2, remark, va="center", size=SMALL)
        top, right = y + down, max(right, x + across + (LETTER * len(remark) + GAP) * bool(remark))
    panel.set(xlim=(0, right), ylim=(top, 0))
    panel.set_axis_off()
    figure.set_size_inches(right, top)
    return figure


def shaded_table(
    title: str, squares: Sequence[Sequence[Square | None]], down: tuple[str, list[str]], across: tuple[str, list[str]]
) -> ReportFigure:
    """`down` and `across` each give an axis its title and its labels."""
    rows, columns = ([label(name, 44) for name in names] for _, names in (down, across))
    row_inches, column_inches = (1.2 * LETTER * max(map(len, names)) for names in (rows, columns))
    slanted = column_inches > 0.9
    side = 0.6 if slanted else max(0.6, column_inches + GAP)
    width = row_inches + 0.6 + max(side * len(columns), 1.5 * LETTER * len(title), 1.2 * LETTER * len(across[0]))
    height = max(0.3 * len(rows), 1.2 * LETTER * len(down[0])) + 0.9 + 0.7 * column_inches * slanted
    figure = ReportFigure((width, height), layout="constrained")
    panel = figure.subplots()
    for y, row in enumerate(squares):
        for x, own in ((x, own) for x, own in enumerate(row) if own):
            edge = COLOURS[1] if own.framed else "none"
            panel.add_patch(Rectangle((x - 0.47, y - 0.45), 0.94, 0.9, facecolor=own.colour, edgecolor=edge, lw=1.8))
            ink = DARK if np.dot(to_rgb(own.colour), (0.3, 0.59, 0.11)) > DARKEST_UNDER_DARK_TEXT else "white"
            panel.text(x, y, own.text, ha="center", va="center", color=ink, weight="bold" if own.bold else "normal")
    panel.set_xticks(range(len(columns)), columns, rotation=45 * slanted, ha="right" if slanted else "center")
    panel.set_yticks(range(len(rows)), rows)
    panel.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(rows) - 0.5, -0.5))
    panel.set(title=label(title, LONGEST_HEADING), xlabel=across[0], ylabel=down[0])
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)
    return figure


def feature_counts(rows: Sequence[Mapping[str, float]]) -> ReportFigure:
    figure, (panel,) = panels(1, 1, 1.9, widest=3.2)
    panel.bar(range(len(rows)), [row["probability"] for row in rows], 0.7)
    panel.set_xticks(range(len(rows)), [str(row["n_features"]) for row in rows])
    panel.set(xlabel="number of features", ylabel="share of draws", xlim=(-1, len(rows)))
    panel.yaxis.set_major_formatter(PercentFormatter(1, 0))
    return figure


def sharing(shared: np.ndarray) -> ReportFigure:
    figure, (panel,) = panels(1, 1, 2.5, widest=3.6)
    figure.colorbar(panel.imshow(shared, "Greys", vmin=0, interpolation="nearest"), label="features shared")
    panel.set(xlabel="object", ylabel="object", xticks=[], yticks=[])
    panel.spines[:].set_visible(True)
    return figure

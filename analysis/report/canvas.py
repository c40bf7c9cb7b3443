"""The look that all charts share, and how one gets into the page."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from thali.analysis.report.pictures import Picture, data_uri

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b5b95", "#555555")
MARKERS = "oDs^vP<>"
GREY, DARK = "#cfd5dc", "#39424e"
HEAT = "YlGnBu"
PAGE_INCHES, PIXELS_AN_INCH = 10.0, 96
STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a939e",
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "figure.constrained_layout.hspace": 0.07,
    "figure.constrained_layout.wspace": 0.04,
    "legend.frameon": False,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], DARK),
    "svg.fonttype": "none",  # the browser has fonts for more scripts than Matplotlib does
    "svg.hashsalt": "thali",
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
}


@contextmanager
def chart_style() -> Iterator[None]:
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def panels(
    count: int, columns: int, height: float, widest: float = 5.0, **shared: bool | str
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels, each this many inches high."""
    columns = min(count, columns)
    rows = -(-count // columns)
    figure = Figure((min(PAGE_INCHES, widest * columns), height * rows + 0.3), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)  # type: ignore[call-overload]
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def add_legend(figure: Figure, columns: int = 5) -> None:
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        figure.legend(handles=entries.values(), labels=list(entries), loc="outside lower center", ncols=columns)


def finite(values: ArrayLike) -> np.ndarray:
    array = np.asarray(values, float)
    return np.where(np.isfinite(array), array, np.nan)


def embed(figure: Figure) -> Picture:
    content = io.BytesIO()
    figure.savefig(content, format="svg", dpi=150, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    width, height = figure.get_size_inches() * PIXELS_AN_INCH
    return Picture(data_uri(content.getvalue(), "image/svg+xml"), round(width), round(height))

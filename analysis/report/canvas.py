"""The look that all charts share, and how one gets into the page."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator
from numpy.typing import ArrayLike

from thali.analysis.report.pictures import data_uri

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b5b95", "#555555")
FURTHER_COLOURS = ("#882255", "#999933", "#332288", "#44aa99", "#aa4499", "#117733", "#ddcc77", "#cc6677")  # Paul Tol's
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
    "pdf.fonttype": 42,  # TrueType: many journals refuse Type 3
    "ps.fonttype": 42,
    "savefig.dpi": 300,
}
MISSING_GLYPH = "Glyph .* missing from"
# Without dates, a figure is the same bytes each time.
FORMATS: dict[str, dict[str, None]] = {
    "pdf": {"CreationDate": None},
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "png": {},
}


@contextmanager
def chart_style() -> Iterator[None]:
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", MISSING_GLYPH)
        yield


class ReportFigure(Figure):
    """Matplotlib reads some of its settings only as it draws and saves, so this figure brings its own along."""

    def draw(self, renderer: RendererBase) -> None:
        with matplotlib.style.context(["default", STYLE]):
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.style.context(["default", STYLE]):
            super().savefig(*arguments, **options)

    def as_bytes(self, format_: str, **options: Any) -> bytes:
        content = io.BytesIO()
        self.savefig(content, format=format_, metadata=FORMATS[format_], **options)
        return content.getvalue()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        """By itself, Jupyter shows a figure only after pyplot has been used."""
        return self.as_bytes("png", dpi=2 * PIXELS_AN_INCH), {"width": round(self.get_figwidth() * PIXELS_AN_INCH)}


@dataclass(frozen=True, eq=False)
class Drawing:
    """A figure of a report. Its name is made of `words`: what it shows, then of which cell, model or condition."""

    words: tuple[str, ...]
    make: Callable[[], ReportFigure]

    @cached_property
    def figure(self) -> ReportFigure:
        with chart_style():
            figure = self.make()
            _keep_dollar_signs(figure)
        return figure

    @property
    def uri(self) -> str:
        with chart_style():
            return data_uri(self.figure.as_bytes("svg", dpi=150), "image/svg+xml")

    @property
    def width(self) -> int:
        return round(self.figure.get_figwidth() * PIXELS_AN_INCH)

    @property
    def height(self) -> int:
        return round(self.figure.get_figheight() * PIXELS_AN_INCH)


def _keep_dollar_signs(figure: Figure) -> None:
    """Only where a name has one, so that a label or a log scale that the user adds may still be mathematics."""
    for panel in figure.axes:
        for axis in (panel.xaxis, panel.yaxis):
            if isinstance(axis.get_major_locator(), FixedLocator):
                axis.get_majorticklabels()  # a shared axis has no labels of its own until they are asked for
        for handle, name in zip(*panel.get_legend_handles_labels(), strict=True):
            handle.set_label(name.replace("$", r"\$"))  # for a legend that is made later
    for text in figure.findobj(Text):
        text.set_parse_math("$" not in text.get_text())


def panels(
    count: int, columns: int, height: float, widest: float = 5.0, **shared: bool | str
) -> tuple[ReportFigure, list[Axes]]:
    """A figure with `count` panels, each this many inches high."""
    columns = min(count, columns)
    rows = -(-count // columns)
    figure = ReportFigure((min(PAGE_INCHES, widest * columns), height * rows + 0.3), layout="constrained")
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


def colour_at(place: int) -> str:
    every = COLOURS + FURTHER_COLOURS
    return every[place % len(every)]


def finite(values: ArrayLike) -> np.ndarray:
    array = np.asarray(values, float)
    return np.where(np.isfinite(array), array, np.nan)


def embed(figure: ReportFigure, subject: str, *of: str) -> Drawing:
    """As in `embed(figure, "estimates", model)`. Put it among a section's values, and it is exported too."""
    return Drawing((subject, *of), lambda: figure)

"""The files of figures, LaTeX and methods that `thali export` writes."""

import re
import warnings
from pathlib import Path

from thali.analysis.report.canvas import FORMATS, MISSING_GLYPH, ReportFigure
from thali.pipeline.commands.figures import figures
from thali.pipeline.commands.latex import latex
from thali.pipeline.commands.methods import methods_of
from thali.pipeline.commands.summarised import Summarised
from thali.pipeline.terminal import counted, warn

Files = dict[str, bytes]


def figure_files(out: Path) -> tuple[Files, str]:
    """With what to call them, as the others here."""
    drawn, files, incomplete = figures(out), Files(), []
    for name, figure in drawn.items():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            files |= _in_each_format(name, figure)
        if any(re.match(MISSING_GLYPH, str(own.message)) for own in caught):
            incomplete.append(name)
    if incomplete:
        warn(
            f"Matplotlib's font lacks some letters of {counted(len(incomplete), 'figure')}, such as {incomplete[0]}, "
            "so PDF and PNG show boxes for them. The SVG files have them."
        )
    return files, f"Figures: {len(drawn):,} as PDF, SVG and PNG"


def _in_each_format(name: str, figure: ReportFigure) -> Files:
    files = {}
    for format_ in FORMATS:
        files[f"{name}.{format_}"] = figure.as_bytes(format_)
        figure.set_layout_engine("none")  # laying out takes most of the time, and once is enough
    return files


def latex_files(out: Path) -> tuple[Files, str]:
    tables = latex(out)
    return {f"{name}.tex": table.encode() for name, table in tables.items()}, f"LaTeX: {counted(len(tables), 'table')}"


def methods_files(out: Path) -> tuple[Files, str]:
    own = methods_of(Summarised(out))
    texts = {"methods.txt": own.text_and_references, "methods.tex": own.latex, "references.bib": own.bibtex}
    return {name: text.encode() for name, text in texts.items()}, "Methods: text, LaTeX and BibTeX"


MAKERS = {"latex": latex_files, "methods": methods_files, "figures": figure_files}  # by their folder

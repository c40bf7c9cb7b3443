"""A report's figures, drawn again from the run's folder."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from thali.analysis.report.canvas import ReportFigure
from thali.analysis.report.fitting import fit_sections
from thali.analysis.report.names import name_drawings
from thali.analysis.report.page import run_sections
from thali.analysis.report.recovery import recovery_sections
from thali.analysis.report.sections import Section
from thali.analysis.report.sensitivity import sensitivity_sections, stored_analyses
from thali.analysis.report.validation import validation_sections
from thali.pipeline.commands.sensitivity import stored_design
from thali.pipeline.commands.summarised import Summarised


def figures(out: Path) -> Mapping[str, ReportFigure]:
    """Every figure of the report by its name. Each call makes new ones, for you to edit."""
    folder = Summarised(out)
    sections = _SECTIONS[folder.manifest.verb](folder)
    return dict(sorted((name, drawing.figure) for drawing, name in name_drawings(sections).items()))


def _of_sensitivity(folder: Summarised) -> list[Section]:
    run, (design, _) = folder.run, stored_design(folder.manifest)
    return sensitivity_sections(run, design, stored_analyses(run, design, folder.tables))


_SECTIONS: dict[str, Callable[[Summarised], Sequence[Section]]] = {
    "run": lambda folder: run_sections(folder.run, validation_sections(folder.run, folder.tables)),
    "sensitivity": _of_sensitivity,
    "fit": lambda folder: fit_sections(folder.manifest, folder.search, folder.responses, folder.tables, {}),
    "recover": lambda folder: recovery_sections(folder.manifest, folder.search, folder.tables, {}),
}

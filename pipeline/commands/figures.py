"""A report's figures, drawn again from the run's folder."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from thali.analysis.inputs import Run
from thali.analysis.report.canvas import ReportFigure
from thali.analysis.report.fitting import fit_sections
from thali.analysis.report.names import name_drawings
from thali.analysis.report.page import run_sections
from thali.analysis.report.recovery import recovery_sections
from thali.analysis.report.sections import Section
from thali.analysis.report.sensitivity import sensitivity_sections
from thali.analysis.report.validation import validation_sections
from thali.analysis.sensitivity.tables import analyse
from thali.pipeline.commands.sensitivity import stored_design
from thali.pipeline.commands.summarise import summarised_run
from thali.pipeline.commands.summarised import Summarised
from thali.pipeline.errors import InputError
from thali.pipeline.store.contents import scan
from thali.pipeline.store.damage import DamagedShard
from thali.pipeline.store.stored_run import StoredRun
from thali.pipeline.terminal import command_line


def figures(out: Path) -> Mapping[str, ReportFigure]:
    """Every figure of the report by its name. Each call makes new ones, for you to edit."""
    folder = Summarised(out)
    try:
        sections = _SECTIONS[folder.manifest.verb](folder)
    except DamagedShard as shard:
        raise InputError(f"{shard}. To draw what is left, first give: {command_line('report', f'out={out}')}") from None
    return dict(sorted((name, drawing.figure) for drawing, name in name_drawings(sections).items()))


def _run(folder: Summarised) -> Run:
    return summarised_run(folder.store.out, StoredRun(folder.store, folder.manifest, scan(folder.store)))


def _of_run(folder: Summarised) -> list[Section]:
    run = _run(folder)
    return run_sections(run, validation_sections(run, folder.tables))


def _of_sensitivity(folder: Summarised) -> list[Section]:
    run, (design, patterns) = _run(folder), stored_design(folder.manifest)
    return sensitivity_sections(run, design, analyse(run, design, patterns)[0])


_SECTIONS: dict[str, Callable[[Summarised], Sequence[Section]]] = {
    "run": _of_run,
    "sensitivity": _of_sensitivity,
    "fit": lambda folder: fit_sections(folder.manifest, folder.search, folder.responses, folder.tables, {}),
    "recover": lambda folder: recovery_sections(folder.manifest, folder.search, folder.tables, {}),
}

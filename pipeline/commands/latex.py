"""A run's main tables as LaTeX."""

from collections.abc import Callable, Mapping
from pathlib import Path

from thali.analysis.paper import tables
from thali.pipeline.commands.summarised import Summarised

_TABLES: dict[str, Callable[[Summarised], Mapping[str, str]]] = {
    "run": lambda folder: tables.latex_of_sweep(folder.run, folder.tables),
    "fit": lambda folder: tables.latex_of_fit(folder.tables),
    "recover": lambda folder: tables.latex_of_recovery(folder.tables),
    "sensitivity": lambda folder: tables.latex_of_sensitivity(folder.tables),
}


def latex(out: Path) -> Mapping[str, str]:
    """Each main table by its name, as a LaTeX float that needs the packages booktabs and graphicx."""
    folder = Summarised(out)
    return _TABLES[folder.manifest.verb](folder)

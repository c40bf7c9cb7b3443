"""What a run, a fit or any other command leaves in its folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from thali._display import as_html
from thali.pipeline.errors import InputError, suggestion
from thali.pipeline.store.contents import scan
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import load_manifest, occupant
from thali.pipeline.store.stored_run import Counts, StoredRun
from thali.pipeline.store.summaries import read_table, report_path, table_names
from thali.pipeline.terminal import counted, warn

if TYPE_CHECKING:
    import xarray
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Results:
    out: Path
    tasks: Counts
    interrupted: bool = False  # whether a fit, or a run that extends chains, stopped with rounds still to plan
    _request: str = field(default="", init=False, repr=False, compare=False)  # whose tables the folder held then

    def __post_init__(self) -> None:
        object.__setattr__(self, "_request", occupant(Store(Path(self.out))).request)

    @property
    def complete(self) -> bool:
        """Whether every task is done. The command exits with 1 where this is false."""
        return self.tasks.done == self.tasks.total and not self.interrupted

    @property
    def report(self) -> Path:
        return report_path(self.out)

    def table(self, name: str) -> pd.DataFrame:
        """A summary table, such as "fit", "predictions" or "posterior"."""
        self._warn_if_replaced()
        if not (known := table_names(self.out)):
            raise InputError(f"{self.out} has no summary yet: thali.report(out) makes it")
        if name not in known:
            raise InputError(f"there is no table {name!r}. {suggestion(name, known)}")
        return read_table(self.out, name)

    def to_arviz(
        self,
        cell: int | None = None,
        condition: str | None = None,
        *,
        model: str | None = None,
        participant: str | None = None,
        log_likelihood: bool = True,
    ) -> "xarray.DataTree":
        """Draws for ArviZ, with dimensions `chain` and `draw`.

        With a `cell` and a `condition`, they are that cell's chains. Without them, they are a fit's draws of one
        model's parameters, for everybody or one `participant`, with pointwise log likelihoods.
        """
        from thali.analysis.summary.arviz import to_arviz
        from thali.pipeline.fitting.to_arviz import fit_to_arviz

        self._warn_if_replaced()
        stored = stored_run(self.out)
        if stored.manifest.verb == "fit" and cell is None and condition is None:
            known = "coefficient_draws" in table_names(self.out)
            coefficients = read_table(self.out, "coefficient_draws") if known else pd.DataFrame()
            return fit_to_arviz(stored, model, participant, log_likelihood, coefficients)
        if not stored.manifest.cells.num_rows:
            raise InputError(f"{self.out} has no chains. For the draws of a fit, leave out the cell and the condition.")
        if cell is None or condition is None or model or participant:
            raise InputError("chains are chosen by a cell and a condition alone, as in to_arviz(0, CONDITION)")
        if cell not in range(stored.manifest.cells.num_rows):
            raise InputError(f"there is no cell {cell!r}: they are numbered 0 to {stored.manifest.cells.num_rows - 1}")
        try:
            return to_arviz(stored.batch([cell]), cell, condition)
        except ValueError as error:
            raise InputError(str(error)) from None

    def figures(self) -> "Mapping[str, Figure]":
        """Every figure of the report by its name, as a new Matplotlib figure for you to edit and save."""
        from thali.pipeline.commands.figures import figures

        self._warn_if_replaced()
        return figures(self.out)

    def latex(self) -> Mapping[str, str]:
        """Each main table by its name, as a LaTeX float that needs the packages booktabs and graphicx."""
        from thali.pipeline.commands.latex import latex

        self._warn_if_replaced()
        return latex(self.out)

    def methods(self) -> str:
        """A paragraph on how the run was made, with its settings, versions and citations. Its references follow it."""
        from thali.pipeline.commands.methods import methods

        self._warn_if_replaced()
        return methods(self.out)

    def _repr_html_(self) -> str:
        self._warn_if_replaced()
        state = (
            ""
            if self.complete
            else f"These results are incomplete: of {counted(self.tasks.total, 'task')}, {self.tasks}."
        )
        return as_html(self.out, state)

    def _warn_if_replaced(self) -> None:
        if self._request and occupant(Store(self.out)).request != self._request:
            warn(f"a later call has used {self.out}, so these are its results. To keep both, give each its own out=.")


def stored_run(out: Path) -> StoredRun:
    store = Store(out).require()
    return StoredRun(store, load_manifest(store), scan(store))

"""What a run, a fit or any other command leaves in its folder."""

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


@dataclass(frozen=True)
class Results:
    out: Path
    tasks: Counts
    interrupted: bool = False  # whether a fit stopped with rounds still to plan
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

    def to_arviz(self, cell: int, condition: str) -> "xarray.DataTree":
        """One cell's draws in one condition, with dimensions `chain` and `draw`."""
        from thali.analysis.summary.arviz import to_arviz

        self._warn_if_replaced()
        stored = stored_run(self.out)
        if not stored.manifest.cells.num_rows:
            raise InputError(f"{self.out} is a fit that ran no chains: people's posteriors are in table('draws')")
        if cell not in range(stored.manifest.cells.num_rows):
            raise InputError(f"there is no cell {cell!r}: they are numbered 0 to {stored.manifest.cells.num_rows - 1}")
        try:
            return to_arviz(stored.batch([cell]), cell, condition)
        except ValueError as error:
            raise InputError(str(error)) from None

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

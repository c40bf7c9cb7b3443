"""The commands as functions. They take the same keys, print the same lines, and raise InputError for bad input."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from thali.pipeline.commands.check import check as check_command
from thali.pipeline.commands.compact import compact as compact_command
from thali.pipeline.commands.dispatch import perform
from thali.pipeline.commands.export import export as export_command
from thali.pipeline.commands.plan import Estimate
from thali.pipeline.commands.plan import plan as plan_command
from thali.pipeline.commands.report import report as report_command
from thali.pipeline.commands.status import status as status_command
from thali.pipeline.config.request import Request
from thali.pipeline.errors import InputError, suggestion
from thali.pipeline.paths import typed_path
from thali.pipeline.store.contents import scan
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import load_manifest, occupant
from thali.pipeline.store.stored_run import Counts, StoredRun
from thali.pipeline.store.summaries import read_table, report_path, table_names

if TYPE_CHECKING:
    import xarray

Folder = str | os.PathLike[str]


@dataclass(frozen=True)
class Results:
    out: Path
    tasks: Counts
    interrupted: bool = False  # whether a fit stopped with rounds still to plan

    @property
    def complete(self) -> bool:
        """Whether every task is done. The command exits with 1 where this is false."""
        return self.tasks.done == self.tasks.total and not self.interrupted

    @property
    def report(self) -> Path:
        return report_path(self.out)

    def table(self, name: str) -> pd.DataFrame:
        """A summary table, such as "fit", "predictions" or "posterior"."""
        if not (known := table_names(self.out)):
            raise InputError(f"{self.out} has no summary yet: thali.report(out) makes it")
        if name not in known:
            raise InputError(f"there is no table {name!r}. {suggestion(name, known)}")
        return read_table(self.out, name)

    def to_arviz(self, cell: int, condition: str) -> "xarray.DataTree":
        """One cell's draws in one condition, with dimensions `chain` and `draw`."""
        from thali.analysis.summary.arviz import to_arviz

        stored = _stored(self.out)
        if not stored.manifest.cells.num_rows:
            raise InputError(f"{self.out} is a fit that ran no chains: people's posteriors are in table('draws')")
        if cell not in range(stored.manifest.cells.num_rows):
            raise InputError(f"there is no cell {cell!r}: they are numbered 0 to {stored.manifest.cells.num_rows - 1}")
        try:
            return to_arviz(stored.batch([cell]), cell, condition)
        except ValueError as error:
            raise InputError(str(error)) from None


def run(settings: Mapping[str, Any] | None = None, /, *, config_dir: Folder | None = None, **keys: Any) -> Results:
    """Run what is missing of a sweep, then write its tables and report.

    Dotted keys go in `settings`, and others may be keywords. `grid` maps keys to their values, as in YAML. `model` may
    be your own class. A task that fails does not raise: see `Results.complete`.
    """
    return _perform(_request(settings, config_dir, keys))


def fit(settings: Mapping[str, Any] | None = None, /, *, config_dir: Folder | None = None, **keys: Any) -> Results:
    """Estimate parameters from people's responses, and compare models. Takes the arguments of `run`."""
    return _perform(_request(settings, config_dir, keys, "fit"))


def recover(settings: Mapping[str, Any] | None = None, /, *, config_dir: Folder | None = None, **keys: Any) -> Results:
    """Fit simulated participants, whose parameters are known. Takes the arguments of `run`."""
    return _perform(_request(settings, config_dir, keys, "recover"))


def sensitivity(
    settings: Mapping[str, Any] | None = None, /, *, config_dir: Folder | None = None, **keys: Any
) -> Results:
    """Show which parameters matter, and where each effect holds. Takes the arguments of `run`."""
    return _perform(_request(settings, config_dir, keys, "sensitivity"))


def plan(settings: Mapping[str, Any] | None = None, /, *, config_dir: Folder | None = None, **keys: Any) -> Estimate:
    """What `run` would do with these arguments, and its cost by a trial. Writes nothing."""
    return plan_command(_request(settings, config_dir, keys, None))


def check(settings: Mapping[str, Any] | None = None, /, *, config_dir: Folder | None = None, **keys: Any) -> list[str]:
    """Read the study of these arguments, and show what was understood. Returns its warnings about likely slips."""
    return list(check_command(_request(settings, config_dir, keys, None)).warnings)


def load(out: Folder) -> Results:
    """An earlier run, with its tables as they were last written."""
    stored = _stored(folder := _folder(out))
    return Results(folder, stored.counts, not stored.manifest.is_whole)


def report(out: Folder) -> Results:
    """Rebuild the tables and the report from whatever is stored."""
    counts = report_command(folder := _folder(out))
    return Results(folder, counts, not occupant(Store(folder)).is_whole)


def status(out: Folder) -> Counts:
    """How far a run has come, also while it runs."""
    return status_command(_folder(out))


def compact(out: Folder) -> None:
    """Merge a store's small files. Safe while it is in use."""
    compact_command(_folder(out))


def export(out: Folder) -> Path:
    """Write every summary table as CSV, and return their folder."""
    return export_command(_folder(out))


def _request(
    settings: Mapping[str, Any] | None, config_dir: Folder | None, keys: Mapping[str, Any], verb: str | None = "run"
) -> Request:
    return Request.from_python({**(settings or {}), **keys}, [config_dir] if config_dir else [], verb)


def _perform(request: Request) -> Results:
    out, counts = perform(request)
    return Results(out.absolute(), counts)


def _folder(out: Folder) -> Path:
    return typed_path(out).absolute()


def _stored(out: Path) -> StoredRun:
    store = Store(out).require()
    return StoredRun(store, load_manifest(store), scan(store))

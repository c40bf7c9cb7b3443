"""A folder whose tables are written, as figures, LaTeX and methods read it: changing nothing, and running no model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from thali.analysis import schemas
from thali.analysis.fitting import tables
from thali.analysis.fitting.likelihoods.table import is_known
from thali.analysis.fitting.questions import locate
from thali.analysis.fitting.responses import Responses, arrange
from thali.analysis.fitting.scale import Scale
from thali.analysis.fitting.search import Search
from thali.analysis.inputs import Batch, Run
from thali.pipeline.commands.registry import ADAPTIVE
from thali.pipeline.commands.summarise import summarised_run
from thali.pipeline.errors import InputError
from thali.pipeline.fitting.problem import SEARCH, human_rows
from thali.pipeline.store.contents import scan
from thali.pipeline.store.damage import DamagedShard
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import Manifest, load_manifest
from thali.pipeline.store.stored_run import StoredRun
from thali.pipeline.store.summaries import StoredTables, read_table, report_path, require_summary
from thali.pipeline.terminal import command_line


class Summarised:
    def __init__(self, out: Path, manifest: Manifest | None = None) -> None:
        self.store = Store(out).require()
        self.manifest = manifest or load_manifest(self.store)
        require_summary(out)
        self.tables = StoredTables(out, tables.SCHEMAS if self.manifest.verb in ADAPTIVE else schemas.SCHEMAS)

    @cached_property
    def run(self) -> Run:
        return replace(summarised_run(self.store.out, self.manifest, self._batch), table=self._table)

    def _table(self, name: str, cells: Sequence[int] | None) -> pd.DataFrame:
        """A summary that has its report is whole, so what it lacks was not yet written by its release."""
        declared = [*self.manifest.cells.column_names, *schemas.SCHEMAS[name].names]
        if name not in self.tables and report_path(self.store.out).exists():
            return pd.DataFrame(columns=declared)
        return read_table(self.store.out, name, cells).reindex(columns=declared)

    def _batch(self, cells: Sequence[int]) -> Batch:
        """Unlike `read_run`, this sets no damaged file aside."""
        try:
            return self._stored.batch(cells)
        except DamagedShard as shard:
            remedy = command_line("report", f"out={self.store.out}")
            raise InputError(f"{shard}. To go on with what is left, first give: {remedy}") from None

    @cached_property
    def _stored(self) -> StoredRun:
        return StoredRun(self.store, self.manifest, scan(self.store))

    @cached_property
    def search(self) -> Search:
        return self.manifest.detail(SEARCH, Search)

    @cached_property
    def responses(self) -> Responses:
        """To be counted and named, but not scored: a built-in likelihood stands in for one in a user's file."""
        search, study = self.search, self.manifest.study
        if not is_known(search.scale.likelihood):
            search = replace(search, scale=replace(search.scale, likelihood=self._nearest_likelihood()))
        return arrange(*locate(study, human_rows(study, search.participants, search.repeats, search.power)), search)

    def _nearest_likelihood(self) -> str:
        scale, first, human = self.search.scale, self.search.candidates[0], self.manifest.study.human
        keys = {*first.response, *first.fixed}
        if human is not None and "mean" in human and not self.search.participants:
            return "means"
        if "response.noise" in keys or scale != Scale(scale.likelihood):
            return "rating"
        return "yes_no" if "response.criterion" in keys else "choice"

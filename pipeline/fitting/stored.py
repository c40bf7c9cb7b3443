"""What a fit and a recovery share at the end: reading their simulations, and writing their tables and report."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from thali.analysis.fitting.questions import Questions, locate
from thali.analysis.fitting.responses import Responses, arrange
from thali.analysis.fitting.search import Search
from thali.analysis.fitting.signals import read_outputs, source_table
from thali.analysis.fitting.tables import as_arrow
from thali.pipeline import summary
from thali.pipeline.errors import InputError
from thali.pipeline.files import write_text, writing
from thali.pipeline.fitting.problem import human_rows
from thali.pipeline.manifest import Manifest
from thali.pipeline.store.contents import scan
from thali.pipeline.store.flushes import DamagedShard
from thali.pipeline.store.folder import Store
from thali.pipeline.stored_run import StoredRun
from thali.pipeline.terminal import say, warn


def recorded(manifest: Manifest) -> tuple[Search, Responses]:
    search, study = manifest.search, manifest.study
    assert search is not None
    return search, arrange(*locate(study, human_rows(study, search.participants, search.repeats)), search)


def read(
    store: Store, manifest: Manifest, questions: Questions, first: int = 0
) -> tuple[StoredRun, dict[int, np.ndarray]]:
    """The outputs of the finished cells, from this one on."""
    while True:
        stored = StoredRun(store, manifest, scan(store))
        outputs: dict[int, np.ndarray] = {}
        try:
            for batch in stored.batches(first, [source_table(questions)]):
                outputs |= read_outputs(batch, questions)
            break
        except DamagedShard as shard:
            summary.put_out_of_the_way(store, shard)
    assert manifest.search is not None
    for candidate in manifest.search.candidates:
        if any(np.isnan(outputs.get(point.cell, 0)).any() for point in candidate.with_role("design")):
            wanted = "forecasts for trials" if questions.form == "trial" else "expected values for test items"
            raise InputError(f"the model {candidate.name} gives no {wanted}, which these responses are scored against")
    return stored, outputs


def publish(store: Store, tables: Mapping[str, pd.DataFrame], report: str, warnings: Sequence[str]) -> None:
    """The tables of another command's run in this folder would no longer be of its plan, so they go."""
    for name, table in tables.items():
        with writing(summary.table_path(store.out, name)) as file:
            pq.write_table(as_arrow(name, table), file, compression="zstd")
    for name in set(summary.table_names(store.out)) - set(tables):
        summary.table_path(store.out, name).unlink(missing_ok=True)
    write_text(summary.report_path(store.out), report)
    for warning in warnings:
        warn(warning.replace("`", ""))
    say(f"Report: {summary.report_path(store.out)}")

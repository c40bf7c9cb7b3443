"""What a fit and a recovery share at the end: reading their tasks' results, and writing their tables and report."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from thali.analysis.fitting.emulation import Emulation, emulations_of
from thali.analysis.fitting.errors import Unfittable
from thali.analysis.fitting.findings import Findings
from thali.analysis.fitting.fitted import Fit, Fits
from thali.analysis.fitting.person import Person, everybody, people_of
from thali.analysis.fitting.questions import Questions, locate
from thali.analysis.fitting.refinement import verified_errors
from thali.analysis.fitting.responses import Responses, arrange
from thali.analysis.fitting.search import FRESH, PEOPLE, Candidate, Search
from thali.analysis.fitting.signals import read_outputs, source_table
from thali.analysis.fitting.tables import as_arrow
from thali.pipeline.errors import InputError
from thali.pipeline.fitting.evaluator import misfit
from thali.pipeline.fitting.own_likelihood import find_again
from thali.pipeline.fitting.problem import SEARCH, human_rows
from thali.pipeline.fitting.tasks import Kind, make_fit
from thali.pipeline.paths import write_text, writing
from thali.pipeline.store.folder import Store
from thali.pipeline.store.stored_run import StoredRun
from thali.pipeline.store.summaries import remove_other_tables, report_path, table_path
from thali.pipeline.terminal import counted, say, warn


def read_simulations(stored: StoredRun, search: Search, questions: Questions, first: int = 0) -> dict[int, np.ndarray]:
    """The outputs of the finished cells, from this one on."""
    outputs: dict[int, np.ndarray] = {}
    for batch in stored.batches(first, [source_table(questions)]):
        outputs |= read_outputs(batch, questions)
    for candidate in search.candidates:
        if any(np.isnan(outputs.get(point.cell, 0)).any() for point in candidate.with_role("design")):
            raise InputError(misfit(candidate.name, questions.form))
    return outputs


def read_fits(stored: StoredRun, keys: Sequence[str]) -> dict[str, Fit]:
    """Those that are done."""
    table = stored.rows_of(keys, "draws")
    vectors: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for key, name, values in zip(table["key"].to_pylist(), table["quantity"].to_pylist(), table["values"], strict=True):
        vectors[key][name] = values.values.to_numpy()
    return {key: Fit.from_vectors(own) for key, own in vectors.items()}


class StoredFits:
    def __init__(self, stored: StoredRun) -> None:
        search, study = stored.manifest.detail(SEARCH, Search), stored.manifest.study
        find_again(search.scale.likelihood)
        self.run, self.search = stored, search
        self.responses = arrange(*locate(study, human_rows(study, search.participants, search.repeats)), search)
        keys = (key for own in search.candidates for keys in ([own.group], *own.fits.values()) for key in keys)
        self._found = read_fits(stored, list(keys))
        self.outputs = read_simulations(stored, search, self.responses.questions)
        self.emulations = emulations_of(search.candidates, self.outputs, self.responses)

    def fits(self, candidate: Candidate, source: str, responses: Responses | None) -> Fits:
        """An emulated model may have simulations and no planned fits, which are then made here.

        That is so where its search was stopped, and in every folder of the releases in which fits were not tasks.
        """
        count, emulation = len(self.responses.people), self.emulations.get(candidate.name)
        group = self._found.get(candidate.group)
        people = [self._found.get(key) for key in candidate.fits.get(source, [""] * count)]
        errors: Sequence[float] = candidate.errors.get(source, [0.0] * count)
        if emulation and responses and source not in candidate.errors:
            persons = people_of(responses)
            if source not in candidate.fits:
                say(f"Fitting {candidate.name} to {counted(count, 'participant')}, from its stored simulations.")
                people = [self._fit_here("person", emulation, person) for person in persons]
                if source == PEOPLE and count > 1 and self.search.group:
                    group = self._fit_here("group", emulation, everybody(responses))
            errors = verified_errors(emulation, emulation.finished(*FRESH), persons, people).tolist()
        return Fits(_with_errors(people, errors), group)

    def _fit_here(self, kind: Kind, emulation: Emulation, person: Person) -> Fit | None:
        try:
            return make_fit(
                kind, self.search, emulation.candidate, person, emulation.emulator, self.search.stream(kind)
            )
        except Unfittable:
            return None


def _with_errors(fits: Sequence[Fit | None], errors: Sequence[float]) -> list[Fit | None]:
    return [
        fit and replace(fit, shared_error=max(fit.shared_error, error)) for fit, error in zip(fits, errors, strict=True)
    ]


def publish(store: Store, tables: Mapping[str, pd.DataFrame], report: str, findings: Findings) -> None:
    """Write the tables and the report, and print the conclusion."""
    for name, table in tables.items():
        with writing(table_path(store.out, name)) as file:
            pq.write_table(as_arrow(name, table), file, compression="zstd")
    remove_other_tables(store.out, tables)
    write_text(report_path(store.out), report)
    say(f"\n{findings.conclusion.replace('`', '')}\n")
    for warning in findings.warnings:
        warn(warning.replace("`", ""))
    say(f"Report: {report_path(store.out)}")

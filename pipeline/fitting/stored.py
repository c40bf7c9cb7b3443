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
from thali.analysis.fitting.record import POINTWISE, Record
from thali.analysis.fitting.refinement import verified_errors
from thali.analysis.fitting.responses import Responses, arrange
from thali.analysis.fitting.search import FRESH, PEOPLE, Candidate, Search
from thali.analysis.fitting.signals import read_outputs, source_table
from thali.analysis.fitting.tables import as_arrow
from thali.pipeline.errors import InputError
from thali.pipeline.fitting.evaluator import misfit
from thali.pipeline.fitting.own_likelihood import find_again
from thali.pipeline.fitting.problem import SEARCH, human_rows
from thali.pipeline.fitting.settings import FitSettings
from thali.pipeline.fitting.tasks import Kind, make_fit, make_record
from thali.pipeline.paths import write_text, writing
from thali.pipeline.store.folder import Store
from thali.pipeline.store.stored_run import StoredRun
from thali.pipeline.store.summaries import remove_other_tables, report_path, table_path
from thali.pipeline.terminal import counted, say, warn

READ_AT_ONCE = 64


def read_simulations(stored: StoredRun, search: Search, questions: Questions, first: int = 0) -> dict[int, np.ndarray]:
    """The outputs of the finished cells, from this one on."""
    outputs: dict[int, np.ndarray] = {}
    for batch in stored.batches(first, [source_table(questions)]):
        outputs |= read_outputs(batch, questions)
    for candidate in search.candidates:
        if any(np.isnan(outputs.get(point.cell, 0)).any() for point in candidate.with_role("design")):
            raise InputError(misfit(candidate.name, questions.form))
    return outputs


def read_vectors(stored: StoredRun, keys: Sequence[str], pointwise: bool = False) -> dict[str, dict[str, np.ndarray]]:
    """Of the fits that are done. Their pointwise log likelihoods are most of their size, so few are read at a time."""
    vectors: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for at in range(0, len(keys), READ_AT_ONCE):
        table = stored.rows_of(keys[at : at + READ_AT_ONCE], "draws")
        names = zip(table["key"].to_pylist(), table["quantity"].to_pylist(), strict=True)
        for (key, name), values in zip(names, table["values"], strict=True):
            if pointwise or name != POINTWISE:
                vectors[key][name] = values.values.to_numpy().copy()
    return vectors


def read_fits(stored: StoredRun, keys: Sequence[str]) -> dict[str, Fit]:
    return {key: Fit.from_vectors(own) for key, own in read_vectors(stored, keys).items()}


class StoredFits:
    def __init__(self, stored: StoredRun) -> None:
        search, study = stored.manifest.detail(SEARCH, Search), stored.manifest.study
        find_again(search.scale.likelihood)
        self.run, self.search = stored, search
        self.responses = arrange(
            *locate(study, human_rows(study, search.participants, search.repeats, search.power)), search
        )
        keys = (key for own in search.candidates for keys in ([own.group], *own.fits.values()) for key in keys)
        vectors = read_vectors(stored, list(keys))
        self._found = {key: Fit.from_vectors(own) for key, own in vectors.items()}
        self._records = {key: Record.from_vectors(own) for key, own in vectors.items()}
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

    def records(self, candidate: Candidate, fits: Fits, pointwise: bool = False) -> list[Record | None]:
        """Of the study's own people. Those of fits that were made from stored simulations are made here too."""
        keys = candidate.fits.get(PEOPLE, ())
        if keys and pointwise:
            vectors = read_vectors(self.run, keys, pointwise)
            return [Record.from_vectors(vectors[key]) for key in keys]
        if keys or not (emulation := self.emulations.get(candidate.name)):
            return [self._records.get(key) for key in keys] or [None] * len(fits.people)
        search = replace(self.search, pointwise_draws=FitSettings.pointwise_draws * pointwise)
        return [
            make_record(search, candidate, person, emulation.emulator, fit, search.stream("record")) if fit else None
            for person, fit in zip(people_of(self.responses), fits.people, strict=True)
        ]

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

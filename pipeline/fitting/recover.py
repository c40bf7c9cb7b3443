"""`thali recover`: simulate a design and participants with known parameters, then fit the one to the others."""

from pathlib import Path

from thali.analysis.fitting.findings import recovery_warnings
from thali.analysis.fitting.recovery import recovery_tables
from thali.analysis.fitting.results import stream
from thali.analysis.fitting.signals import standardises
from thali.analysis.fitting.surface import spread_points
from thali.pipeline.config.request import Request
from thali.pipeline.errors import InputError
from thali.pipeline.fitting.design import values_at
from thali.pipeline.fitting.problem import Problem, refusals_as_input_errors
from thali.pipeline.fitting.stored import publish, read, recorded
from thali.pipeline.manifest import Manifest
from thali.pipeline.prepared import Prepared
from thali.pipeline.store.folder import Store
from thali.pipeline.stored_run import Counts
from thali.pipeline.summary import formatted
from thali.pipeline.terminal import counted, say


def prepare(request: Request) -> Prepared:
    """True values fill the bounds evenly, apart from the design's points. Each is run in its person's conditions."""
    problem = Problem(request, recovery=True)
    search, responses = problem.search, problem.responses
    if len(search.candidates) == 1 and not search.candidates[0].parameters:
        raise InputError("every parameter is fixed, so there is nothing to recover. Give bounds under fit.parameters.")
    everywhere = standardises(responses.questions, search.scale.likelihood)
    seen = [responses.table["condition"].iloc[rows.row].unique().tolist() for rows in responses.rows.by_person()]
    for candidate in search.candidates:
        truths = spread_points(len(seen), len(candidate.parameters), stream(search, "truth", candidate.name))
        for unit, conditions in zip(truths, seen, strict=True):
            values = values_at(candidate.parameters, unit)
            problem.add(candidate.name, "truth", [values], None if everywhere else conditions)
    return problem.simulator.prepared(problem.search)


def perform(request: Request) -> tuple[Path, Counts]:
    prepared = prepare(request)
    return prepared.store.out, rebuild(prepared.store, prepared.run())


@refusals_as_input_errors()
def rebuild(store: Store, manifest: Manifest) -> Counts:
    from thali.analysis.report.recovery import render_recovery

    search, blank = recorded(manifest)
    stored, outputs = read(store, manifest, blank.questions)
    say(f"Fitting {counted(len(search.candidates) * search.participants, 'simulated participant')}.")
    tables = recovery_tables(search, blank, outputs)
    warnings = recovery_warnings(tables, stored.counts.total - stored.counts.done)
    if len(found := tables["recovery_summary"][["model", "parameter", "bias", "spearman_rho", "coverage", "verdict"]]):
        say(f"\n{formatted(found, ())}\n")
    if len(confusion := tables["confusion"].query("criterion == 'held_out'")[["simulated", "fitted", "share"]]):
        say(f"Which model predicts held-out responses best:\n{formatted(confusion, ())}\n")
    publish(store, tables, render_recovery(manifest, search, blank, tables, warnings), warnings)
    return stored.counts

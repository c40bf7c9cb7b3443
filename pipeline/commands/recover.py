"""`thali recover`: simulate participants with known parameters, and fit them as `thali fit` would."""

from thali.analysis.fitting.findings import recovery_findings
from thali.analysis.fitting.person import people_of
from thali.analysis.fitting.power import true_ranks
from thali.analysis.fitting.recovery import recovery_tables, simulate_people
from thali.analysis.fitting.responses import Responses
from thali.analysis.fitting.search import EMULATED, Candidate
from thali.pipeline.commands.printing import formatted
from thali.pipeline.errors import InputError
from thali.pipeline.execution.session import Session
from thali.pipeline.fitting.problem import Problem, refusals_as_input_errors
from thali.pipeline.fitting.rounds import Rounds
from thali.pipeline.fitting.stored import StoredFits, publish
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import Manifest
from thali.pipeline.store.stored_run import Counts, read_run
from thali.pipeline.terminal import say


@refusals_as_input_errors()
def prepare(session: Session) -> tuple[Problem, dict[str, Responses]]:
    """With the participants of those models that need no task to simulate them."""
    problem, samples = Problem(session, recovery=True), {}
    search, people = problem.search, people_of(problem.responses)
    if len(search.candidates) == 1 and not search.candidates[0].parameters:
        raise InputError("every parameter is fixed, so there is nothing to recover. Give bounds under fit.parameters.")
    for candidate in search.candidates:
        name, space = candidate.name, candidate.space
        ranks = true_ranks(search, candidate, problem.responses.table)
        for person, unit in zip(people, space.unit_at(ranks), strict=True):
            problem.add_points(name, "truth", [space.setting(unit)], person.questions.starts)
        if candidate.method != EMULATED:
            samples[name] = simulate_people(
                search, problem.candidate(name), problem.responses, problem.evaluators[name]
            )
            problem.add_direct_fits(name, samples[name])
    return problem, samples


@refusals_as_input_errors()
def perform(session: Session) -> None:
    problem, samples = prepare(session)
    rounds = Rounds(problem)
    rounds.run()
    for source in (own for own in problem.search.candidates if own.method == EMULATED):
        samples[source.name] = simulate_people(problem.search, source, problem.responses, rounds.outputs)
        problem.add_direct_fits(source.name, samples[source.name])
    if not problem.search.power:
        return rounds.emulate(samples)
    for name, sample in samples.items():
        rounds.emulate({name: sample}, only=name)


@refusals_as_input_errors()
def rebuild(store: Store, manifest: Manifest) -> Counts:
    from thali.analysis.report.recovery import render_recovery

    stored = read_run(store, manifest, StoredFits)
    search, blank, counts = stored.search, stored.responses, stored.run.counts

    def people(source: Candidate) -> Responses | None:
        """Only where some model's fits to them are not stored, and they can be simulated from what is."""
        wanted = source.method == EMULATED and any(source.name not in own.fits for own in search.candidates)
        wanted &= not search.power or source.name not in source.fits
        return simulate_people(search, source, blank, stored.outputs) if wanted else None

    samples = {source.name: people(source) for source in search.candidates}
    fits = {
        (name, own.name): stored.fits(own, name, sample)
        for name, sample in samples.items()
        for own in search.candidates
    }
    if search.power:
        say("Drawing experiments from the simulated participants, and analysing each.")
    tables = recovery_tables(search, blank, fits)
    findings = recovery_findings(search, tables, counts.total - counts.done)
    if len(found := tables["recovery_summary"][["model", "parameter", "bias", "spearman_rho", "coverage", "verdict"]]):
        say(f"\n{formatted(found, any_scale=['bias'])}")
    if len(confusion := tables["confusion"].query("criterion == 'held_out'")[["simulated", "fitted", "share"]]):
        say(f"\nWhich model predicts held-out responses best:\n{formatted(confusion, ())}")
    if len(power := tables["power"].drop(columns=["experiments", "from_value", "to_value"])):
        say(f"\nPower, with 95% intervals:\n{formatted(power, ())}")
    publish(store, tables, render_recovery(manifest, search, blank, tables, findings), findings)
    return counts

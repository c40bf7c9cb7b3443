"""`thali fit`: fit each model to each participant, and compare the models."""

from dataclasses import replace

from thali.analysis.fitting.comparison import HELD_OUT
from thali.analysis.fitting.conclusion import is_ceiling
from thali.analysis.fitting.features import features_at_optimum
from thali.analysis.fitting.findings import fit_findings
from thali.analysis.fitting.results import Tables, fit_tables
from thali.analysis.fitting.search import PEOPLE, Search
from thali.analysis.fitting.tables import gather
from thali.analysis.fitting.trials import trials_table
from thali.analysis.summary.arguments import warned_of_pooling
from thali.analysis.summary.tables import summarise
from thali.pipeline.commands.printing import formatted
from thali.pipeline.execution.session import Session
from thali.pipeline.fitting.problem import Problem, refusals_as_input_errors
from thali.pipeline.fitting.rounds import Rounds
from thali.pipeline.fitting.stored import StoredFits, publish
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import Manifest
from thali.pipeline.store.stored_run import Counts, StoredRun, read_run
from thali.pipeline.terminal import say

INTERVAL = ("estimate", "low", "high")


def prepare(session: Session) -> Problem:
    session.study = warned_of_pooling(session.study)
    problem = Problem(session)
    problem.add_direct_fits(PEOPLE, problem.responses)
    return problem


@refusals_as_input_errors()
def perform(session: Session) -> None:
    problem = prepare(session)
    rounds = Rounds(problem)
    rounds.run()
    rounds.emulate({PEOPLE: problem.responses})


@refusals_as_input_errors()
def rebuild(store: Store, manifest: Manifest) -> Counts:
    from thali.analysis.report.fitting import render_fit

    stored = read_run(store, manifest, StoredFits)
    search, responses, counts = stored.search, stored.responses, stored.run.counts
    say("Pooling the fits, and scoring the baselines.")
    fits = {own.name: stored.fits(own, PEOPLE, responses) for own in search.candidates}
    tables = fit_tables(search, responses, fits, stored.emulations, _verdicts(stored.run, search))
    records = {own.name: stored.records(own, fits[own.name]) for own in search.candidates}
    tables |= gather(["trials"], [{"trials": trials_table(manifest.study, responses, records)}])
    tables |= gather(["fitted_features"], _features(stored.run, search))
    findings = fit_findings(search, responses, tables, counts.total - counts.done)
    _show(tables)
    publish(store, tables, render_fit(manifest, search, responses, tables, findings), findings)
    return counts


def _show(tables: Tables) -> None:
    ceiling = "noise_ceiling" if is_ceiling(tables["models"]) else "other_people"
    scores = tables["models"].rename(
        columns={HELD_OUT: "held_out", "held_out_error": "error", "noise_ceiling": ceiling}
    )
    scores = scores[["model", "method", "held_out", "error", "chance", "baseline", ceiling, "aic", "bic"]]
    say(f"\nLog likelihood of held-out responses, summed over participants:\n{formatted(scores, ())}")
    group = tables["group_estimates"].dropna(subset="estimate")[["model", "parameter", *INTERVAL, "verdict"]]
    if len(group):
        say(f"\nThe group's parameters, with 95% intervals:\n{formatted(group, any_scale=INTERVAL)}")
    if len(frequencies := tables["model_frequencies"][["model", "frequency", "low", "high", "protected_exceedance"]]):
        say(f"\nThe share of people whose model each is, with 95% intervals:\n{formatted(frequencies, ())}")
    if len(terms := tables["coefficients"].dropna(subset="effect_size")):
        shown = formatted(terms[["model", "parameter", "term", *INTERVAL, "effect_size"]], any_scale=INTERVAL)
        say(f"\nCoefficients, in standard deviations of the prior, with 95% intervals:\n{shown}")


def _features(stored: StoredRun, search: Search) -> list[Tables]:
    optima = ((own.name, point.cell) for own in search.candidates for point in own.with_role("repeat")[:1])
    return [{"fitted_features": features_at_optimum(name, stored.batch([cell], ["features"]))} for name, cell in optima]


def _verdicts(stored: StoredRun, search: Search) -> dict[int, str]:
    """On the chains at each optimum, or where there is none at another fresh point."""
    cells = [
        point.cell for own in search.candidates for point in (own.with_role("repeat") or own.with_role("check"))[:1]
    ]
    if not cells:
        return {}
    study = replace(stored.manifest.study, human=None, effects={})
    found = summarise(stored.batch(cells, ["draws"]), study)["cells"]
    return dict(zip(found["cell"].to_pylist(), found["verdict"].to_pylist(), strict=True))

"""`thali fit`: simulate a design, refine it in rounds, measure each optimum again, and fit."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from thali.analysis.fitting.findings import fit_warnings
from thali.analysis.fitting.responder import Outputs, Responder
from thali.analysis.fitting.responses import Responses
from thali.analysis.fitting.results import SEARCHED, fit_tables, stream
from thali.analysis.fitting.search import Candidate, Point, Search
from thali.analysis.fitting.surface import Surface
from thali.analysis.summary import summarise
from thali.pipeline.config.request import Request
from thali.pipeline.fitting.design import propose, values_at
from thali.pipeline.fitting.parallel import side_by_side
from thali.pipeline.fitting.problem import Problem, refusals_as_input_errors
from thali.pipeline.fitting.stored import publish, read, recorded
from thali.pipeline.manifest import Manifest
from thali.pipeline.prepared import Prepared
from thali.pipeline.store.folder import Store
from thali.pipeline.stored_run import Counts, StoredRun
from thali.pipeline.summary import formatted
from thali.pipeline.terminal import counted, say


def prepare(request: Request) -> Prepared:
    problem = Problem(request)
    return problem.simulator.prepared(problem.search)


@refusals_as_input_errors()
def perform(request: Request) -> tuple[Path, Counts]:
    """Every choice follows from the seed and from stored results, so a second run retraces the first."""
    problem, outputs = Problem(request), dict[int, np.ndarray]()
    settings = problem.settings
    with problem.simulator as simulator:
        _simulate(problem, outputs, 0)
        for number in range(1, settings.rounds + 1):
            first = simulator.cells
            for candidate in (own for own in problem.search.candidates if own.simulated):
                rng = stream(problem.search, "refine", candidate.name, str(number))
                problem.add(candidate.name, "refinement", propose(candidate, settings.batch, rng))
            if simulator.cells > first:
                say(f"Refining, round {number} of {settings.rounds}: {counted(simulator.cells - first, 'cell')}.")
                _simulate(problem, outputs, first)
        for candidate in problem.search.candidates:
            surface = Surface(
                Responder.across(candidate, SEARCHED, outputs, problem.responses), problem.responses.fitted
            )
            best = values_at(candidate.parameters, surface.search(tries=256, climbs=3)[0].tolist())
            problem.add(candidate.name, "repeat", [best] * settings.repeats)
        say(f"Measuring each optimum again, on {settings.repeats} fresh seeds.")
        manifest = simulator.run(problem.search)
    return simulator.store.out, rebuild(simulator.store, manifest)


@refusals_as_input_errors()
def rebuild(store: Store, manifest: Manifest) -> Counts:
    from thali.analysis.report.fitting import render_fit

    search, responses = recorded(manifest)
    stored, outputs = read(store, manifest, responses.questions)
    say(f"Fitting {counted(len(search.candidates), 'model')} to {counted(len(responses.counted.row), 'response')}.")
    run = partial(side_by_side, len(responses.people))
    tables = fit_tables(search, responses, outputs, _verdicts(stored, search), run)
    warnings = fit_warnings(search, responses, tables, stored.counts.total - stored.counts.done)
    scores = tables["models"].rename(columns={"held_out_log_likelihood": "held_out"})
    scores = scores[["model", "held_out", "chance", "baseline", "noise_ceiling", "aic", "bic"]]
    say(f"\nLog likelihood of held-out responses, summed over participants:\n{formatted(scores, ())}")
    if len(group := tables["group_estimates"][["model", "parameter", "estimate", "low", "high", "verdict"]]):
        say(f"\nThe group's parameters, with 95% intervals:\n{formatted(group, ())}\n")
    publish(store, tables, render_fit(manifest, search, responses, tables, warnings), warnings)
    return stored.counts


def _simulate(problem: Problem, outputs: dict[int, np.ndarray], first: int) -> None:
    """Run the new points, and score them."""
    manifest = problem.simulator.run(problem.search)
    outputs |= read(problem.simulator.store, manifest, problem.responses.questions, first)[1]
    for candidate in (own for own in problem.search.candidates if own.simulated):
        points = (_scored(candidate, point, outputs, problem.responses) for point in candidate.points)
        problem.update(replace(candidate, points=tuple(points)))


def _scored(candidate: Candidate, point: Point, outputs: Outputs, responses: Responses) -> Point:
    if point.log_likelihood is not None or point.cell not in outputs:
        return point
    surface = Surface(Responder.at(candidate, point, outputs, responses), responses.fitted)
    return replace(point, log_likelihood=surface.search(tries=16, climbs=1)[1])


def _verdicts(stored: StoredRun, search: Search) -> dict[int, str]:
    """On the chains at each optimum."""
    cells = [point.cell for candidate in search.candidates for point in candidate.with_role("repeat")[:1]]
    if not cells:
        return {}
    study = replace(stored.manifest.study, human=None, effects={})
    found = summarise(stored.batch(cells, ["draws"]), study)["cells"]
    return dict(zip(found["cell"].to_pylist(), found["verdict"].to_pylist(), strict=True))

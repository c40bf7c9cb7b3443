from dataclasses import replace

import numpy as np

from tests.support.analysis.runs import Task, make_run, make_study, simulated_means
from tests.support.analysis.scenarios import EFFECTS, MEANS, chains, sweep
from thali.analysis.summary.findings import best_cells, list_warnings

STUDY = make_study(5, human=simulated_means(MEANS))


def test_a_sound_run_has_best_cells_and_no_warnings():
    run = sweep()
    best = best_cells(run, 2)
    assert list(best) == ["cell", "model.alpha", "model.theta", "spearman_rho", "pearson_r", "rmse", "verdict"]
    assert (len(best), best.cell[0]) == (2, 2)
    assert list_warnings(run) == []


def test_without_people_no_cell_is_best():
    assert best_cells(make_run(chains(), make_study(5))).empty


def test_an_incomplete_cell_ranks_last_and_is_named():
    tasks = [*chains(0, miss=0), Task(0, 4, status="failed"), Task(0, 5, status="missing"), *chains(1, miss=1)]
    run = make_run(tasks, STUDY, {"seed": [0, 1]})
    assert best_cells(run).cell.tolist() == [1, 0]
    (warning,) = list_warnings(run)
    assert "1 of 2 cells (cell 0)" in warning
    assert "of 10 tasks, 1 failed and 1 did not run" in warning


def test_a_best_cell_that_is_stuck_is_named():
    stuck = [replace(task, traces={"n_features": np.full(50, task.chain)}) for task in chains(0, miss=0)]
    first, second = list_warnings(make_run(stuck + chains(1, miss=1), STUDY, {"seed": [0, 1]}))
    assert "(cell 0), the verdict is “stuck apart”" in first
    assert "best-fitting cell, 0, is “stuck apart”" in second


def test_a_stray_chain_is_mentioned():
    tasks = chains()
    tasks[1].logs[0] += 20
    assert "one chain dominates" in list_warnings(make_run(tasks, STUDY))[0]


def test_tied_responses_and_unknown_errors_are_explained():
    run = make_run([Task(method="particles", logs=np.zeros((5, 3)))], replace(STUDY, effects=EFFECTS))
    first, second = list_warnings(run)
    assert "effect can't be judged" in first
    assert "no correlation to report" in second


def test_an_effect_on_a_quantity_that_is_not_traced_is_named():
    effect = next(iter(EFFECTS.values()))
    mistyped = replace(effect, than=replace(effect.than, item=None, quantity="n_featurs"))
    (warning,) = list_warnings(make_run(chains(), replace(STUDY, effects={"typo": mistyped})))
    assert "“typo” has no value" in warning

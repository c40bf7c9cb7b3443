"""Runs of every shape that the report must handle. The draws are made up, and the participants simulated."""

from dataclasses import replace
from itertools import product

import numpy as np

from tests.support.analysis.runs import Task, make_run, make_study, simulated_means, simulated_trials
from thali.core.study import Effect, Side

MARKUP = "<script>alert(1)</script> & $\\x$ \"é' 日本\x07"
MEANS = np.array([1.0, 2, 4, 3, 6])
EFFECTS = {"last": Effect(Side("only", "item4", "log_predictive"), Side("only", "item0", "log_predictive"))}


def chains(cell=0, condition="only", miss=0.5, count=4, draws=100, objects=4, features=2, items=5, **fields):
    rng = np.random.default_rng([cell, len(condition)])
    learned = rng.integers(2, size=(features, objects)), rng.integers(2, size=(features, 4, 6))
    logs = 0.2 * (MEANS + miss * np.array([2, -2, 0, 1, -1]))[:items, None] - 30
    return [
        Task(
            cell,
            chain,
            condition,
            traces={"n_features": np.full(draws, features), "log_joint": rng.normal(-50, 1, draws)},
            logs=logs + rng.normal(0, 0.05, (items, 20)),
            features=[learned] * 3,
            moves={"birth": (100, 7)},
            **fields,
        )
        for chain in range(count)
    ]


def sweep():
    """Cell 2 fits best, and cell 0 is the published one."""
    study = make_study(5, human=simulated_means(MEANS, 0.3), effects=EFFECTS, published={"fit": {"spearman_rho": 0.85}})
    alphas, thetas = zip(*product([0.5, 1.0], [0.1, 0.2, 0.4]), strict=True)
    tasks = [task for cell in range(6) for task in chains(cell, miss=0.3 * abs(cell - 2), shifts="both")]
    return make_run(tasks, study, {"model.alpha": alphas, "model.theta": thetas}, published_cell=0)


def samplers():
    """Cells 0 to 2 are filters, and cell 3 a chain, which they approach. Cell 4 has another model."""
    tasks = chains(3, miss=0) + chains(4, miss=3)
    for cell in range(3):
        for task in chains(cell, miss=2 - cell, method="particles", seconds=10.0 ** (cell - 3), ess=(9.0, 4.0, 8.0)):
            evidence = {"log_evidence": -60.0 + 3 * cell + task.chain}
            tasks.append(replace(task, estimates=evidence, curves={1: 0 * task.logs, 2: task.logs}))
    axes = {
        "sampler": ["particle"] * 3 + ["mcmc"] * 2,
        "sampler.particles": [1, 10, 100, None, None],
        "model.alpha": [1.0] * 4 + [2.0],
    }
    human = simulated_trials(np.random.default_rng(0).normal(MEANS, 0.1, (6, 5)))
    return make_run(tasks, make_study(5, human=human), axes)


def markup():
    items = [MARKUP, "_b", "c" * 200, "007", "e"]
    human = simulated_means(MEANS, 0.3, MARKUP).assign(item=items)
    effects = {MARKUP: Effect(Side(MARKUP, "e", "predicted"), Side(MARKUP, MARKUP, "predicted"), MARKUP)}
    words = dict.fromkeys(["title", "description", "citation"], MARKUP)
    study = make_study(items, (MARKUP,), human=human, effects=effects, notes=(MARKUP,), **words)
    tasks = chains(0, MARKUP) + chains(1, MARKUP, count=1, status="failed")
    return make_run(tasks, study, {"model.name": [MARKUP, "b"]}, settings={MARKUP: MARKUP}, command=MARKUP)


def large_grid():
    alphas, thetas = zip(*product(np.linspace(1, 2, 70), np.linspace(0.2, 0.3, 15)), strict=True)
    tasks = [task for cell in range(1050) for task in chains(cell, count=1, draws=2, items=0, features=1 + cell // 400)]
    return make_run(tasks, make_study(0), {"model.alpha": alphas, "model.theta": thetas})


def impossible_item():
    task = Task(method="exact", logs=[[-1.0], [-2.0], [-np.inf], [-1.5], [-0.5]])
    return make_run([task], make_study(5, human=simulated_means(MEANS), effects=EFFECTS))


SCENARIOS = {
    "sweep": sweep,
    "samplers": samplers,
    "markup": markup,
    "large_grid": large_grid,
    "impossible_item": impossible_item,
    "no_people": lambda: make_run(chains(count=1), make_study(5, effects=EFFECTS)),
    "one_object_no_features": lambda: make_run(chains(objects=1, features=0, items=0), make_study(0, objects=1)),
    "all_failed": lambda: make_run(
        chains(0, status="failed") + chains(1, status="missing"),
        make_study(5, human=simulated_means(MEANS), effects=EFFECTS),
        {"sampler.sweeps": [10, 20]},
        published_cell=1,
    ),
}

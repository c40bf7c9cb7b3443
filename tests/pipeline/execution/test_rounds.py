"""Which chains are extended, and what their draws are."""

import math

import numpy as np
import pandas as pd
import pytest

from tests.released.pins import CASES, words_of
from tests.support.pipeline.extending import counting, lazy, tables
from tests.support.pipeline.helpers import images, prepare, run_tasks, stored, write_study
from thali.pipeline.execution.continuation import at_start_of
from thali.pipeline.execution.runner import Paused, run_task
from thali.pipeline.planning.extension import last_round, total_sweeps
from thali.pipeline.planning.task import Lineage, Task, task_seed
from thali.pipeline.store.contents import scan
from thali.pipeline.store.states import FinalStates

__all__ = ["lazy"]


def one_long_chain(session, seed, *settings):
    """The posterior of a chain that never stopped, run with none of the pipeline."""
    spec = prepare(*session.experiment.request.arguments, *settings).plan.tasks[0].spec
    chain = spec.model().infer(spec.train, spec.inference)
    return chain.collect(chain.advance(chain.init(np.random.default_rng(seed)), chain.steps))


def test_the_budget_allows_whole_rounds_only():
    for first in (1, 7, 10):
        for budget in range(1, 200):
            lengths = [first]
            while sum(lengths) + 2 * lengths[-1] <= budget:
                lengths.append(2 * lengths[-1])
            number = last_round(first, budget)
            assert (number, total_sweeps(first, number)) == (len(lengths) - 1, sum(lengths))


@pytest.mark.parametrize("thin", [1, 3])
def test_an_extended_chain_is_the_end_of_one_long_chain(lazy, out, thin):
    with counting() as made, prepare(*lazy, "executor=local", "extend.most_sweeps=149", f"sampler.thin={thin}") as run:
        run.run()
    assert made == {"start": 2, "sweep": 2 * 70}
    chains, batch = tables(out)["chains"], run.read(lambda found: found.batch([0]))
    assert chains["sweeps"].tolist() == [70, 70] and chains["budget_spent"].all()
    assert chains["task_seed"].tolist() == [task_seed(task.key) for task in run.plan.tasks]
    draws = batch.draws.to_pandas().set_index(["key", "quantity"])["values"]
    for key, chain in zip(batch.members["key"].to_pylist(), chains.itertuples(), strict=True):
        long = one_long_chain(run, chain.task_seed, "sampler.sweeps=70", "sampler.burn_in=30")
        assert chain.best_log_joint == long.best_log_joint
        assert {name: list(draws[key, name]) for name in long.traces} == {n: list(v) for n, v in long.traces.items()}
    every_round = pd.read_parquet(out / "store" / "tasks")
    assert len(every_round) == 6
    for name in ("sampling_seconds", "predicting_seconds"):
        assert chains[name].sum() == pytest.approx(every_round[name].sum())


@pytest.mark.slow
@pytest.mark.parametrize("case", [case for case in CASES if case.endswith(("mcmc", "gibbs"))])
def test_so_is_that_of_every_built_in_model(case, out):
    weighing = ["sampler.evidence=3000", "chains=1"] if case.startswith("forms") else []  # or it grows with the sweeps
    short = ["executor=local", "sampler.sweeps=4", "sampler.burn_in=1", *weighing]
    with prepare(*words_of(case), *short, f"out={out}") as run:
        run.run()
    first = run.plan.tasks[0]
    if not first.spec.model().infer(first.spec.train, first.spec.inference).extensible:
        assert run.plan.members["sweeps"].null_count and not stored(out)["states"]
        return
    final = FinalStates(run.store, scan(run.store), [first.key]).load(first.key)
    task = Task("ab" * 16, first.spec, 0, Lineage(first.key, first.key, (8,)))
    long = one_long_chain(run, task_seed(first.key), "sampler.sweeps=12", "sampler.burn_in=4")
    for start in (Paused(8, state=at_start_of(1, final)), None):
        rows = run_task(task, task.spec.model(), start, math.inf)
        assert {name: list(values) for _, name, values, is_estimate in rows["draws"] if not is_estimate} == {
            name: list(values) for name, values in long.traces.items()
        }
        assert {name: tuple(counts) for _, name, *counts in rows["moves"]} == long.moves


@pytest.mark.slow
def test_chains_that_start_far_off_end_at_the_exact_posterior(lazy, out):
    run_tasks(*lazy, "chains=4", "predict.draws=400", "extend.most_sweeps=100000", "extend.ess=400")
    found, train, test = tables(out), images(0), images(99, 3)
    assert found["cells"][["verdict", "budget_spent"]].to_numpy().tolist() == [["converged", False]]
    assert found["cells"]["min_ess_bulk"][0] >= 400
    on = (1 + train.sum(axis=0)) / (2 + len(train))
    rate = found["posterior"].set_index("quantity").loc["mean_rate"]
    assert abs(rate["mean"] - on.mean()) < 4.5 * rate["mcse"] < 0.015
    assert rate["sd"] == pytest.approx(np.sqrt((on * (1 - on) / (3 + len(train))).sum()) / on.size, rel=0.16)
    exact = np.log(np.where(test, on, 1 - on)).sum(axis=(1, 2))
    assert (abs(found["predictions"]["log_predictive"] - exact) < 4.5 * found["predictions"]["mcse"]).all()


@pytest.mark.slow
def test_each_group_stops_at_the_first_round_that_passes(lazy, out, tmp_path):
    """By diagnostics that are worked out here, from long chains."""
    from arviz_stats.base import array_stats

    grid = ["model.mixing=1,0.3", "chains=2,3", "sampler.sweeps=100", "extend.r_hat=1.03"]
    with prepare(*lazy, *grid, "executor=local", "extend.most_sweeps=1500") as run:
        run.run()
    chains = tables(out)["chains"]
    for (mixing, _), own in chains.groupby(["model.mixing", "chains"]):
        for dropped, sweeps in [(20, 100), (100, 300), (300, 700), (700, 1500)]:
            settings = (f"model.mixing={mixing}", f"sampler.sweeps={sweeps}", f"sampler.burn_in={dropped}")
            spec = prepare(*lazy, *settings).plan.tasks[0].spec
            chain = spec.model().infer(spec.train, spec.inference)
            ends = [chain.advance(chain.init(np.random.default_rng(seed)), sweeps) for seed in own["task_seed"]]
            draws = np.array([list(chain.collect(end).traces.values()) for end in ends]).swapaxes(0, 1)
            if passes := (array_stats.rhat(draws) <= 1.03).all() and (array_stats.ess(draws) >= 100).all():
                break
        assert set(own["sweeps"]) == {sweeps} and set(own["budget_spent"]) == {not passes}
    assert chains["sweeps"].nunique() > 1


def test_an_effects_variants_are_extended_by_their_own_verdicts(lazy, out, tmp_path):
    side = {"condition": "a", "quantity": "mean_rate"}
    effects = {"slow": {"greater": side, "than": side | {"with": {"model.mixing": 0.001}}}}
    study = write_study(tmp_path / "effects", effects=effects)
    run_tasks(*lazy, study, "model.mixing=1", "chains=4", "sampler.sweeps=300", "extend.most_sweeps=900")
    found = tables(out)
    assert found["chains"].groupby(found["chains"]["variant"] != "")["sweeps"].max().tolist() == [300, 900]
    assert found["cells"][["sweeps", "budget_spent"]].to_numpy().tolist() == [[300, True]]


@pytest.mark.parametrize(
    ("settings", "verdict"),
    [
        (["model.oddity=own_generator"], "duplicated"),
        (["model.oddity=still"], "frozen"),
        (["model.oddity=same_start", "model.mixing=1", "sampler.sweeps=500"], "same start"),
        (["chains=1", "model.mixing=1", "sampler.sweeps=1000"], "one chain"),
    ],
)
def test_what_longer_chains_cannot_mend_is_left(lazy, out, settings, verdict):
    run_tasks(*lazy, "sampler.sweeps=100", *settings, "extend.most_sweeps=5000")
    found = tables(out)
    assert found["cells"]["verdict"][0] == verdict and not found["cells"]["budget_spent"][0]
    assert len(stored(out)["tasks"]) == len(found["chains"])

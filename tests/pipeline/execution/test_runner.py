import math

import numpy as np
import pytest

from tests.support.pipeline.helpers import prepare
from tests.support.toys import Coins
from thali.model import Prediction
from thali.pipeline.execution.runner import Paused, run_task
from thali.pipeline.store.checkpoints import Checkpoints
from thali.pipeline.store.schemas import to_tables


def without_times(rows):
    tables = to_tables(rows)
    tables["tasks"] = tables["tasks"].drop_columns(["sampling_seconds", "predicting_seconds"])
    return {name: table.to_pylist() for name, table in tables.items()}


def check_pausing_changes_nothing(run):
    task, checkpoints = run.plan.tasks[-1], Checkpoints(run.store)
    result, pauses = None, 0
    while isinstance(result := run_task(task, task.spec.model(), result, -math.inf), Paused):
        checkpoints.save(task.key, result.to_arrays())
        result = Paused.from_arrays(checkpoints.load(task.key))
        pauses += 1
    assert pauses == task.spec.model().infer(task.spec.train, task.spec.inference).steps - 1
    assert without_times(result) == without_times(run_task(task, task.spec.model(), None, math.inf))


@pytest.mark.parametrize("sampler", ["sampler=mcmc", "sampler=mcmc,particle predict.each_object=true"])
def test_a_task_checkpointed_after_every_step_gives_the_same_results(toy, sampler):
    check_pausing_changes_nothing(prepare(*toy, *sampler.split()))


@pytest.mark.slow
@pytest.mark.parametrize("sampler", ["sampler.sweeps=30 anneal=linear", "sampler=particle predict.each_object=true"])
def test_so_does_a_built_in_models(toy, out, sampler):
    check_pausing_changes_nothing(prepare(toy[0], "model=tibp", f"out={out}", *sampler.split()))


def test_a_learning_curve_has_a_prediction_after_each_object(toy):
    task = prepare(toy[0], toy[1], "sampler=particle", "sampler.particles=3000", "predict.each_object=true").plan.tasks[
        0
    ]
    rows = run_task(task, task.spec.model(), None, math.inf)["predictions"]
    assert [(item, seen) for _, item, seen, *_ in rows] == [(i, n) for n in (None, 1, 2, 3, 4, 5) for i in range(3)]
    for _, item, seen, values, _ in rows:
        train = task.spec.train.values[:seen]
        on = (1 + train.sum(axis=0)) / (2 + len(train))
        exact = np.where(task.spec.test.values[item], on, 1 - on).prod()
        assert abs(np.exp(values).mean() - exact) < 5 * np.exp(values).std() / len(values) ** 0.5


@pytest.mark.parametrize(("values", "said"), [(np.zeros(3), "of shape"), (np.full((2, 3), np.nan), "NaN")])
def test_a_malformed_prediction_is_an_error(toy, values, said):
    class Wrong(Coins):
        def predict(self, *_):
            return Prediction(values)

    with pytest.raises(ValueError, match=said):
        run_task(prepare(*toy).plan.tasks[0], Wrong(), None, math.inf)

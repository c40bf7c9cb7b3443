import numpy as np
import pytest

from tests.analysis.runs import Task, make_study, summary
from thali.analysis.inputs import Contrast, Term

RUNS = 1000


def judged(tasks, greater, than):
    study = make_study(items=2, conditions=("only", "other"), effects={"it": Contrast(greater, than)})
    return summary(tasks, study)


@pytest.mark.parametrize(("gap", "least", "most"), [(0, 0.005, 0.04), (3, 0.85, 1)])
def test_how_often_an_effect_between_conditions_holds(gap, least, most):
    rng = np.random.default_rng(0)
    tasks = [
        Task(run, chain, condition, method="particles", traces={"n_features": [rng.normal(mean)]})
        for run, chain in np.ndindex(RUNS, 4)
        for condition, mean in [("only", gap), ("other", 0)]
    ]
    effects = judged(tasks, Term("only", "n_features"), Term("other", "n_features"))["effects"]
    assert least <= effects.holds.mean() <= most
    assert ((effects.low < gap) & (gap < effects.high)).mean() == pytest.approx(0.955, abs=0.025)


def test_items_whose_errors_are_opposed_do_not_make_an_effect():
    rng = np.random.default_rng(1)
    tasks = [Task(r, c, method="particles", logs=rng.normal(0, 0.3, (2, 1))) for r, c in np.ndindex(RUNS, 6)]
    effects = judged(tasks, Term("only", "predicted", "item0"), Term("only", "predicted", "item1"))["effects"]
    assert 0.01 < effects.holds.mean() < 0.04


@pytest.mark.parametrize(
    ("method", "gap", "holds"),
    [("exact", 1e-3, True), ("exact", 1e-13, False), ("exact", -1, False), ("particles", 9, None)],
)
def test_one_task(method, gap, holds):
    tasks = [Task(method=method, logs=[[-20 + gap], [-20]])]
    effects = judged(tasks, Term("only", "log_predictive", "item0"), Term("only", "log_predictive", "item1"))["effects"]
    assert effects.holds.tolist() == [holds]


def test_a_side_with_overrides_has_its_own_tasks_and_response_rule():
    tasks = [
        Task(method="exact", logs=np.log([[0.3], [0.1]])),
        Task(method="exact", variant="model.alpha=0.1", logs=np.log([[0.1], [0.2]])),
    ]
    than = Term("only", "predicted", "item0", "model.alpha=0.1", {"gamma": 2.0})
    tables = judged(tasks, Term("only", "predicted", "item0"), than)
    np.testing.assert_allclose(tables["effects"][["greater", "than", "value"]], [[0.75, 0.2, 0.55]])
    np.testing.assert_allclose(tables["predictions"].predicted, [0.75, 0.25])
    assert tables["chains"].variant.tolist() == ["", "model.alpha=0.1"]

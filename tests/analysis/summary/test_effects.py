import numpy as np
import pytest

from tests.support.analysis.runs import Task, make_study, summary
from thali.core.study import Effect, Side

RUNS = 1000


def judged(tasks, greater, than):
    study = make_study(items=2, conditions=("only", "other"), effects={"it": Effect(greater, than)})
    return summary(tasks, study)


@pytest.mark.parametrize(("gap", "least", "most"), [(0, 0.005, 0.04), (3, 0.85, 1)])
def test_how_often_an_effect_between_conditions_holds(gap, least, most):
    rng = np.random.default_rng(0)
    tasks = [
        Task(run, chain, condition, method="particles", traces={"n_features": [rng.normal(mean)]})
        for run, chain in np.ndindex(RUNS, 4)
        for condition, mean in [("only", gap), ("other", 0)]
    ]
    effects = judged(tasks, Side("only", quantity="n_features"), Side("other", quantity="n_features"))["effects"]
    assert least <= effects.holds.mean() <= most
    assert ((effects.low < gap) & (gap < effects.high)).mean() == pytest.approx(0.955, abs=0.025)


def test_items_whose_errors_are_opposed_do_not_make_an_effect():
    rng = np.random.default_rng(1)
    tasks = [Task(r, c, method="particles", logs=rng.normal(0, 0.3, (2, 1))) for r, c in np.ndindex(RUNS, 6)]
    effects = judged(tasks, Side("only", "item0", "predicted"), Side("only", "item1", "predicted"))["effects"]
    assert 0.01 < effects.holds.mean() < 0.04


@pytest.mark.parametrize(
    ("method", "gap", "holds"),
    [("exact", 1e-3, True), ("exact", 1e-13, False), ("exact", -1, False), ("particles", 9, None)],
)
def test_one_task(method, gap, holds):
    tasks = [Task(method=method, logs=[[-20 + gap], [-20]])]
    effects = judged(tasks, Side("only", "item0", "log_predictive"), Side("only", "item1", "log_predictive"))["effects"]
    assert effects.holds.tolist() == [holds]


def test_a_side_with_overrides_has_its_own_tasks_and_response_rule():
    tasks = [
        Task(method="exact", logs=np.log([[0.3], [0.1]])),
        Task(method="exact", variant="model.alpha=0.1", logs=np.log([[0.1], [0.2]])),
    ]
    than = Side("only", "item0", "predicted", {"model.alpha": 0.1, "response.gamma": 2.0})
    tables = judged(tasks, Side("only", "item0", "predicted"), than)
    np.testing.assert_allclose(tables["effects"][["greater", "than", "value"]], [[0.75, 0.2, 0.55]])
    np.testing.assert_allclose(tables["predictions"].predicted, [0.75, 0.25])
    assert tables["chains"].variant.tolist() == ["", "model.alpha=0.1"]


def constant(value):
    return Side("", quantity="constant", constant=value)


def combined(operation, *parts):
    return Side("", quantity=operation, parts=parts)


def item(condition, number, quantity="log_predictive"):
    return Side(condition, f"item{number}", quantity)


def test_an_interaction_that_is_absent_seldom_holds_and_one_that_is_present_does():
    rng = np.random.default_rng(2)
    tasks = [
        Task(run, chain, condition, method="particles", logs=rng.normal([[0], [gap]], 0.1))
        for run, chain in np.ndindex(RUNS, 4)
        for condition, gap in [("only", -1 - (run % 2)), ("other", -1)]
    ]
    sides = (combined("difference", item(condition, 0), item(condition, 1)) for condition in ("only", "other"))
    effects = judged(tasks, *sides)["effects"]
    assert effects.holds[::2].mean() <= 0.025
    assert effects.holds[1::2].mean() > 0.99
    assert effects.value[1::2].mean() == pytest.approx(1, abs=0.02)


def test_a_constant_adds_no_error():
    rng = np.random.default_rng(3)
    tasks = [Task(r, c, method="particles", traces={"n_features": [rng.normal(2)]}) for r, c in np.ndindex(RUNS, 4)]
    effects = judged(tasks, Side("only", quantity="n_features"), constant(2))["effects"]
    assert effects.holds.mean() == pytest.approx(0.025, abs=0.015)


def test_averages_and_differences_nest():
    tasks = [Task(method="exact", logs=np.log([[0.5], [0.1]]))]
    average = combined("average", item("only", 0, "probability"), item("only", 1, "probability"))
    effects = judged(tasks, combined("difference", constant(1), average), average)["effects"]
    np.testing.assert_allclose(effects[["greater", "than", "low"]], [[0.7, 0.3, 0.4]])


@pytest.mark.parametrize(
    ("bounds", "holds", "weakest"), [((-5, -2, -3), True, 1), ((-5, None, 0), False, 2), ((-5, None, -3), None, 1)]
)
def test_an_effect_of_several_comparisons_is_its_weakest(bounds, holds, weakest):
    first, *rest = (
        Effect(item("only", 0), Side("only", quantity="absent") if b is None else constant(b)) for b in bounds
    )
    study = make_study(items=1, effects={"it": Effect(first.greater, first.than, also=tuple(rest))})
    tables = summary([Task(method="exact", logs=[[-1.0]])], study)
    assert (tables["effects"].holds.tolist(), tables["effects"].contrast.tolist()) == ([holds], [weakest])
    assert tables["contrasts"].contrast.tolist() == [0, 1, 2]

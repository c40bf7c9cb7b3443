"""When the chains behind an effect can support it, and when its size is too small to count."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.analysis.runs import Task, autoregressive, make_run, make_study, summary
from thali.analysis.sensitivity.regions import outcomes
from thali.analysis.summary.findings import list_warnings
from thali.core.study import Effect, Side

NOISE = np.random.default_rng(0).normal(size=(4, 400))
ONE_APART = np.array([[0], [0], [0], [1]])
LESION = {"model.alpha": 0.1}


def size(condition, overrides=None):
    return Side(condition, quantity="size", overrides=overrides or {})


def constant(value):
    return Side("", quantity="constant", constant=value)


def chains(condition, level, log_joint=NOISE, **more):
    """Whatever their `log_joint` does, they agree exactly on `size`."""
    return [
        Task(chain=chain, condition=condition, traces={"log_joint": trace, "size": np.full(len(trace), level)}, **more)
        for chain, trace in enumerate(log_joint)
    ]


def study_with(**effects):
    return make_study(0, conditions=("a", "b", "c"), effects=effects)


@pytest.mark.parametrize(
    ("log_joint", "random_start", "reason"),
    [
        (NOISE, True, None),
        (0 * NOISE, True, None),
        (NOISE, False, "same start"),
        (0 * NOISE, False, "frozen"),
        (NOISE[:1], True, "one chain"),
        (NOISE + 1.5 * ONE_APART, True, "not converged"),
        (NOISE + 10 * ONE_APART, True, "stuck apart"),
        (NOISE[[0, 0, 1, 2]], True, "duplicated"),
        (np.where(NOISE > 3, -np.inf, NOISE), True, "not finite"),
        (NOISE[:, :10], True, "too short"),
    ],
)
def test_either_sides_chains_can_withhold_an_effect_and_its_opposite(log_joint, random_start, reason):
    study = study_with(it=Effect(size("a"), size("b")), opposite=Effect(size("b"), size("a")))
    tables = summary(chains("a", 3) + chains("b", 1, log_joint, random_start=random_start), study)
    for table in (tables["effects"], tables["contrasts"]):
        assert table.holds.tolist() == ([None, None] if reason else [True, False])
        assert table.reason.fillna("").tolist() == [reason or ""] * 2
        assert table.reason_where.fillna("").tolist() == ["b" if reason else ""] * 2
        assert table[["value", "low", "high"]].to_numpy().tolist() == [[2, 2, 2], [-2, -2, -2]]
    assert outcomes(tables["effects"]).isna().all(axis=None) == bool(reason)


def test_only_the_chains_that_an_effect_rests_on_count():
    stuck = NOISE + 10 * ONE_APART
    tasks = chains("a", 3) + chains("b", 1) + chains("c", 1, stuck)
    tasks += chains("a", 1, 0 * NOISE, variant="model.alpha=0.1", random_start=False)
    study = study_with(
        clear=Effect(size("a"), size("b")),
        lesion=Effect(size("a"), size("a", LESION)),
        both=Effect(size("a", LESION), Side("", quantity="average", parts=(size("b"), size("c")))),
        partly=Effect(size("a"), size("b"), also=(Effect(size("a"), size("c")),)),
        refuted=Effect(size("a"), size("c"), also=(Effect(size("b"), size("a")),)),
    )
    run = make_run(tasks, study)
    effects = run.table("effects", None).set_index("effect")
    assert effects.holds.to_dict() == {"clear": True, "lesion": None, "both": None, "partly": None, "refuted": False}
    assert (effects.reason + " in " + effects.reason_where).dropna().to_dict() == {
        "lesion": "frozen in a with model.alpha=0.1",
        "both": "stuck apart in c",
        "partly": "stuck apart in c",
    }
    of_the_cell, of_effects = list_warnings(run)
    assert "“stuck apart”" in of_the_cell and "“stuck apart” and “frozen”" in of_effects
    assert "another `sampler` or `sampler.init`" in of_effects and "Much longer chains" not in of_effects


def test_few_effective_draws_leave_the_interval_honest_where_the_chains_agree():
    runs, draws = 1500, autoregressive(np.random.default_rng(1), (1500, 4, 100), 0.7)
    tasks = [Task(run, c, "a", traces={"size": draws[run, c]}) for run, c in np.ndindex(runs, 4)]
    tables = summary(tasks, study_with(absent=Effect(size("a"), constant(0))))
    short = tables["effects"][tables["cells"].verdict == "too short"]
    assert len(short) > 300 and short.holds.notna().all()
    assert short.holds.mean() < 0.025


@pytest.mark.parametrize(("count", "random_start", "reason"), [(4, False, "same start"), (1, True, "one chain")])
def test_few_effective_draws_do_not_hide_a_graver_objection(count, random_start, reason):
    slow = np.sin(np.arange(400) / 4 + np.arange(count)[:, None] * 1.3 + NOISE[:count, :1])[:, : 400 // count]
    tables = summary(chains("a", 3, slow, random_start=random_start), study_with(it=Effect(size("a"), constant(0))))
    assert (tables["cells"].verdict[0], tables["effects"].reason[0]) == ("too short", reason)


def test_filters_that_disagree_are_learners_and_support_an_effect():
    tasks = [Task(chain=c, condition="a", method="particles", random_start=False) for c in range(12)]
    tasks = [replace(task, traces={"size": [5 + task.chain % 3]}) for task in tasks]
    assert summary(tasks, study_with(it=Effect(size("a"), constant(4))))["effects"].holds.tolist() == [True]


def test_every_null_has_a_reason():
    tasks = [Task(condition="a", method="particles", traces={"size": [5]})]
    tasks += [Task(chain=c, condition="b", logs=NOISE[c : c + 1] - 9) for c in range(4)]
    effects = {
        "one filter": Effect(size("a"), constant(0)),
        "absent": Effect(size("b"), constant(0)),
        "untraced": Effect(constant(0), Side("b", "item0")),
    }
    found = summary(tasks, make_study(1, conditions=("a", "b"), effects=effects))["effects"]
    assert found.holds.isna().all() and found.reason.tolist() == ["unknown error", "no value", "too short"]


@pytest.mark.parametrize(("gap", "least", "holds"), [(3e-7, 0, True), (3e-7, 0.01, False), (0.3, 0.3, False)])
def test_an_exact_difference_must_exceed_the_least_size(gap, least, holds):
    tasks = [Task(condition="a", method="exact", traces={"size": [0.1 + gap]})]
    (row,) = summary(tasks, study_with(it=Effect(size("a"), constant(0.1), least_size=least)))["effects"].itertuples()
    assert (row.holds, row.least_size, row.value) == (holds, least, pytest.approx(gap))


def test_an_effect_of_just_the_least_size_holds_as_seldom_as_an_absent_one_would():
    rng = np.random.default_rng(2)
    tasks = [
        Task(run, chain, "a", method="particles", traces={"size": [rng.normal(2)]})
        for run, chain in np.ndindex(1000, 4)
    ]
    claims = Effect(size("a"), constant(-99), also=(Effect(size("a"), constant(0)),), least_size=2)
    assert summary(tasks, study_with(it=claims))["effects"].holds.mean() == pytest.approx(0.025, abs=0.015)

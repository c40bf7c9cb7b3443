"""The built-in studies' controls and least sizes."""

import pytest

import thali
from tests.support.pipeline.helpers import FILES, prepare
from thali.pipeline.planning.control import only_for_control
from thali.pipeline.study import builtin_studies, load_study

STUDIES = [name for name in builtin_studies() if name not in FILES]


@pytest.mark.parametrize("name", STUDIES)
def test_every_comparison_needs_a_size_and_the_control_takes_the_data(name, tmp_path):
    study = load_study(name)
    for effect in study.effects.values():
        claims = (effect, *effect.also)
        assert effect.least_size or all(claim.greater.constant or claim.than.constant for claim in claims)
    plan = prepare(f"experiment={name}", f"out={tmp_path}").plan
    assert study.control and all("has no model." in reason for reason in plan.untried.values())
    assert len(only_for_control(plan.members)) <= len(plan.tasks) / 5


def test_differences_of_a_millionth_are_no_taxonomy(tmp_path):
    effects = (
        thali.run(study="taxonomy", model="exemplar", executor="local", out=tmp_path)
        .table("effects")
        .dropna(subset="value")
    )
    assert len(effects) == 2 and effects.low.between(1e-9, 1e-6).all() and effects.holds.eq(False).all()

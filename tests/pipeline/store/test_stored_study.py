import json

import pytest

from thali.core.study import Effect, Side, Study
from thali.pipeline.store.stored_study import describe_study, restore_study


@pytest.mark.parametrize(
    "overrides",
    [
        {},
        {"model.theta": 0.5, "model.alpha": 1e-6, "response.gamma": 2.0},
        {"model.attention": [1, 2], "sampler": "particle"},
        {"model.kernel": " a=1  zeta=2 response.gamma=3 ", "model.noise": ""},
    ],
)
def test_a_restored_side_names_the_same_tasks_and_response_rule(overrides):
    side = Side("a", "item", overrides=overrides)
    study = Study("it", {}, effects={"e": Effect(side, Side("", quantity="average", parts=(side,)))})
    effect = restore_study(json.loads(json.dumps(describe_study(study))), None, None).effects["e"]
    for found in (effect.greater, *effect.than.parts):
        assert (found.variant, found.response_overrides) == (side.variant, side.response_overrides)

"""A stored task is reused wherever its key recurs, so one key must always mean the same draws."""

import json
from importlib import resources

import pytest

from tests.released.pins import CASES, PINS, figures, first_task

PINNED = json.loads(PINS.read_text(encoding="utf-8"))


@pytest.mark.parametrize("group", ["model", "sampler"])
def test_every_built_in_choice_is_pinned(group):
    built_in = {
        f"{group}={file.name.removesuffix('.yaml')}" for file in (resources.files("thali.conf") / group).iterdir()
    }
    assert built_in <= {word for words in CASES.values() for word in words} and set(CASES) == set(PINNED)


@pytest.mark.parametrize("case", CASES)
def test_the_key(case):
    assert first_task(case).key == PINNED[case]["key"]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_the_draws(case):
    # Another processor rounds otherwise, and ICA's iterations stop at a tolerance that carries that further.
    tolerance = 1e-3 if case.startswith("ica") else 1e-6
    pinned = {name: values for name, values in PINNED[case].items() if name != "key"}
    found = figures(first_task(case))
    assert found == {name: pytest.approx(values, rel=tolerance, abs=1e-8) for name, values in pinned.items()}

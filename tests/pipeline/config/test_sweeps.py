from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thali.pipeline.config.request import Request
from thali.pipeline.config.sweeps import Sweep, parse_value
from thali.pipeline.errors import InputError

repeatable = settings(derandomize=True, deadline=None, database=None)
hundredths = st.integers(-300, 300).map(lambda n: Decimal(n) / 100)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0.5,1,2", [0.5, 1, 2]),
        ("linear,geometric", ["linear", "geometric"]),
        ("[1,1],[2,3],null", [[1, 1], [2, 3], None]),
        ("'a b','c'", ["a b", "c"]),
        ("range(1,4)", [1, 2, 3]),
        ("range(0.1,0.4,0.1)", [0.1, 0.2, 0.3]),
        ("range(1,0,-0.25)", [1, 0.75, 0.5, 0.25]),
        ("linear(0.1, 0.4, 4)", [0.1, 0.2, 0.3, 0.4]),
        ("log(1e-3,10,5)", [0.001, 0.01, 0.1, 1, 10]),
    ],
)
def test_sweeps(text, values):
    assert list(parse_value("key", text)) == values


@repeatable
@given(hundredths, hundredths, hundredths.filter(bool))
def test_a_range_is_decimal_and_leaves_out_its_stop(start, stop, step):
    expected = [n / 100 for n in range(int(start * 100), int(stop * 100), int(step * 100))]
    assert list(parse_value("key", f"range({start},{stop},{step})")) == expected


@repeatable
@given(st.sampled_from(["linear", "log"]), st.floats(1e-9, 1), st.floats(2, 1e9), st.integers(2, 30))
def test_spaced_values_rise_between_exact_ends(scale, first, last, count):
    values = list(parse_value("key", f"{scale}({first!r},{last!r},{count})"))
    assert (values[0], values[-1], len(values)) == (first, last, count)
    assert values == sorted(set(values))


@repeatable
@given(
    st.one_of(st.text(), st.lists(st.sampled_from([*"(),[]{}'1.-e$:", "range(", "log(", "inf", "sort("])).map("".join))
)
def test_any_text_is_a_value_or_is_refused(text):
    try:
        value = parse_value("key", text)
    except InputError as error:
        assert str(error).startswith("key: ")
    else:
        assert isinstance(value, Sweep | str | int | float | list | dict | None)


@repeatable
@given(st.sampled_from(["out", "study", "human.path", "human.columns.item", "sampler.init"]), st.text())
def test_paths_and_columns_are_taken_as_typed(key, text):
    assert Request.from_arguments([f"{key}={text}.npz"]).overrides == {key: f"{text}.npz"}

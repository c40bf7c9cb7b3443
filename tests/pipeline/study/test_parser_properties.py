import csv
import io
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.study_files import CSV, ONE_CONDITION, load, load_train, read, write
from thali.pipeline.errors import InputError
from thali.pipeline.study.fields import parse_yaml
from thali.pipeline.study.tables.files import natural_order
from thali.pipeline.study.tables.values import NumberError, clean, parse_numbers

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
finite = st.floats(allow_nan=False, allow_infinity=False)
ids = st.text('abcé漢07 ,;|\t"\n', min_size=1, max_size=8).filter(lambda text: text == clean(text))
json_like = st.lists(st.sampled_from([*'[]{},:1 \n"', '"item"', '"data"', '"columns"', "null", "[]", "{}"])).map(
    "".join
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@st.composite
def damaged(draw, text):
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(text)))
        text = (
            text[:start]
            + draw(st.text(',;:\t\n "[]{}&*!-.01a\x00é', max_size=3))
            + text[start + draw(st.integers(0, 9)) :]
        )
    return text


@seeded
@given(
    rows=st.lists(st.tuples(ids, st.sampled_from(["sun", "moon"]), finite), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    order=st.permutations(range(3)),
    title=st.sampled_from(["", "Ratings; spring, 2024\n\n"]),
)
def test_any_dialect_gives_back_what_was_written(
    folder, rows, separator, decimal, ending, encoding, quoting, order, title
):
    text = io.StringIO()
    entries = [("participant", "item", "response")] + [(p, i, repr(r).replace(".", decimal)) for p, i, r in rows]
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows([row[index] for index in order] for row in entries)
    path = write(folder / "a.csv", (title + text.getvalue()).encode(encoding))
    frame, _ = read(path, conditions=["only"], decimal=decimal)
    assert list(frame[["participant", "item", "response"]].itertuples(index=False, name=None)) == rows


@seeded
@given(st.lists(st.integers(-(10**10), 10**10), min_size=1), st.sampled_from([",.", ".,", " ,", "'.", "\xa0,"]))
def test_grouped_numbers_keep_their_value(cents, marks):
    texts = {f"{n / 100:,.2f}".translate(str.maketrans(",.", marks)): n / 100 for n in cents}
    assert parse_numbers(texts) == texts


@pytest.mark.parametrize(
    ("texts", "value"),
    [(["1.234"], 1.234), (["1,234", "0,5"], 1.234), (["1.234", "0,5"], None), (["1,234", "0.5"], None)]
    + [([text], None) for text in ("1,234", "1_0", "2²", "1,2,3", "1e999", "50%")],
)
def test_a_number_is_never_guessed(texts, value):
    if value is None:
        with pytest.raises(NumberError):
            parse_numbers(texts)
    else:
        assert parse_numbers(texts)[texts[0]] == value


@seeded
@given(st.lists(st.integers(0, 10**6), unique=True))
def test_files_sort_by_their_numbers(numbers):
    paths = sorted((Path(f"s{number}.png") for number in numbers), key=natural_order)
    assert [int(path.stem[1:]) for path in paths] == sorted(numbers)


@seeded
@given(st.text("0179exbonNyf._", min_size=1, max_size=6))
def test_a_yaml_key_is_always_its_own_text(name):
    assert list(parse_yaml(f"{name}: 1", Path("a.yaml")).mapping()) == [name]


@seeded
@given(damaged(CSV) | json_like | st.binary(max_size=40), st.sampled_from(["a.csv", "a.json"]))
def test_a_damaged_table_is_read_or_refused(folder, content, name):
    path = write(folder / name, content)
    with suppress(InputError):
        assert read(path)[0].notna().all(axis=None)


@seeded
@given(damaged("name,a,b\nx,1,0\ny,0,1\n") | damaged("1,0,1\n0,0,1\n") | json_like)
def test_damaged_stimuli_are_read_or_refused(folder, content):
    write(folder / "a.csv", content)
    with suppress(InputError):
        train, _ = load_train(folder, "a.csv")
        assert train.values.max() <= 1 and len(train.names) == len(train)


@seeded
@given(damaged(ONE_CONDITION + "test: [train.npy]\neffects: {e: {greater: {item: 0}, than: {item: 1, with: {a: 1}}}}"))
def test_a_damaged_study_file_is_read_or_refused(folder, text):
    with suppress(InputError):
        assert load(folder, text).conditions

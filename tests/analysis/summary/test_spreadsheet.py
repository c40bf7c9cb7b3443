import csv
import io

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thali.analysis.summary.spreadsheet import as_text, write_csv


def written(table):
    file = io.BytesIO()
    write_csv(table.schema, table.to_batches(1), file)
    return file.getvalue().decode("utf-8-sig")


def rows(text, separator=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))


def test_numbers_stay_numbers_and_text_stays_text():
    columns = {"=key": ["=1+1", 'é, "b"'], "r": [-0.1234567890123456, None], "owners": [[1, 0], []], "ok": [True, None]}
    assert rows(written(pa.table(columns))) == [
        ["'=key", "r", "owners", "ok"],
        ["'=1+1", "-0.1234567890123456", "[1, 0]", "true"],
        ['é, "b"', "", "[]", ""],
    ]


def test_an_empty_table_has_its_header():
    assert rows(written(pa.table({"item": pa.array([], pa.string())}))) == [["item"]]


@pytest.mark.parametrize("text", ["007", "-1.5", "a=b", "one-bar", "a; b", "model.alpha=1e-06"])
def test_harmless_text_is_unchanged(text):
    assert as_text(text) == text


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text('=+-@ \t\r\n;,"a', min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_no_cell_starts_a_formula_under_any_separator(text, separator):
    table = pa.table({"cell": [1], "item": pa.array([text]).dictionary_encode()})
    cells = [cell for row in rows(written(table), separator) for cell in row]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)

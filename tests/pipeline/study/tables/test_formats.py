"""The same made-up trials, saved in every way that the reader knows."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rdata
from scipy.io import savemat

from tests.support.study_files import CSV, TRIALS, assert_trials, read, refusal, write

RECORDS = TRIALS.to_dict("records")
HEADER, *LINES = CSV.splitlines(keepends=True)
BODY = "".join(LINES)

TEXTS = {
    "clean.csv": CSV,
    "semicolons.csv": TRIALS.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas.csv": TRIALS.to_csv(index=False, decimal=","),
    "bars.txt": TRIALS.to_csv(index=False, sep="|"),
    "aligned.dat": TRIALS.to_string(index=False),
    "spaced.csv": CSV.replace(",", " , "),
    "declared.csv": "sep=:\n" + CSV.replace(",", ":"),
    "bom.CSV": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac.csv": CSV.replace("\n", "\r"),
    "unicode text.txt": CSV.replace(",", "\t").encode("utf-16"),
    "unmarked.csv": CSV.encode("utf-16-le"),
    "windows.csv": CSV.encode("cp1252"),
    "text.xls": CSV.replace(",", "\t"),
    "title.csv": "Ratings, spring term\nParticipant,all\n\n" + CSV + ",,,\n\n",
    "headers.csv": TRIALS.rename(columns=lambda name: f" {name.upper()} ").to_csv(index=False),
    "index.csv": TRIALS.assign(email="a@example.org", remark='said "hi",\nleft').to_csv(),
    "trailing.csv": HEADER + BODY.replace("\n", ",\n"),
    "joined.csv": HEADER + LINES[0] + HEADER + "".join(LINES[1:]),
    "decomposed.csv": CSV.replace("ë", "e\u0308").replace("-1", "−1"),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "records.json": json.dumps(RECORDS),
    "lines.jsonl": TRIALS.to_json(orient="records", lines=True),
    "jatos.txt": json.dumps(RECORDS[:2]) + "\n" + json.dumps(RECORDS[2:]),
    "wrapped.json": json.dumps({"version": 7, "trials": RECORDS}),
    "lists.json": json.dumps(TRIALS.to_dict("list")),
    "pandas.json": TRIALS.to_json(),
    "split.json": TRIALS.to_json(orient="split"),
}
COLUMNS = {name: np.array(values.tolist(), float if name == "response" else object) for name, values in TRIALS.items()}
STRUCTS = np.array(list(TRIALS.itertuples(index=False)), [(name, object) for name in TRIALS])
R_FRAME = TRIALS.astype({"participant": pd.StringDtype("python"), "condition": "category", "item": "category"})
WRITERS = {
    "book.xlsx": lambda path: TRIALS.to_excel(path, index=False, startrow=2, startcol=1),
    "table.parquet": lambda path: TRIALS.astype({"item": "category"}).to_parquet(path),
    "frame.rda": lambda path: rdata.write_rda(path, {"trials": R_FRAME, "n": 4}),
    "frame.rds": lambda path: rdata.write_rds(path, R_FRAME, compression="xz"),
    "vectors.mat": lambda path: savemat(path, COLUMNS),
    "struct.mat": lambda path: savemat(path, {"data": COLUMNS}),
    "structs.mat": lambda path: savemat(path, {"data": STRUCTS}),
    "cells.mat": lambda path: savemat(path, {"data": np.array([list(TRIALS), *TRIALS.to_numpy()], object)}),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_files_give_the_clean_result(tmp_path, name):
    assert_trials(read(write(tmp_path / name, TEXTS[name]))[0])


@pytest.mark.parametrize("name", WRITERS)
def test_binary_files_give_the_clean_result_or_say_that_they_are_cut_short(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    assert_trials(read(path)[0])
    write(path, path.read_bytes()[:150])
    assert refusal(read, path).startswith(f"{path}: cannot be read as")


def test_rows_left_out_are_counted(tmp_path):
    _, notes = read(write(tmp_path / "a.csv", "Title\n\n" + CSV + HEADER + "p,first,sun,NA\n,,,\n"))
    assert "4 responses by 2 participants" in notes
    assert "1 above the table, 2 blank, 1 repeating the header, 1 with no response" in notes


def test_another_encoding_is_reported_and_can_be_set(tmp_path):
    path = write(tmp_path / "a.csv", CSV.replace("Zoë", "Зоя").encode("cp1251"))
    assert "cp1252" in read(path)[1]
    assert read(path, encoding="cp1251")[0].participant.iloc[-1] == "Зоя"
    assert "not valid utf-8" in refusal(read, path, encoding="utf-8")
    assert "unknown encoding" in refusal(read, path, encoding="klingon")


@pytest.mark.parametrize("name", ["book.xls", "book.ods"])
def test_other_workbooks_give_the_clean_result(name):
    """Each has a sheet of notes, and TRIALS below a title. They were written with xlwt and odfpy."""
    frame, notes = read(Path(__file__).parent / "files" / name)
    assert_trials(frame)
    assert "read only the table 'main'" in notes


def test_a_sheet_is_found_or_must_be_named(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Notes": ["ratings"]}).to_excel(book, sheet_name="notes")
        TRIALS.to_excel(book, sheet_name="main")
    assert "read only the table 'main'" in read(path)[1]
    with pd.ExcelWriter(path, mode="a") as book:
        TRIALS[:1].to_excel(book, sheet_name="pilot")
    assert "Choose one with `human.table`" in refusal(read, path)
    assert "Did you mean 'main'?" in refusal(read, path, table="mian")
    assert_trials(read(path, table="main")[0])


def test_a_file_without_a_header_takes_its_names_from_the_config(tmp_path):
    path = write(tmp_path / "a.csv", BODY)
    assert "human.header" in refusal(read, path)
    numbered = write(tmp_path / "b.csv", "1,0,2\n1,1,3\n")
    assert "human.header" in refusal(read, numbered, conditions=["only"], items="0123")
    assert_trials(read(path, header=list(TRIALS))[0])
    assert "a header of its own" in refusal(read, write(path, CSV), header=list(TRIALS))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "the file is empty"),
        ("a.csv", "\n,,\n", "holds no table"),
        ("a.csv", HEADER, "no responses"),
        ("a.csv", b"\x89PNG\x01\x02", "not a text table"),
        ("a.csv", HEADER + "".join(f"{i},{line}" for i, line in enumerate(LINES)), "row 2: 5 entries, where 4"),
        ("a.csv", HEADER.strip() + ",\n" + "".join(f"1,{line}" for line in LINES), "row 2: 5 entries, where 4"),
        ("a.csv", CSV.replace("4.25", "4,25"), "row 4: 5 entries, where 4"),
        ("a.csv", CSV.replace("\n", ",\n").replace("4.25", "4,25"), "row 4: 6 entries, where 4"),
        ("a.csv", CSV + "p,first", "row 6: 2 entries, where 4"),
        ("a.csv", CSV.replace("007,first,moon", '"007,first,moon'), "row 3: a quote opens here"),
        ("a.csv", TRIALS.assign(Item="sun").rename(columns={"Item": "item"}).to_csv(), "2 columns are called 'item'"),
        ("a.csv.gz", gzip.compress(CSV.encode())[:30], "cannot be read"),
        ("a.json", '[\n{"item": 1,}]', "line 2, column"),
        ("a.json", "[1, 2]", "row 1: expected an object"),
        ("a.mat", b"MATLAB 7.3 MAT-file", "cannot be read as a MATLAB file"),
    ],
)
def test_unclear_files_are_refused(tmp_path, name, content, message):
    error = refusal(read, write(tmp_path / name, content))
    assert error.startswith(str(tmp_path / name))
    assert message in error


def test_size_limits_hold_for_packed_files_too(tmp_path, monkeypatch):
    path = write(tmp_path / "a.csv.gz", gzip.compress((CSV + BODY * 100).encode()))
    monkeypatch.setattr("thali.pipeline.study.tables.sheet.MAX_ROWS", 100)
    assert "405 rows, and the limit is 100" in refusal(read, path)
    monkeypatch.setattr("thali.pipeline.study.tables.files.MAX_BYTES", 1000)
    assert "more than the limit" in refusal(read, path)

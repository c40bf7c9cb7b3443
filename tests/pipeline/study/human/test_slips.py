"""Slips are named, and honest data are left in peace. All responses are simulated."""

import numpy as np
import pandas as pd
import pytest

from tests.support.study_files import CSV, TRIALS, assert_trials, load, read, refusal, write
from thali.pipeline.study.slips import far_off

OWN = "kind: table\ntable: {columns: {a: binary, b: binary, kind: [A, B]}, target: kind}\n"


def learners(people=6, trials=60, accuracy=0.8, seed=0):
    """All in one order of trials, so that only their lapses tell them apart."""
    rng = np.random.default_rng(seed)
    cues = rng.integers(0, 2, (trials, 2))
    frame = pd.concat(
        pd.DataFrame(
            {"participant": f"p{n}", "a": cues[:, 0], "b": cues[:, 1], "kind": np.array(["A", "B"])[cues[:, 0]]}
        )
        for n in range(people)
    ).reset_index(drop=True)
    right = rng.random(len(frame)) < accuracy
    return frame.assign(response=frame.kind.where(right, frame.kind.map({"A": "B", "B": "A"})))


def warnings(tmp_path, frame, trials="choices", **human):
    write(tmp_path / "h.csv", frame.to_csv(index=False))
    return " ".join(load(tmp_path, f"{OWN}human: {{path: h.csv, trials: {trials}}}", human).warnings)


@pytest.mark.parametrize(
    ("scale", "codes"),
    [
        (range(1, 8), [-999]),
        (range(1, 8), [-99, 99]),
        (range(1, 8), [77]),
        (range(1, 8), [-9]),
        (range(1, 8), [-1]),
        (range(1, 6), [55]),
        (range(2), [9]),
        (range(101), [-1]),
        (range(101), [-99]),
        (range(101), [999]),
        (np.linspace(0, 1, 50), [-999, -998]),
        (range(1, 8), []),
        (range(1, 8), [-999, -888, -777, -666]),
        (range(101), [-99, -77]),
        ([0, 1] * 10, [-1]),
    ],
)
def test_codes_lie_far_off(scale, codes):
    assert far_off(np.array([*scale, *scale, *scale, *codes], float)) == codes


@pytest.mark.parametrize("seed", range(5))
def test_honest_scales_do_not(seed):
    rng = np.random.default_rng(seed)
    for values in (
        rng.normal(size=300),
        rng.exponential(size=300),
        rng.integers(-3, 4, 40),
        rng.integers(0, 101, 30),
        rng.choice([0, 5, 95, 100], 50),
        rng.choice([0, 1, 99, 100], 50),
        rng.choice([-1, 0, 1], 20),
    ):
        assert far_off(values.astype(float)) == []


def test_a_row_of_units_among_stimuli_is_named(tmp_path):
    write(tmp_path / "s.csv", "name,size,big\n,-,-\nant,1.5,0\nbee,2,1\n")
    assert "s.csv, row 2 has no value at all" in load(tmp_path, "{kind: table, data: s.csv}").warnings[0]


def test_a_code_among_stimuli_is_named(tmp_path):
    write(tmp_path / "s.csv", "size,mass\n1,1\n2,2\n3,3\n-999,5000\n")
    assert load(tmp_path, "{kind: table, data: s.csv}").warnings[0].startswith("The column 'size' has -999")
    assert load(tmp_path, "{kind: table, data: {path: s.csv, missing: {size: -999}}}").warnings == ()


@pytest.mark.parametrize("accuracy", [0.5, 0.8, 0.98, 1])
@pytest.mark.parametrize("seed", range(3))
def test_honest_learners_get_no_warning(tmp_path, accuracy, seed):
    assert warnings(tmp_path, learners(30, accuracy=accuracy, seed=seed)) == ""


def test_a_copy_under_another_id_is_named(tmp_path):
    frame = learners()
    assert "'p1', 'p9' gave the same 60" in warnings(
        tmp_path, pd.concat([frame, frame[60:120].assign(participant="p9")])
    )


@pytest.mark.parametrize(
    "repeat", [lambda frame: pd.concat([frame] * 2), lambda frame: frame.loc[frame.index.repeat(2)]]
)
def test_rows_that_come_twice_are_named(tmp_path, repeat):
    frame = learners()
    assert "comes more than once" in warnings(tmp_path, repeat(frame.assign(rt=frame.index)))


@pytest.mark.parametrize(
    ("name", "ids", "rows"), [("autosave.csv", True, 25), ("p1 - Copy.csv", False, 60), ("x.csv", False, 60)]
)
def test_a_copied_file_is_named(tmp_path, name, ids, rows):
    for who, own in learners(3).groupby("participant"):
        own = own if ids else own.drop(columns="participant")
        write(tmp_path / "data" / f"{who}.csv", own.to_csv(index=False))
        if who == "p1":
            write(tmp_path / "data" / name, own[:rows].to_csv(index=False))
    [warning] = [
        text for text in load(tmp_path, OWN + "human: {path: data, trials: choices}").warnings if "twice" in text
    ]
    assert repr(name) in warning and "'p1.csv'" in warning


def test_swapped_keys_and_reversed_ratings_are_named(tmp_path):
    frame = learners()
    assert "wrong way round" in warnings(tmp_path, frame, recode={"response": {"A": "B", "B": "A"}})
    assert "run backwards" in warnings(tmp_path, frame, "ratings", recode={"response": {"A": 9, "B": 1}})
    assert warnings(tmp_path, frame, "ratings", recode={"response": {"A": 1, "B": 9}}) == ""


def test_unused_columns_are_slips_only_where_they_would_matter(tmp_path):
    frame = learners()
    count = frame.index % 60
    assert "'Day' is not used" in warnings(tmp_path, frame.assign(Day=count // 30))
    assert "'condition' is not used" in warnings(tmp_path, frame.assign(condition=count // 30))
    assert "'trial' is not used" in warnings(tmp_path, frame.assign(trial=60 - count))
    assert warnings(tmp_path, frame.assign(trial=count % 20, block=count // 20, condition=frame.a, session=1)) == ""
    assert "human.columns.item names 'a'" in warnings(tmp_path, frame, columns={"item": "a"})


def test_a_mapped_condition_between_people_is_their_group(tmp_path):
    write(tmp_path / "h.csv", learners(2).assign(arm=lambda frame: frame.index // 60).to_csv(index=False))
    study = load(tmp_path, OWN + "human: {path: h.csv, trials: choices, columns: {condition: arm}}")
    assert study.human.group.unique().tolist() == ["0", "1"]


def test_ids_that_the_files_contradict_are_named(tmp_path):
    for name in ("monday", "tuesday"):
        write(tmp_path / f"{name}.csv", CSV.replace("participant", "subject").replace("1.5", str(len(name))))
    assert "'subject' is not used, so its 2 ids were counted as 2 other participants" in read(tmp_path)[1]


@pytest.mark.parametrize("status", [("IP Address", "Survey Test", "Survey Preview Spam", "Offline"), (0, 2, 9, 16)])
@pytest.mark.parametrize("labels", ["", "Response Type,Response ID,Sun?,Moon?\n"])
def test_qualtrics_previews_are_not_people_unless_the_study_says_so(tmp_path, status, labels):
    rows = "".join(f"{own},R_{n},1,{n}\n" for n, own in enumerate(status))
    path = write(tmp_path / "a.csv", f"Status,ResponseId,sun,moon\n{labels}{rows}")
    options = {"conditions": ["a"], "columns": {"participant": "ResponseId"}}
    assert set(read(path, **options)[0].participant) == {"R_0", "R_3"}
    assert set(read(path, keep={"Status": status[1]}, **options)[0].participant) == {"R_1"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.csv", ""),
        ("x.csv", "participant,\np,\n"),
        ("x.csv", CSV[:-12]),
        ("x.csv", CSV + '"p","fir'),
        ("x.json", '[{"partic'),
        ("x.json", "[]"),
    ],
)
def test_an_aborted_session_is_left_out_and_named(tmp_path, name, content):
    write(tmp_path / name, content)
    assert name in refusal(read, tmp_path) or content == "[]"
    write(tmp_path / "a.csv", CSV)
    frame, notes = read(tmp_path)
    assert_trials(frame)
    assert repr(name) in notes


@pytest.mark.parametrize("content", [CSV.replace("response", "rating"), CSV.replace("first,sun,1.5", "first")])
def test_a_whole_session_that_is_wrong_is_not_excused(tmp_path, content):
    write(tmp_path / "a.csv", TRIALS.to_csv(index=False))
    assert refusal(read, write(tmp_path / "b.csv", content).parent).startswith(str(tmp_path / "b.csv"))


def test_a_copied_export_is_named_however_few_the_items_and_a_second_day_is_not(tmp_path):
    rng = np.random.default_rng(0)
    for day in ("a", "b"):
        rows = "".join(f"p{n},{rng.integers(2)},{rng.integers(2)}\n" for n in range(40))
        write(tmp_path / f"{day}.csv", f"participant,sun,moon\n{rows}")
    assert "twice" not in read(tmp_path, conditions=["a"])[1]
    write(tmp_path / "b (1).csv", (tmp_path / "b.csv").read_bytes())
    assert "'b.csv' and 'b (1).csv' have the same 80 responses" in read(tmp_path, conditions=["a"])[1]


def test_one_persons_trials_pasted_twice_are_named(tmp_path):
    frame = learners()
    assert "every row of 'p0' comes" in warnings(tmp_path, pd.concat([frame, frame[:60]]))


def test_a_run_that_spans_files_is_named(tmp_path):
    for name, seed in (("aborted", 1), ("again", 2)):
        write(tmp_path / "data" / f"{name}.csv", learners(1, seed=seed).to_csv(index=False))
    text = OWN + "human: {path: data, trials: choices}"
    assert "'p0' are in several files" in load(tmp_path, text).warnings[0]
    assert load(tmp_path, text, {"columns": {"session": "file.name"}}).warnings == ()


def test_previews_are_known_by_their_channel_and_stay_out_beside_a_drop(tmp_path):
    rows = "Vorschau,R_0,preview,1,1\nSpam,R_1,anonymous,1,2\nIP,R_2,anonymous,1,3\n"
    path = write(tmp_path / "a.csv", f"Status,ResponseId,DistributionChannel,sun,moon\n{rows}")
    assert read(path, conditions=["a"], drop={"Status": "Spam"})[0].response.tolist() == [1, 3]


@pytest.mark.parametrize("y", [[1, 4, 9], [-1, 1, 3, 5, 7, 9, 11]])
def test_a_functions_own_values_are_no_codes(tmp_path, y):
    write(tmp_path / "s.csv", pd.DataFrame({"y": y}).to_csv(index_label="x"))
    assert load(tmp_path, "{kind: function, data: s.csv}").warnings == ()

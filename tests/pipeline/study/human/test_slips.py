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
    [warning] = load(tmp_path, OWN + "human: {path: data, trials: choices}").warnings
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

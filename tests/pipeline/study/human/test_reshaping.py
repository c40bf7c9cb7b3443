"""Wide files, joined tables, ids in paths, and trials in order. Each must give what one long table gives."""

import json

import pandas as pd
import pytest

from tests.support.study_files import CSV, TRIALS, assert_trials, load, read, refusal, write
from thali.pipeline.study import HumanSource, load_study

TABLE = {"columns": {"big": "binary", "kind": ["A", "B"]}, "target": "kind"}
LONG = pd.DataFrame(
    [
        (who, n, (n * step) % 3 // 2, "AB"[n * step % 2], "AB"[n // (step + 1) % 2])
        for step, who in ((1, "ann"), (5, "bo"))
        for n in range(1, 13)
    ],
    columns=["participant", "trial", "big", "kind", "response"],
)


def study(folder, files, **human):
    for name, frame in files.items():
        write(folder / name, frame.to_csv(index=False))
    return load(
        folder, json.dumps({"kind": "table", "table": TABLE, "human": {"path": "h.csv", "trials": "choices", **human}})
    )


def assert_is_long(folder, found, frame=LONG):
    expected = study(folder / "clean", {"h.csv": frame})
    pd.testing.assert_frame_equal(
        found.human[expected.human.columns].sort_values(["participant", "trial"], ignore_index=True),
        expected.human,
        check_like=True,
    )
    assert {n: c.train.values.tolist() for n, c in found.conditions.items()} == {
        n: c.train.values.tolist() for n, c in expected.conditions.items()
    }
    assert found.warnings == ()


def wide(frame):
    table = frame.pivot(index="participant", columns="trial")
    table.columns = [f"{name}.{trial}" for name, trial in table.columns]
    return table[sorted(table.columns)].reset_index()  # so trial 10 stands before trial 2


STACK = {name: f"{name}.{{trial}}" for name in ("big", "kind", "response")}


def test_a_wide_file_of_trials_where_one_person_stopped_early(tmp_path):
    assert_is_long(
        tmp_path, study(tmp_path, {"h.csv": wide(LONG[:-3].astype({"big": object}))}, stack=STACK), LONG[:-3]
    )
    assert "no column 'kind.7'" in refusal(study, tmp_path, {"h.csv": wide(LONG).drop(columns="kind.7")}, stack=STACK)
    assert "no column is like 'key{trial}'" in refusal(study, tmp_path, {}, stack={"response": "key{trial}"})
    assert "same names in braces" in refusal(study, tmp_path, {}, stack={"response": "key"})


def test_a_wide_file_of_responses_to_the_studys_own_trials(tmp_path):
    write(tmp_path / "h.csv", "Quit,Q2,Q1\nno,A,B\nyes,,A\n")
    human = {
        "path": "h.csv",
        "trials": "choices",
        "stack": {"response": "Q{trial}"},
        "columns": {"participant": "file.row"},
    }
    spec = {
        "kind": "table",
        "table": TABLE,
        "conditions": {"c": {"train": {"rows": [[0, "A"], [1, "B"]]}}},
        "human": human,
    }
    rows = load(tmp_path, json.dumps(spec)).human[["participant", "trial", "response"]].to_numpy().tolist()
    assert rows == [["1", 0, 1], ["1", 1, 0], ["2", 0, 0]]


def test_titles_may_hold_items_and_conditions(tmp_path):
    path = write(
        tmp_path / "a.csv",
        "participant,r_first_sun,r_first_moon,r_second_sun,r_second_moon\n007,1.5,2,,\nZoë,,,4.25,-1\n",
    )
    frame, _ = read(path, stack={"response": "r_{condition}_{item}"})
    assert sorted(frame.to_numpy().tolist()) == sorted(TRIALS.to_numpy().tolist())


def test_stimuli_and_people_are_joined_by_their_keys(tmp_path):
    rows = pd.concat([LONG, LONG[:5].assign(participant="cy"), LONG[:2].assign(participant="pilot")])
    rows["picture"] = "img/" + rows.big.astype(str) + rows.kind + ".png"
    files = {
        "h.csv": rows[["participant", "picture", "response"]],
        "stimuli.csv": pd.DataFrame([(f"{b}{k}", k, b) for b in (0, 1) for k in "AB"], columns=["name", "kind", "big"]),
        "people.csv": pd.DataFrame({"participant": ["bo", "Ann", "cy"], "passed": [1, 1, 0], "email": "a@example.org"}),
    }
    join = [{"path": "stimuli.csv", "by": {"picture": "name"}}, {"path": "people.csv", "by": "participant"}]
    found = study(tmp_path, files, join=join, keep={"passed": 1}, drop={"participant": "pilot"})
    assert_is_long(tmp_path, found)
    assert "example.org" not in repr([found.notes, found.human.to_dict()])
    assert "row 31: people.csv has no row for 'pilot'" in refusal(study, tmp_path, {}, join=join, keep={"passed": 1})
    twice = {"people.csv": pd.DataFrame({"participant": ["bo", "bo"], "passed": [1, 0]})}
    assert "people.csv, row 3: a second row for 'bo'" in refusal(study, tmp_path, twice, join=join)


def test_a_join_on_the_command_line_starts_at_the_current_folder(tmp_path, monkeypatch):
    study(tmp_path / "study", {"h.csv": LONG})
    write(tmp_path / "people.csv", "participant,arm\nann,young\nbo,old\n")
    monkeypatch.chdir(tmp_path)
    human = HumanSource.parse({"join": {"path": "people.csv", "by": "participant"}, "columns": {"group": "arm"}})
    assert load_study("study/study.yaml", human).human.group.unique().tolist() == ["young", "old"]


def test_ids_and_order_come_from_paths(tmp_path):
    halves = LONG.groupby(["participant", LONG.trial > 6])
    files = {f"raw/{who}/{'a10' if late else 'b9'}_x.csv": own.iloc[:, 2:] for (who, late), own in halves}
    files = {name: own.assign(n=range(6)) for name, own in files.items()}
    derive = {"run": {"of": "file.name", "extract": r"\d+"}, "participant": {"of": "file.path", "extract": "^[^/]+"}}
    assert_is_long(tmp_path, study(tmp_path, files, path="raw/**/*.csv", derive=derive, order=["run", "n"]))
    assert "has a n 0 already, in ann/a10_x.csv" in refusal(
        study, tmp_path, {}, path="raw\\*\\*.csv", derive=derive, order=["n"]
    )


def test_trials_are_ordered_by_several_columns_but_not_by_words(tmp_path):
    rows = LONG.assign(day=[f"2020-01-{9 + (n - 1) // 4}" for n in LONG.trial], trial=(LONG.trial - 1) % 4 * 4.5)
    shuffled = rows.sample(frac=1, random_state=0).sort_values("participant", kind="stable")
    assert_is_long(tmp_path, study(tmp_path, {"h.csv": shuffled}, order=["day", "trial"]))
    assert "in 'kind' (human.order) has no order" in refusal(study, tmp_path, {}, order=["kind", "trial"])


def test_each_sheet_may_be_a_participant(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["spring term"], "By": ["us"]}).to_excel(book, sheet_name="notes")
        for who, own in TRIALS.groupby("participant"):
            own.drop(columns="participant").to_excel(book, sheet_name=who, index=False)
    assert_trials(read(path, table="*")[0])
    assert_trials(read(path, table="*", columns={"participant": "file.table"})[0])


def test_joined_files_may_have_other_columns(tmp_path):
    text = TRIALS[:2].assign(rt=1).to_csv(index=False) + TRIALS[2:].iloc[:, ::-1].assign(a=3, b=4).to_csv(index=False)
    assert_trials(read(write(tmp_path / "a.csv", text))[0])
    assert_trials(read(write(tmp_path / "a.csv", CSV + "END OF FILE,,,\n"))[0])


@pytest.mark.parametrize("is_session", [True, False])
def test_records_under_a_key_are_trials_only_if_they_hold_the_columns(tmp_path, is_session):
    objects = [row | {"mouse": [{"x": 1, "n": 2}]} for row in TRIALS.to_dict("records")]
    if is_session:
        objects = [
            {"participant": who, "data": own.iloc[:, 1:].to_dict("records")}
            for who, own in TRIALS.groupby("participant")
        ]
    assert_trials(read(write(tmp_path / "a.txt", "\n".join(map(json.dumps, objects))))[0])


def test_stacked_rows_go_by_block_and_then_by_trial_and_need_no_ids(tmp_path):
    titles = {f"{name}.{n}": f"{name}_t{(n - 1) % 4}_b{(n - 1) // 4}" for name in STACK for n in range(1, 13)}
    files = {"h.csv": wide(LONG).rename(columns=titles).drop(columns="participant")}
    found = study(tmp_path, files, stack={name: f"{name}_t{{trial}}_b{{block}}" for name in STACK})
    assert_is_long(tmp_path, found, LONG.replace({"participant": {"ann": "1", "bo": "2"}}))


def test_an_id_from_a_files_name_can_be_filtered_and_joined(tmp_path):
    rows = LONG.drop(columns="participant")
    files = {f"data/sub-0{n}_events.csv": rows[12 * (n % 2) :][:12] for n in (1, 2, 3)}
    files["data/participants.csv"] = pd.DataFrame({"id": [2, 1], "arm": ["old", "young"]})
    join = {"path": "data/participants.csv", "by": {"participant": "id"}}
    found = study(
        tmp_path, files, path="data", join=join, drop={"participant": "sub-03_events"}, columns={"group": "arm"}
    )
    assert found.human.group.unique().tolist() == ["young", "old"]

"""The studies of real people: on made-up files of their layouts, and on the real ones where THALI_TEST_DATA is set."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support.study_files import refusal, write
from thali.pipeline.study import HumanSource, load_study

DATA = Path(os.environ.get("THALI_TEST_DATA", "")).resolve()
needs_data = pytest.mark.skipif("THALI_TEST_DATA" not in os.environ, reason="THALI_TEST_DATA is not set")


def load(name, path):
    return load_study(name, HumanSource(str(path)))


@pytest.mark.parametrize("name", ["six_types", "alien_figures", "scenes_people", "extinction", "functions"])
def test_each_asks_for_its_file(name):
    assert "Give human.path=FILE" in refusal(load_study, name)


def test_six_types_splits_subj_and_logstim(tmp_path):
    content = "subj,type,block,logstim,resp,cat\n991,2,1,7,0,1\n991,2,1,2,0,0\n991,2,2,7,,\n994,6,1,1,1,1\n"
    study = load("six_types", write(tmp_path / "a.csv", content))
    assert study.conditions["sequence_1"].train.values.tolist() == [[1, 1, 0, 1], [0, 0, 1, 0], [1, 1, 0, 1]]
    assert set(study.human["participant"]) == {"99"}
    assert study.human["counted"].tolist() == [True, True, False, True]
    assert study.human["group"].tolist() == ["type 2"] * 3 + ["type 6"]


def test_alien_figures_codes_parts_attachments_and_rotation(tmp_path):
    content = "PID,zoo_id,zoo_type,test_type,response\n7,3,\"['D+0', 'D+0', 'CB4+180']\",DC2B1+270,1\n"
    condition = load("alien_figures", write(tmp_path / "a.csv", content)).conditions["3"]
    assert condition.train.names == ("D+0", "D+0", "CB4+180")
    rows = np.vstack([condition.train.values[1:], condition.test.values])
    assert [" ".join(condition.train.columns[i].name for i in np.flatnonzero(row)) for row in rows] == [
        "part1:D rotation:0",
        "part1:C part2:B attachment2:4 rotation:180",
        "part1:D part2:C attachment2:2 part3:B attachment3:1 rotation:270",
    ]


def test_extinction_groups_trials_by_cue_and_block(tmp_path):
    study = load("extinction", write(tmp_path / "a.csv", "subID,trial,CS,CR,US\n1,5,1,99,1\n1,6,2,11,0\n"))
    assert study.human[["group", "block", "response"]].to_numpy().tolist() == [["CS+", 1, 99], ["CS-", 2, 11]]


def test_functions_finds_the_scatterplots_beside_the_curves(tmp_path):
    write(tmp_path / "function_estimation_stimuli.dat", "".join(f"{s},7,{x},1,2,1,1\n" for s in (1, 2) for x in (0, 1)))
    study = load("functions", write(tmp_path / "curves.dat", "2,7,0.05,1\n2,7,0.25,3\n"))
    assert study.conditions["7"].train.values.tolist() == [[0, 1], [1, 1]]
    assert study.human["item"].tolist() == ["0.1", "0.2"]
    np.testing.assert_allclose(study.human["response"], [1.5, 2.5])


@needs_data
def test_scenes_options_are_the_files_own_pairs():
    study = load("scenes_people", DATA / "scenes" / "test_trials.csv")
    items = pd.read_csv(DATA / "scenes" / "test_items.csv", dtype={"option": str})
    names = (items["option"] + "_" + items["pair"].astype(str)).groupby(items["item"]).unique()
    trials = pd.read_csv(DATA / "scenes" / "test_trials.csv").dropna()
    assert study.human["options"].tolist() == [list(names[item]) for item in trials["item"]]
    assert study.human["response"].tolist() == (1 - trials["chose_true"]).tolist()
    scenes = pd.read_csv(DATA / "scenes" / "scenes.csv").pivot(index="scene", columns=["row", "col"], values="shape")
    images = study.conditions["scenes"].train.values
    assert (len(images), len(np.unique(images, axis=0))) == (len(scenes), len(scenes.drop_duplicates()))


@needs_data
@pytest.mark.slow
def test_six_types_gives_the_published_curves_from_either_file():
    first, second = (load("six_types", DATA / "six_types" / f"nosof94tld.{end}") for end in ("rda", "csv.gz"))
    pd.testing.assert_frame_equal(first.human, second.human)
    human = first.human
    assert (human["participant"].nunique(), human["counted"].sum()) == (120, 28_040)
    truth = [first.conditions[name].train.values[trial, 3] for name, trial in human[["condition", "trial"]].to_numpy()]
    errors = (human["response"] != truth).groupby([human["group"], human["block"]]).mean()
    published = pd.read_csv(DATA / "six_types" / "nosof94_curves.csv")
    ours = [errors[f"type {kind}", block] for kind, block in published[["type", "block"]].to_numpy()]
    np.testing.assert_allclose(ours, published["error"], atol=0.001)

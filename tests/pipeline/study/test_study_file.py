import unicodedata

import numpy as np
import pytest

from tests.support.study_files import IMAGES, ONE_CONDITION, load, refusal, write
from thali.pipeline.study import HumanSource, Side, load_study

WITH_TEST = ONE_CONDITION + "test: train.npy\n"


def test_a_study_needs_only_training_objects(tmp_path):
    study = load(tmp_path)
    assert (study.name, study.kind, study.human, study.effects) == (tmp_path.name, "images", None, {})
    assert study.conditions["only"].test is None
    assert study.conditions["only"].train.names == ("0", "1", "2")
    np.testing.assert_array_equal(study.conditions["only"].train.values, IMAGES)


def test_a_condition_may_have_its_own_test_items(tmp_path):
    np.save(tmp_path / "own.npy", IMAGES[:1])
    study = load(
        tmp_path, "conditions:\n  a: {train: train.npy}\n  b: {train: train.npy, test: own.npy}\ntest: train.npy"
    )
    assert [len(condition.test) for condition in study.conditions.values()] == [3, 1]


def test_names_stay_as_they_were_typed(tmp_path):
    names = ["no", "on", "007", "1.10", "null", "1e3", "12:30", "2024-01-02"]
    lines = "".join(f"  {name}: {{train: train.npy}}\n" for name in names)
    effect = "{greater: {condition: no, item: 0}, than: {condition: 007, item: 1}}"
    study = load(tmp_path, f"name: 010\nconditions:\n{lines}test: train.npy\neffects: {{yes: {effect}}}")
    assert (study.name, list(study.conditions)) == ("010", names)
    assert study.effects["yes"].than == Side("007", "1")


def test_overrides_are_typed_and_flat(tmp_path):
    changes = "{model: {alpha: 1e-6}, sampler.sweeps: 10, sampler.shuffle: true, anneal: none, x: '3', y: [1, 2.5]}"
    effect = f"{{greater: {{quantity: n_features}}, than: {{quantity: n_features, with: {changes}}}}}"
    side = load(tmp_path, f"{ONE_CONDITION}effects: {{e: {effect}}}").effects["e"].than
    expected = {"model.alpha": 1e-6, "sampler.sweeps": 10, "sampler.shuffle": True, "anneal": "none"}
    assert side == Side("only", None, "n_features", expected | {"x": "3", "y": [1, 2.5]})


def test_anchors_and_merges_work(tmp_path):
    study = load(tmp_path, "conditions:\n  a: &a {train: train.npy}\n  b: {<<: *a, test: train.npy}")
    assert len(study.conditions["b"].train) == len(study.conditions["b"].test) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: a", "`conditions` is missing"),
        ("- a", "expected `name: value` pairs"),
        ("conditions: {}", "at least one"),
        ("conditions: {a: {test: train.npy}}", "conditions.a: `train` is missing"),
        ("conditions: {a: {train: []}}", "the list is empty"),
        ("conditions: {a: {train: ''}}", "the path is empty"),
        ("conditions: {a: {trian: train.npy}}", "Did you mean 'train'?"),
        ("conditions: {a: {train: trian.npy}}", "no such file or folder. Did you mean 'train.npy'?"),
        ("conditions:\n\ta: 1", "line 2: not valid YAML"),
        (ONE_CONDITION + "humans: x.csv", "line 3: humans: unknown key. Did you mean 'human'?"),
        (ONE_CONDITION + "  only: {train: train.npy}", "line 3: conditions.only: this key is given twice"),
        (ONE_CONDITION + "table: {target: y}", "belongs to a study of `kind: table`"),
        (ONE_CONDITION + "kind: sounds", "'sounds' is not one of"),
        (ONE_CONDITION + "name: &a [*a]", "refers to itself"),
        (ONE_CONDITION + "---\nname: b", "not valid YAML"),
        (ONE_CONDITION + "images: {threshold: 128}", "between 0 (black) and 1"),
        (ONE_CONDITION + "images: {shape: 5}", "expected [height, width]"),
        (ONE_CONDITION + "published: {fit: {rmse: high}}", "expected a number"),
        (ONE_CONDITION + "human: train.npy", "the study has no test items"),
        (WITH_TEST + "human: {path: a.csv, colums: {}}", "Did you mean 'columns'?"),
        (WITH_TEST + "effects: {e: {greater: {item: 0}}}", "`than` is missing"),
        (WITH_TEST + "effects: {e: {greater: {item: 0}, than: {item: 0}}}", "both sides are the same"),
        (WITH_TEST + "effects: {e: {greater: {item: 0}, than: {item: 9}}}", "no test item '9'"),
        (WITH_TEST + "effects: {e: {greater: {item: 0}, than: {condition: olny}}}", "Did you mean 'only'?"),
        (WITH_TEST + "effects: {e: {greater: {item: 0}, than: {quantity: predicted}}}", "needs an `item`"),
    ],
)
def test_a_bad_study_file_is_refused(tmp_path, text, message):
    error = refusal(load, tmp_path, text)
    assert message in error
    assert str(tmp_path) in error


def test_a_study_file_runs_no_code(tmp_path):
    made = tmp_path / "made"
    assert "not allowed" in refusal(load, tmp_path, f"{ONE_CONDITION}name: !!python/object/apply:os.mkdir [{made}]")
    assert not made.exists()


def test_aliases_cannot_blow_up(tmp_path, monkeypatch):
    monkeypatch.setattr("thali.pipeline.study.fields.MAX_VALUES", 1000)
    lines = ["a0: &a0 [x, x]"] + [f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]" for i in range(1, 40)]
    assert "more than 1,000 values" in refusal(load, tmp_path, "\n".join(lines))


def test_unknown_studies_are_refused(tmp_path):
    assert "Did you mean 'bars'?" in refusal(load_study, "bras")
    assert "no such file" in refusal(load_study, str(tmp_path / "absent.yaml"))


def test_paths_may_have_spaces_accents_and_backslashes(tmp_path):
    folder = tmp_path / "mon étude [1], bis"
    (folder / "données").mkdir(parents=True)
    np.save(folder / "données" / unicodedata.normalize("NFD", "à voir.npy"), IMAGES)
    assert len(load(folder, "conditions:\n  été:\n    train: données\\à voir.npy").conditions["été"].train) == 3


def test_human_keys_override_the_study_one_by_one(tmp_path, monkeypatch):
    write(tmp_path / "study" / "own.csv", "who,item,rating,sure\na,0,1,5\n")
    write(tmp_path / "other.csv", "who,item,rating,sure\nb,1,2,6\n")
    monkeypatch.chdir(tmp_path)
    text = WITH_TEST + "human: {path: own.csv, columns: {participant: who, response: rating}}"

    def row(human):
        return load(tmp_path / "study", text, human).human.iloc[0].tolist()

    assert row(None) == row({"path": None, "columns": {"item": None}}) == ["a", "only", "0", 1]
    assert row({"path": "other.csv"}) == ["b", "only", "1", 2]
    assert row({"columns": {"response": "sure"}}) == ["a", "only", "0", 5]


def test_human_keys_without_data_are_not_ignored(tmp_path):
    assert "human.path is needed" in refusal(load, tmp_path, WITH_TEST, {"columns": {"item": "x"}})
    assert "Give human.path" in load(tmp_path, WITH_TEST + "human: {columns: {item: x}}").notes[-1]


def test_lists_from_the_command_line_are_split():
    source = HumanSource.parse({"keep": {"block": "[1, 2]", "text": "a,b"}, "missing": [-99]})
    assert (source.keep, source.missing) == ({"block": ("1", "2"), "text": ("a,b",)}, {"": ("-99",)})
    assert "human.columns.itme: unknown key" in refusal(HumanSource.parse, {"columns": {"itme": "x"}})

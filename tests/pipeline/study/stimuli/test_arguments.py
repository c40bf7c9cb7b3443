"""Reading arguments about a new property. All strengths here are made up."""

import csv
import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from tests.support.study_files import load, refusal, write
from thali.core.objects import Arguments
from thali.pipeline.errors import InputError
from thali.pipeline.study import load_study
from thali.pipeline.study.from_python import study_field
from thali.pipeline.study.held import Held

NAMES = ("oak", "Scots pine", "rose, wild", "daisy")
PLANTS = 'name,tall,green\noak,1,0\nScots pine,1,1\n"rose, wild",0,0\ndaisy,0,1\n'
HEAD = "kind: table\ndata: plants.csv\ncategories: {trees: [oak, scots pine]}\n"
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=20)


def read(folder, text, table=None, head=HEAD):
    write(folder / "plants.csv", PLANTS)
    if table is not None:
        write(folder / "a.csv", table)
    return load(folder, head + text)


def members(study, condition="all"):
    """For each argument: who has the property, who lacks it, the conclusion and the category."""
    return [[np.flatnonzero(role).tolist() for role in own] for own in study.conditions[condition].test.values]


EVERY = [0, 1, 2, 3]
EXPECTED = [[[0], [], [1], [0, 1]], [[0, 2], [3], [0, 1], EVERY], [[0, 1], [], EVERY, EVERY]]


@pytest.mark.parametrize(
    ("text", "table"),
    [
        (
            """arguments:
  - {premises: oak, conclusion: Scots pine}
  - {premises: [oak, "rose, wild"], lacking: [daisy], conclusion: all trees}
  - {premises: [trees], conclusion: all}
""",
            None,
        ),
        (
            """arguments:
  header: [premises, lacking, conclusion]
  rows: [[oak, ~, scots_pine], [[oak, "rose, wild"], daisy, trees], ["oak, Scots pine", [], all]]
""",
            None,
        ),
        (
            "arguments: a.csv",
            'Premise 1,Premise 2,Lacking,Conclusion\nOak,,,Scots pine\noak,"rose, wild",daisy,trees\ntrees,NA,,ALL\n',
        ),
        (
            "arguments: a.csv",
            "premises\tlacking\tconclusion\noak\t\tScots pine\noak; rose, wild\tdaisy\ttrees\noak+Scots pine\t\tall\n",
        ),
    ],
)
def test_every_way_of_writing_them_gives_the_same_arguments(tmp_path, text, table):
    study = read(tmp_path, text, table)
    assert members(study) == EXPECTED and study.human is None and not study.warnings
    assert study.conditions["all"].test_names[:2] == ("oak -> Scots pine", "oak + rose, wild + not daisy -> trees")
    assert Arguments.of(study.conditions["all"].test).general.tolist() == [False, True, True]


@seeded
@given(st.lists(st.sampled_from(EVERY), min_size=1, max_size=4), st.sampled_from(["; ", ";", " + ", "\n"]))
def test_any_listed_premises_come_back(tmp_path_factory, chosen, separator):
    text = io.StringIO()
    entry = separator.join(NAMES[place] for place in chosen)
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([("premises", "conclusion"), (entry, "daisy")])
    study = read(tmp_path_factory.mktemp("listed"), "arguments: a.csv", text.getvalue())
    assert members(study)[0][0] == sorted(set(chosen))


@seeded
@given(st.lists(st.sampled_from(["oak", "all", "trees", "elm", "NA", *',;+"\n ']), max_size=10).map("".join))
def test_any_rows_are_read_or_refused(tmp_path_factory, rows):
    with suppress(InputError):
        study = read(tmp_path_factory.mktemp("any"), "arguments: a.csv", f"premises,conclusion\noak,daisy\n{rows}")
        assert all(having and conclusion for having, _, conclusion, _ in members(study))


def test_strengths_are_peoples_means_unless_there_are_human_data(tmp_path):
    table = "name,premises,conclusion,strength,se\nnear,oak,Scots pine,6.5,0.2\nfar,oak,daisy,,\n"
    study = read(tmp_path, "arguments: a.csv", table)
    assert "no strength is given for 'far'" in " ".join(study.notes)
    assert study.human.to_dict("records") == [{"condition": "all", "item": "near", "mean": 6.5, "se": 0.2}]
    write(tmp_path / "rated.csv", "participant,item,response\n1,far,2\n")
    study = read(tmp_path, "arguments: a.csv\nhuman: rated.csv")
    assert study.human["item"].tolist() == ["far"] and "`strength` is not used" in " ".join(study.notes)


def test_each_condition_finds_the_entities_in_its_own_order(tmp_path):
    write(tmp_path / "worlds.csv", "world,name,tall\nA,oak,1\nA,elm,1\nB,ash,0\nB,elm,1\nB,oak,0\n")
    head = "kind: table\nconditions: {each: {for_each: world, train: worlds.csv}}\n"
    study = read(tmp_path, "arguments: [{premises: oak, conclusion: all}]", head=head)
    assert [members(study, name)[0][:3] for name in "AB"] == [[[0], [], [0, 1]], [[2], [], [0, 1, 2]]]
    study = read(tmp_path, "arguments: a.csv", "world,premises,conclusion\nA,oak,elm\nB,ash,oak\n", head)
    assert [own.test_names for own in study.conditions.values()] == [("oak -> elm",), ("ash -> oak",)]


def test_a_dataframe_stands_for_the_file():
    frame = pd.DataFrame({"premises": ["oak; daisy"], "conclusion": ["trees"], "strength": [3]})
    given = {"kind": "table", "data": pd.read_csv(io.StringIO(PLANTS)), "categories": {"trees": NAMES[:2]}}
    study = load_study(Held("study", study_field(given | {"arguments": frame})))
    assert members(study) == [[[0, 3], [], [0, 1], EVERY]] and study.human["mean"].tolist() == [3]


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("premises,conclusion\noak,daisy\noak; daisey,all\n", "a.csv, row 3, column 'premises': 'daisey' names no"),
        ("premises,conclusion\noak,shrubs\n", "column 'conclusion': 'shrubs' names no entity of condition 'all'"),
        ("premises,conclusion\n,daisy\n", "row 2: the argument has no premise"),
        ("premises,conclusion\noak,\n", "row 2: the argument has no conclusion"),
        ("premises,lacking,conclusion\noak,oak,daisy\n", "'oak' lacks the property, and another premise"),
        ("premises,lacking,conclusion\ndaisy,oak,trees\n", "'oak' lacks the property, and the conclusion"),
        ("premises,conclusion\noak,daisy\nOak,daisy\n", "row 3: the argument 'oak -> daisy' is given twice"),
        ("premises,outcome\noak,daisy\n", "no column 'conclusion'"),
        ("given,conclusion\noak,daisy\n", "no column 'premises'"),
        ("premise,premise,conclusion\noak,trees,daisy\n", "2 columns are called 'premise'"),
        ("premises,conclusion,strength\noak,daisy,high\n", "row 2, column 'strength'"),
    ],
)
def test_bad_rows_are_refused(tmp_path, table, said):
    assert said in refusal(read, tmp_path, "arguments: a.csv", table)


ONE = "arguments: [{premises: oak, conclusion: daisy}]\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"data: plants.csv\n{ONE}categories: {{trees: [oak, elm]}}", "categories.trees: 'elm' names no entity"),
        (f"data: plants.csv\n{ONE}categories: {{oak: [daisy]}}", "a name of its own"),
        ("data: plants.csv\ncategories: {trees: [oak]}", "the study has none"),
        (f"data: plants.csv\n{ONE}test: plants.csv", "cannot be combined with `test`"),
        (f"data: plants.csv\n{ONE}table: {{hold_out: 0.2}}", "cannot be combined with `test` or `hold_out`"),
        (f"conditions: {{twice: {{train: [plants.csv, plants.csv]}}}}\n{ONE}", "these repeat: 'oak'"),
        ("data: plants.csv\narguments: [{premises: oak, lacks: daisy, conclusion: all}]", "'lacks' is not one of"),
        ("data: plants.csv\narguments: []", "the list is empty"),
    ],
)
def test_bad_designs_are_refused(tmp_path, text, said):
    assert said in refusal(read, tmp_path, text, head="kind: table\n")


def test_images_have_no_arguments(tmp_path):
    assert "`kind: images` cannot have arguments" in refusal(
        load, tmp_path, f"conditions: {{a: {{train: train.npy}}}}\n{ONE}"
    )


def test_a_misspelt_column_gets_a_warning(tmp_path):
    study = read(tmp_path, "arguments: a.csv", "premise1,premis2,conclusion\noak,trees,daisy\n")
    assert "leave out: 'premis2'. Was 'premise2' meant?" in study.warnings[0]


def test_numbered_arguments_about_the_rows_of_a_matlab_matrix(tmp_path):
    names, features = np.array(NAMES, object), np.array(["tall", "green", "old", "rare"], object)
    savemat(
        tmp_path / "plants.mat",
        {"data": np.tril(np.ones((4, 4))), "names": names, "features": features, "few": names[:2]},
    )
    write(tmp_path / "key.txt", "number,plant\n1,daisy\n2,pine\n")
    source = "path: plants.mat, table: data, row_names: names, column_names: features"
    head = "kind: table\nconditions: {all: {train: {" + source + "}}}\n"
    text = "arguments: {path: a.csv, header: [premise, conclusion], numbering: key.txt, rename: {pine: Scots pine}}"
    study = read(tmp_path, text, "  2   1\n  1   2\n", head)
    train = study.conditions["all"].train
    assert train.names == NAMES and [column.name for column in train.columns] == features.tolist()
    assert train.values.sum(1).tolist() == [1, 2, 3, 4]
    assert study.conditions["all"].test_names == ("Scots pine -> daisy", "daisy -> Scots pine")
    assert "'3' names no entity" in refusal(read, tmp_path, text, "3 1\n1 2\n", head)
    assert "2 names, but" in refusal(read, tmp_path, text, None, head.replace(": names", ": few"))
    assert "Did you mean 'names'?" in refusal(read, tmp_path, text, None, head.replace(": names", ": nams"))


def test_one_persons_trials_are_not_taken_for_means(tmp_path):
    trials = "participant,name,premises,conclusion,strength\n"
    trials += "".join(f"{p},{oak},{oak},daisy,{r}\n" for p, r in (("a", 1), ("b", 8)) for oak in ("oak", "trees"))
    arguments = "arguments: {path: a.csv, distinct: [name]}\n"
    assert read(tmp_path, arguments, trials).human is None
    rated = read(tmp_path, arguments + "human: {path: a.csv, columns: {item: name, response: strength}}\n")
    assert rated.human.groupby("item", observed=True)["response"].mean().to_dict() == {"oak": 4.5, "trees": 4.5}


def test_a_code_among_the_strengths_is_warned_of_until_it_is_declared(tmp_path):
    rows = zip(("oak", "trees", "daisy", "Scots pine"), (0.2, -99, 0.5, 0.7), strict=True)
    table = "premises,conclusion,strength\n" + "".join(f"{name},all,{strength}\n" for name, strength in rows)
    assert "row 3: the strength -99" in read(tmp_path, "arguments: a.csv\n", table).warnings[0]
    declared = read(tmp_path, "arguments: {path: a.csv, missing: [-99]}\n")
    assert not declared.warnings and declared.human["mean"].tolist() == [0.2, 0.5, 0.7]


@pytest.mark.parametrize(("entry", "warned"), [("daisy", True), ("easy", False)])
def test_an_unused_column_that_names_entities_is_warned_of(tmp_path, entry, warned):
    study = read(tmp_path, "arguments: a.csv\n", f"premises,other,conclusion\noak,{entry},all\n")
    assert any("'other' names entities" in text for text in study.warnings) == warned


def test_a_name_that_repeats_is_traced_to_its_column(tmp_path):
    write(tmp_path / "twice.csv", "plant,tall\noak,1\nelm,1\noak,0\n")
    head = "kind: table\ndata: twice.csv\n"
    assert "column 'plant'" in refusal(read, tmp_path, "arguments: [{premises: oak, conclusion: elm}]", head=head)

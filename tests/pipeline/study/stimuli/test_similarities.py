import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import thali
from tests.support.study_files import refusal, write
from thali.pipeline.study import load_study

EXPECTED = [[1, 0.8, 0.1], [0.8, 1, 0.3], [0.1, 0.3, 1]]
WHOLE = ",cat,dog,eel\ncat,1,0.8,0.1\ndog,0.8,1,0.3\neel,0.1,0.3,1\n"
PAIRS = "{layout: pairs, self: 1}"


def read(folder, content, settings="{}", more=""):
    write(folder / "s.csv", content)
    study = load_study(
        str(write(folder / "study.yaml", f"kind: similarity\ndata: s.csv\nsimilarity: {settings}\n{more}"))
    )
    return study.conditions["all"].train, " ".join(study.notes)


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        (WHOLE, "{}"),
        (WHOLE.replace(",", ";").replace(".", ","), "{}"),
        (WHOLE.replace("\n", ",\r\n"), "{}"),
        ("animal" + WHOLE, "{}"),
        (WHOLE[1:], "{}"),
        ("cat,dog,eel\n1,0.8,0.1\n0.8,1,0.3\n0.1,0.3,1\n", "{}"),
        ("cat,1,0.8,0.1\ndog,0.8,1,0.3\neel,0.1,0.3,1\n", "{}"),
        (",Eel,cat,dog\ncat,0.1,1,0.8\ndog,0.3,0.8,1\neel,1,0.1,0.3\n", "{}"),
        (",cat,dog,eel\ncat,,,\ndog,0.8,,\neel,0.1,0.3,\n", "{self: 1}"),
        (",cat,dog,eel\ncat,1\ndog,0.8,1\neel,0.1,0.3,1\n", "{}"),
        (",cat,dog\ndog,0.8,\neel,0.1,0.3\n", "{self: 1}"),
        (",cat,dog\ndog,0.8\neel,0.1,0.3\n", "{self: 1}"),
        (",dog,eel\ncat,0.8,0.1\ndog,,0.3\n", "{self: 1}"),
        (",cat,dog,eel\ncat,1,0.8,0.1\ndog,NA,1,0.3\neel,NA,NA,1\n", "{}"),
        ("cat,dog,eel,name\n1,0.8,0.1,cat\n0.8,1,0.3,dog\n0.1,0.3,1,eel\n", "{}"),
        ("cat,dog,0.8\ncat,eel,0.1\ndog,eel,0.3\n", PAIRS),
        ("rating,a,b\n0.8,cat,dog\n0.1,cat,eel\n0.3,dog,eel\n", PAIRS),
        ("a,b,rating\ncat,dog,0.8\neel,Cat,0.1\ndog,eel,0.3\ndog,cat,0.8\n", PAIRS),
    ],
)
def test_ordinary_files_are_one_matrix(tmp_path, content, settings):
    objects, _ = read(tmp_path, content, settings)
    assert objects.names == ("cat", "dog", "eel") and objects.values.tolist() == EXPECTED


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("1,0.8,0.1\n0.8,1,0.3\n0.1,0.3,1\n", ("1", "2", "3")),
        (WHOLE.replace("cat", "434").replace("dog", "445").replace("eel", "465"), ("434", "445", "465")),
        ("434,445,465\n1,0.8,0.1\n0.8,1,0.3\n0.1,0.3,1\n", None),
    ],
)
def test_numbers_are_names_only_beside_a_corner(tmp_path, content, names):
    if names is None:
        assert "4 rows and 3 columns" in refusal(read, tmp_path, content)
    else:
        objects, _ = read(tmp_path, content)
        assert objects.names == names and objects.values.tolist() == EXPECTED


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        (WHOLE.replace("eel,0.1", "eel,0.2"), "{}", "row 4: the similarities are not symmetric, since 'eel' and 'cat'"),
        (WHOLE.replace("0.3", ""), "{}", "'dog' and 'eel' have no similarity"),
        (WHOLE.replace(",1", ",0"), "{}", "Distances must first"),
        (WHOLE.replace("0.8", "8"), "{}", "'cat' and 'dog' have a similarity of 8"),
        (WHOLE.replace("eel,0.1", "elk,0.1"), "{}", "no row of the same name: 'eel'"),
        (WHOLE.replace("eel", "cat"), "{}", "name of their own, and 'cat' repeats"),
        (",cat,dog,eel\ncat,1,0,0\ndog,0.8,1,0\neel,0.1,0.3,1\n", "{}", "leave that half empty"),
        (",cat,dog,eel\ncat,1,0.8,0.1\ndog,1,0.3\neel,1\n", "{}", "row 3: 3 entries, where 4"),
        ("a,b,Dissimilarity\ncat,dog,0.2\ncat,eel,0.9\ndog,eel,0.7\n", PAIRS, "'Dissimilarity' should hold"),
        (WHOLE.replace("dog,0.8,1", "dog,0.8,high"), "{}", "row 3, column 'dog'"),
        ("a,b,rating\ncat,dog,0.8\ncat,eel,0.1\ndog,eel,0.3\ncat,cat,1\n", "{}", "layout: pairs"),
        ("cat,dog,0.8\ncat,eel,0.1\ndog,eel,0.3\n", "{}", "layout: pairs"),
        ("cat,dog,0.8\ncat,eel,0.1\ndog,eel,0.3\n", "{layout: pairs}", "'cat' has no similarity to itself"),
        (WHOLE, PAIRS, "three columns"),
    ],
)
def test_bad_similarities_are_refused_by_name(tmp_path, content, settings, message):
    found = refusal(read, tmp_path, content, settings)
    assert message in found and "s.csv" in found


def test_test_objects_are_refused(tmp_path):
    assert "may have `arguments`" in refusal(read, tmp_path, WHOLE, more="test: s.csv")


def test_negative_eigenvalues_are_noted(tmp_path):
    assert "no covariance" not in read(tmp_path, WHOLE)[1]
    assert "no covariance" in read(tmp_path, WHOLE.replace("0.8", "1").replace("0.3", "1"))[1]


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_distances_with_no_diagonal_are_warned_of_and_their_similarities_are_not(tmp_path, dimensions):
    points = np.random.default_rng(0).random((9, dimensions))
    distances = np.linalg.norm(points[:, None] - points, axis=2) / 2 + np.diag([np.nan] * 9)
    for values, are_distances in ((distances, True), (1 - distances, False), (np.exp(-5 * distances), False)):
        notes = read(tmp_path, pd.DataFrame(values).to_csv(), "{self: 1}")[1]
        assert ("patterned like distances" in notes) == are_distances


def test_a_code_for_no_value_is_warned_of(tmp_path):
    values = np.exp(-np.abs(np.subtract.outer(range(5), range(5))))
    values[1, 3] = values[3, 1] = -99
    assert "'1' and '3' have a similarity of -99" in read(tmp_path, pd.DataFrame(values).to_csv())[1]


@settings(deadline=None, max_examples=25)
@given(st.integers(2, 7), st.integers(0, 999), st.booleans())
def test_any_covariance_is_read_back_from_either_layout(tmp_path_factory, entities, seed, as_pairs):
    rng = np.random.default_rng(seed)
    names = [f"e {i}" for i in rng.permutation(entities)]
    frame = pd.DataFrame(np.cov(rng.normal(size=(entities, 9))), names, names)
    text = frame.stack().sample(frac=1, random_state=seed).to_csv(header=False) if as_pairs else frame.to_csv()
    objects, _ = read(tmp_path_factory.mktemp("study"), text, "{layout: pairs}" if as_pairs else "{}")
    assert objects.values == pytest.approx(frame.loc[list(objects.names), list(objects.names)].to_numpy())


def test_rated_similarities_give_the_published_rule_and_the_gaussians(out):
    names = ["cat", "dog", "eel"]
    study = {"kind": "similarity", "data": 10 * pd.DataFrame(EXPECTED, names, names)}
    study["arguments"] = [{"premises": "cat", "conclusion": "dog"}]
    found = thali.run(study=study, grid={"model": ["similarity_coverage", "covariance"]}, executor="local", out=out)
    expected = [0.5 * 0.8 + 0.5 * (1 + 0.8 + 0.1) / 3, 0.5 + np.arcsin(0.8) / np.pi]
    assert found.table("predictions")["predicted"].tolist() == pytest.approx(expected)

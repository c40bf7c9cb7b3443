"""Images that a table names."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.io import savemat

from tests.support.study_files import load, load_train, refusal, write
from thali.pipeline.study import load_study
from thali.pipeline.study.from_python import study_field
from thali.pipeline.study.held import Held

LIBRARY = np.pad(np.eye(4, dtype=np.uint8).reshape(4, 2, 2), ((0, 0), (1, 1), (1, 1)))
NAMES = ["sun", "moon", "007", "Zoë"]
DESIGN = "set,phase,picture,kind\n10,learn,moon,b\n10,learn,sun,a\n2,learn,007,a\n10,learn,moon,b\n"
DESIGN += "2,ask,Zoë,\n10,ask,img/007.png,\n"
STUDY = """
images: {{library: {library}}}
data: design.csv
conditions:
  sets:
    for_each: set
    train: {{keep: {{phase: learn}}, look_up: picture{more}}}
    test: {{keep: {{phase: ask}}, look_up: picture}}
"""


def study(folder, library="all.npz", design=DESIGN, more="", text=STUDY):
    np.savez(folder / "all.npz", images=LIBRARY, names=NAMES)
    write(folder / "design.csv", design)
    return load(folder, text.format(library=library, more=more))


def positions(objects):
    return objects.values[:, 1:3, 1:3].reshape(-1, 4).argmax(1).tolist()


@pytest.mark.parametrize("library", ["all.npz", "all.mat", "pictures/", "[pictures/sun.png, rest.npz]"])
def test_each_condition_has_the_images_that_its_rows_name(library, tmp_path):
    (tmp_path / "pictures").mkdir()
    for name, image in zip(NAMES, LIBRARY, strict=True):
        Image.fromarray(255 - 255 * image).save(tmp_path / "pictures" / f"{name}.png")
    savemat(tmp_path / "all.mat", {"images": LIBRARY, "names": np.array(NAMES, object)})
    np.savez(tmp_path / "rest.npz", images=LIBRARY[1:], names=NAMES[1:])
    conditions = study(tmp_path, library).conditions
    assert {name: (positions(own.train), positions(own.test)) for name, own in conditions.items()} == {
        "2": ([2], [3]),
        "10": ([1, 0, 1], [2]),
    }
    assert conditions["10"].train.names + conditions["10"].test.names == ("moon", "sun", "moon", "007")
    assert all(own.train.values.sum() == len(own.train) for own in conditions.values())


def test_rows_give_names_and_labels_and_may_repeat(tmp_path):
    train = study(tmp_path, more=", names: phase, label_column: kind, repeat: 2").conditions["10"].train
    assert (train.names, train.categories, train.labels.tolist()) == (("learn",) * 6, ("a", "b"), [1, 0, 1] * 2)


def test_look_ups_keep_their_place_among_files_which_all_conditions_share(tmp_path):
    np.save(tmp_path / "last.npy", LIBRARY[3:])
    rows = "{{keep: {{phase: learn}}, look_up: picture}}"
    text = STUDY.split("    train")[0] + f"    train: [{rows}, last.npy, {{{{rows: [{{{{p: sun}}}}], look_up: p}}}}]\n"
    conditions = study(tmp_path, text=text + "test: all.npz\n").conditions
    assert [positions(own.train) for own in conditions.values()] == [[2, 3, 0], [1, 0, 1, 3, 0]]
    assert [own.test.names for own in conditions.values()] == [tuple(NAMES)] * 2


WORDS = st.text('abAB019[], +"é', min_size=1, max_size=4).filter(lambda text: text == text.strip())


@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(keys=st.lists(st.tuples(WORDS, WORDS), min_size=4, max_size=4, unique=True), order=st.permutations(range(4)))
def test_several_columns_find_the_image_that_several_arrays_name(keys, order, tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("keys"), pd.DataFrame(keys, columns=["family", "pose"])
    np.savez(folder / "keyed.npz", X=7 * LIBRARY, **{name: table[name].to_numpy(str) for name in table})
    table.iloc[list(order)].to_csv(folder / "rows.csv", index=False)
    images = "{library: {path: keyed.npz, name_arrays: [family, pose]}, background: 0}"
    train, _ = load_train(folder, "{path: rows.csv, look_up: [family, pose]}", images)
    assert np.array_equal(train.values, LIBRARY[list(order)])


def test_a_study_in_python_looks_up_too():
    rows = pd.DataFrame({"shown": [3, 0, 3]})
    given = {"images": {"library": LIBRARY}, "conditions": {"a": {"train": {"path": rows, "look_up": "shown"}}}}
    assert positions(load_study(Held("study", study_field(given))).conditions["a"].train) == [3, 0, 3]


def test_every_value_but_the_background_is_ink(tmp_path):
    np.save(tmp_path / "parts.npy", np.array([[[-1, 0], [300, -1]]]))
    train, notes = load_train(tmp_path, "parts.npy", "{background: -1}")
    assert train.values.tolist() == [[[0, 1], [1, 0]]] and "every value but -1 is ink" in notes
    assert "`grey`" in refusal(load_train, tmp_path, "parts.npy", "{background: 0, grey: true}")
    assert "no pixel has the background's value, 5" in load_train(tmp_path, "parts.npy", "{background: 5}")[1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"design": DESIGN.replace("sun", "sum")}, "row 3, column 'picture': "),
        ({"design": DESIGN.replace("sun", "sum")}, "all.npz has no image called 'sum'. Did you mean 'sun'?"),
        ({"design": DESIGN.replace("sun", "")}, "row 3, column 'picture': empty"),
        ({"design": DESIGN.replace("picture", "image")}, "no column 'picture' (look_up)"),
        ({"design": DESIGN + "3,learn,sun,a\n"}, "no test items, where set is '3'"),
        ({"design": DESIGN + "3,ask,sun,a\n"}, "no training rows, where set is '3'"),
        ({"design": DESIGN + "2,ask,Zoë,a\n"}, "these repeat: 'Zoë'"),
        ({"library": "[all.npz, all.npz]"}, "has 2 images called '007'"),
        ({"library": "null"}, "Add `images: {library: PATH}`"),
        ({"library": "[]"}, "the list is empty"),
        ({"library": "{path: keyed.npz, name_arrays: [a, c]}"}, "keyed.npz: no array called 'c'"),
        ({"library": "{path: keyed.npz, name_arrays: [a, b]}"}, "a has 4, b has 3"),
        ({"more": ", label: a, label_column: kind"}, "not both"),
        ({"text": STUDY.replace("look_up: picture{more}", "look_up: []")}, "expected the column"),
        ({"text": STUDY + "patterns: {{look_up: picture}}"}, "is for `train` and `test`"),
        ({"text": "conditions: {{a: {{train: {{pieces: {{look_up: p}}}}}}}}"}, "is for `train` and `test`"),
        ({"text": "conditions: {{a: {{for_each: set, train: all.npz}}}}"}, "needs training images that a table names"),
    ],
)
def test_what_names_no_one_image_is_refused(changes, message, tmp_path):
    np.savez(tmp_path / "keyed.npz", X=LIBRARY, a=NAMES, b=NAMES[1:])
    assert message in refusal(study, tmp_path, **changes)

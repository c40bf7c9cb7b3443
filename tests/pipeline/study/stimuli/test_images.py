import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.io import savemat
from scipy.sparse import csc_matrix

from tests.support.study_files import IMAGES, load, load_train, refusal, write

SHAPE = np.zeros((16, 24), np.uint8)
SHAPE[4:12, 8:12] = SHAPE[4:6, 8:20] = 1
ROWS = np.array([[1, 0, 1, 1], [0, 0, 1, 0], [1, 1, 0, 0]])
NAMES = ("007", "grey whale", "ünë")


def paint(ink, background, dtype=np.uint8):
    return Image.fromarray(np.array([background, ink], dtype)[SHAPE])


def save(folder, name, image, **options):
    (folder / "pictures").mkdir(exist_ok=True)
    image.save(folder / "pictures" / name, **options)


@pytest.mark.parametrize(
    ("name", "image", "polarity"),
    [
        ("a.png", paint(0, 255), "dark_on_light"),
        ("a.png", paint(255, 0), "light_on_dark"),
        ("a.png", paint(False, True, bool), "dark_on_light"),
        ("a.png", paint(190, 250), "dark_on_light"),
        ("a.png", paint(90, 10), "light_on_dark"),
        ("a.png", paint(9000, 60000, np.uint16), "dark_on_light"),
        ("a.png", paint((200, 0, 0), (255, 255, 240)), "dark_on_light"),
        ("a.png", paint((0, 0, 0, 255), (0, 0, 0, 0)), "dark_on_light"),
        ("a.png", paint((255, 255, 255, 255), (255, 255, 255, 0)), "light_on_dark"),
        ("a.JPG", paint(0, 255), "dark_on_light"),
        ("a.jpeg", paint(0, 255).convert("CMYK"), "dark_on_light"),
        ("a.bmp", paint(255, 0), "light_on_dark"),
        ("a.gif", paint(0, 255), "dark_on_light"),
        ("a.gif", paint((0, 0, 0, 255), (0, 0, 0, 0)), "dark_on_light"),
        ("a.tif", paint(0, 255), "dark_on_light"),
    ],
)
def test_every_kind_of_picture_gives_the_same_ink(tmp_path, name, image, polarity):
    save(tmp_path, name, image)
    train, notes = load_train(tmp_path, "pictures")
    np.testing.assert_array_equal(train.values, [SHAPE])
    assert train.values.dtype == np.uint8
    assert f"polarity {polarity}, threshold 0." in notes


def test_a_photo_is_read_the_way_up_that_it_is_shown(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    save(tmp_path, "a.jpg", paint(0, 255).rotate(90, expand=True), exif=exif)
    np.testing.assert_array_equal(load_train(tmp_path, "pictures")[0].values, [SHAPE])


def test_threshold_and_polarity_can_be_set(tmp_path):
    save(tmp_path, "a.png", paint(190, 250))
    train, notes = load_train(tmp_path, "pictures", "{threshold: 0.5}")
    assert not train.values.any()
    assert "came out blank: 'a.png'" in notes
    np.testing.assert_array_equal(load_train(tmp_path, "pictures", "{polarity: light_on_dark}")[0].values, [1 - SHAPE])


def test_an_unclear_polarity_is_not_guessed(tmp_path):
    framed = np.pad(np.full((14, 22), 255, np.uint8), 1)
    save(tmp_path, "a.png", Image.fromarray(framed))
    assert "cannot tell ink from background" in refusal(load_train, tmp_path, "pictures")


def test_test_items_do_not_change_the_training_images(tmp_path):
    save(tmp_path, "a.png", paint(190, 250))
    paint(255, 0).save(tmp_path / "reversed.png")
    study = load(tmp_path, "conditions: {only: {train: pictures}}\ntest: reversed.png")
    np.testing.assert_array_equal(study.conditions["only"].train.values, [SHAPE])
    assert "may have the other polarity: 'reversed.png'" in study.notes[-1]


@pytest.mark.parametrize("level", [0, 255])
def test_blank_pictures_have_no_ink(tmp_path, level):
    save(tmp_path, "a.png", paint(level, level))
    assert not load_train(tmp_path, "pictures")[0].values.any()


def test_a_folder_is_in_natural_order_and_strays_are_counted(tmp_path):
    for name in ("s10.png", "S2.png", "s1.png", "s1b.png"):
        save(tmp_path, name, paint(0, 255))
    for name in ("._s1.png", "Thumbs.db", "notes.txt"):
        write(tmp_path / "pictures" / name, "x")
    train, notes = load_train(tmp_path, "pictures/")
    assert train.names == ("s1", "s1b", "S2", "s10")
    assert "left out 1 other files or folders: 'notes.txt'" in notes
    assert load_train(tmp_path, "[pictures/S2.png, 'pictures/s1?.png', pictures/S2.png]")[0].names == (
        ("S2", "s1b", "s10", "S2")
    )


def test_bad_pictures_are_refused_by_name(tmp_path, monkeypatch):
    (tmp_path / "pictures").mkdir()
    assert "found no file" in refusal(load_train, tmp_path, "pictures")
    save(tmp_path, "a.png", paint(0, 255))
    save(tmp_path, "a.bmp", paint(0, 255))
    assert "repeat: 'a'" in refusal(load, tmp_path, "conditions: {only: {train: pictures, test: pictures}}")
    save(tmp_path, "0.png", paint(0, 255).crop((0, 0, 20, 16)))
    assert "0.png: 16 × 20 pixels, but" in refusal(load_train, tmp_path, "pictures")
    write(tmp_path / "cut.png", (tmp_path / "pictures" / "a.png").read_bytes()[:60])
    assert "cut.png: cannot be read as an image" in refusal(load_train, tmp_path, "cut.png")
    paint(0, 255).save(tmp_path / "film.gif", save_all=True, append_images=[paint(255, 0)])
    assert "2 frames" in refusal(load_train, tmp_path, "film.gif")
    monkeypatch.setattr("thali.pipeline.study.stimuli.pictures.MAX_IMAGE_PIXELS", 100)
    assert "past the limit" in refusal(load_train, tmp_path, "pictures")


@pytest.mark.parametrize(
    "values", [IMAGES.astype(bool), IMAGES.astype(">f4"), np.asfortranarray(IMAGES), IMAGES[:1], 0 * IMAGES]
)
def test_arrays_of_0_and_1_are_used_as_they_are(tmp_path, values):
    np.save(tmp_path / "a.npy", values)
    train, _ = load_train(tmp_path, "a.npy", "{polarity: dark_on_light}")
    np.testing.assert_array_equal(train.values, values)
    assert train.values.dtype == np.uint8 and train.values.flags.c_contiguous


def test_grey_arrays_are_read_like_pictures(tmp_path):
    np.save(tmp_path / "bytes.npy", [255 * (1 - SHAPE)])
    np.save(tmp_path / "shares.npy", [0.1 + 0.8 * SHAPE])
    np.testing.assert_array_equal(load_train(tmp_path, "bytes.npy")[0].values, [SHAPE])
    np.testing.assert_array_equal(load_train(tmp_path, "shares.npy", "{threshold: 0.5}")[0].values, [SHAPE])


@pytest.mark.parametrize("layout", [IMAGES, IMAGES.reshape(3, -1), np.moveaxis(IMAGES, 0, 2)])
def test_a_shape_folds_rows_and_finds_the_axis_of_objects(tmp_path, layout):
    savemat(tmp_path / "a.mat", {"X": layout, "names": np.array(NAMES, object), "count": 3})
    train, _ = load_train(tmp_path, "a.mat", "{shape: [5, 7]}")
    np.testing.assert_array_equal(train.values, IMAGES)
    assert train.names == NAMES


def test_one_of_several_arrays_must_be_chosen(tmp_path):
    np.savez(tmp_path / "a.npz", X=ROWS, Y=IMAGES, names=NAMES)
    assert "several arrays: 'X', 'Y'" in refusal(load_train, tmp_path, "a.npz")
    train, _ = load_train(tmp_path, "{path: a.npz, array: X}")
    assert (train.values.shape, train.names) == ((3, 1, 4), NAMES)
    savemat(tmp_path / "a.mat", {"X": csc_matrix(ROWS.astype(float))})
    np.testing.assert_array_equal(load_train(tmp_path, "a.mat")[0].values[:, 0], ROWS)


def spoiled(value):
    values = IMAGES.astype(float)
    values[1, 2, 3] = value
    return values


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (spoiled(np.nan), "object 2, row 3, column 4 (counting from 1) is nan"),
        (spoiled(np.inf), "is inf"),
        (spoiled(-1), "is -1"),
        (spoiled(2), "is 2: expected 0 or 1"),
        (np.ones(4), "shape (4,)"),
        (np.ones((2, 4, 4, 3)), "shape (2, 4, 4, 3)"),
        (np.ones((0, 4, 4)), "shape (0, 4, 4)"),
        (np.array([["a"]]), "no array of real numbers"),
        (np.array([[1], [1, 0]], object), "never loaded"),
    ],
)
def test_bad_arrays_are_refused(tmp_path, values, message):
    np.save(tmp_path / "a.npy", values)
    assert message in refusal(load_train, tmp_path, "a.npy")


BARE, NAMED = pd.DataFrame(ROWS), pd.DataFrame(ROWS, NAMES, list("abcd"))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (BARE.to_csv(index=False, header=False), ("0", "1", "2")),
        (BARE.to_csv(index=False), ("0", "1", "2")),
        (BARE.to_csv(), ("0", "1", "2")),
        (BARE.astype(float).to_csv(index=False, header=False, sep=";", decimal=","), ("0", "1", "2")),
        (BARE.to_csv(index=False, header=False, sep=" ", float_format="%.18e"), ("0", "1", "2")),
        (BARE.astype(bool).to_csv(index=False, header=False), ("0", "1", "2")),
        (NAMED.to_csv(), NAMES),
        (NAMED.to_csv(header=False), NAMES),
        (NAMED.to_csv(index_label="animal"), NAMES),
        (NAMED.assign(Name=NAMES).to_csv(index=False), NAMES),
        (",left,,right,\n" + NAMED.to_csv(index_label="name"), NAMES),
        ("My stimuli\n\n" + NAMED.to_csv(sep="\t"), NAMES),
    ],
)
def test_a_table_has_one_object_a_row(tmp_path, text, names):
    write(tmp_path / "a.csv", text)
    train, _ = load_train(tmp_path, "a.csv")
    np.testing.assert_array_equal(train.values[:, 0], ROWS)
    assert train.names == names


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,0,1\n0,1,1\n", "row 2: 3 entries, where 2 are expected. The header may be too short"),
        ("1,0,1\n0,1\n1,1,1\n", "row 2: 2 entries, where 3 are expected"),
        ("1\n0,1,1\n1,1,1\n", "row 1: one number"),
        ("1,0,1\n0,,1\n", "object 2, pixel 2 (counting from 1) is nan"),
        ("NaN,NaN,NaN\n0,1,1\n", "object 1, pixel 1"),
        ("1,O,1\n0,1,1\n", "row 1, column 2: 'O' is not a number"),
        ("a,b,c\n", "no rows of numbers"),
    ],
)
def test_bad_tables_of_stimuli_are_refused(tmp_path, text, message):
    write(tmp_path / "a.csv", text)
    assert message in refusal(load_train, tmp_path, "a.csv")


def test_columns_of_remarks_are_left_out_and_named(tmp_path):
    write(tmp_path / "a.csv", NAMED.assign(remark="checked").to_csv())
    train, notes = load_train(tmp_path, "a.csv")
    np.testing.assert_array_equal(train.values[:, 0], ROWS)
    assert "3 objects of 4 values. Columns with no numbers were left out: 'remark'" in notes


def test_the_same_columns_in_another_order_are_refused(tmp_path):
    write(tmp_path / "a.csv", "name,fur,wings\ncow,1,0\ntit,0,1\n")
    write(tmp_path / "b.csv", "name,Wings,fur\nowl,1,0\nfox,0,1\n")
    assert "add `kind: table`" in refusal(load, tmp_path, "data: a.csv\ntest: b.csv")
    assert load(tmp_path, "kind: table\ndata: a.csv\ntest: b.csv").conditions["all"].test.values[0].tolist() == [0, 1]

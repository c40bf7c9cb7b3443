import numpy as np
import pytest
from PIL import Image

from tests.support.study_files import IMAGES, load, load_train, refusal, write


def save(path, lightness):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(lightness, np.uint8)).save(path)


@pytest.mark.parametrize(
    "source",
    [
        "{path: pictures/, labels: subfolders}",
        "[{path: pictures/A/, label: A}, {path: pictures/B/, label: B}]",
        "{path: train.npy, labels: [A, A, B]}",
        "{path: train.npy, labels: {2: B, 0: A, 1: A}}",
        "{path: all.npz, label_column: kind}",
        "{path: all.csv, label_column: kind}",
    ],
)
def test_every_way_to_label_gives_the_same(tmp_path, source):
    for index, (image, label) in enumerate(zip(IMAGES, "AAB", strict=True)):
        save(tmp_path / "pictures" / label / f"{index}.png", 255 - 255 * image)
    np.savez(tmp_path / "all.npz", X=IMAGES, kind=list("AAB"))
    rows = [
        ["kind", *(f"p{n}" for n in range(35))],
        *([x, *image.flat] for x, image in zip("AAB", IMAGES, strict=True)),
    ]
    write(tmp_path / "all.csv", "\n".join(",".join(map(str, row)) for row in rows))
    train, _ = load_train(tmp_path, source, "{shape: [5, 7], polarity: dark_on_light}")
    assert (train.categories, train.labels.tolist()) == (("A", "B"), [0, 0, 1])
    np.testing.assert_array_equal(train.values, IMAGES)


def test_test_items_are_asked_about_with_their_conditions_categories(tmp_path):
    np.save(tmp_path / "one.npy", IMAGES[:1])
    study = load(
        tmp_path,
        """
        conditions:
          a: {train: {path: train.npy, labels: [y, x, ""], repeat: 2}}
          b: {train: {path: train.npy, label: z}}
        test: [{path: one.npy, name: new, labels: each}, {path: one.npy, name: bare}]
        """,
    )
    a, b = study.conditions.values()
    assert a.train.labels.tolist() == [1, 0, -1] * 2
    assert (a.test.names, a.test.labels.tolist()) == (("new:x", "new:y", "bare"), [0, 1, -1])
    assert (b.test.names, b.test.categories) == (("new:z", "bare"), ("z",))


@pytest.mark.parametrize(
    ("train", "test", "message"),
    [
        ("labels: [A, B]", "", "2 labels for 3 images"),
        ("labels: {7: A}", "", "no image is called '7'"),
        ("labels: each", "", "is for test items"),
        ("label: A, labels: [A, A, A]", "", "not both"),
        ("label: A", "label: B", "'B' is not one of the condition's categories"),
        ("", "label: B", "none of its condition's training images has one"),
        ("name: one", "", "names one image, but there are 3"),
    ],
)
def test_bad_labels_are_refused(tmp_path, train, test, message):
    text = f"conditions: {{a: {{train: {{path: train.npy, {train}}}}}}}\ntest: {{path: train.npy, {test}}}"
    assert message in refusal(load, tmp_path, text)


def test_grey_levels_are_kept(tmp_path):
    save(tmp_path / "grey.png", [[255, 0, 204]])
    np.save(tmp_path / "real.npy", [[[-1.5, 0.25, 300]]])
    train, _ = load_train(tmp_path, "[grey.png, real.npy]", "{grey: true, polarity: dark_on_light}")
    np.testing.assert_allclose(train.values, [[[0, 1, 0.2]], [[-1.5, 0.25, 300]]], atol=1e-6)


def test_images_are_laid_out_from_pieces(tmp_path):
    source = "{pieces: train.npy, grid: [2, 3], rows: [[s, 1, 2, 3], [t, 0, 1, 1], [s, 2, 1, 2]]}"
    train, _ = load_train(tmp_path, source)
    blank = np.zeros_like(IMAGES[0])
    assert train.names == ("s", "t")
    np.testing.assert_array_equal(train.values[0], np.block([[blank, IMAGES[2], blank], [blank, blank, IMAGES[1]]]))
    assert "0 is not a whole number from 1 to 2" in refusal(load_train, tmp_path, source.replace("0, 1, 1", "0, 0, 1"))
    assert "in this place already" in refusal(load_train, tmp_path, source.replace("2, 1, 2", "2, 2, 3"))


def test_a_folder_of_categories_without_its_key_is_explained(tmp_path):
    save(tmp_path / "pictures" / "A" / "0.png", 255 - 255 * IMAGES[0])
    assert "subfolders are not searched: 'A'" in refusal(load_train, tmp_path, "pictures")
    assert "is not one of 'subfolders'" in refusal(load_train, tmp_path, "{path: pictures, labels: subfolder}")

import numpy as np
import pytest
from PIL import Image

from tests.support.study_files import IMAGES, load_train, refusal


def enlarged(folder, size, method=Image.Resampling.NEAREST, ending="png"):
    (folder / "big").mkdir()
    for number, image in enumerate(IMAGES):
        Image.fromarray(255 - 255 * image).resize(size[::-1], method).save(folder / "big" / f"{number}.{ending}")
    return "big"


@pytest.mark.parametrize("shrink", ["20", "[5, 7]", "auto"])
def test_enlarged_pictures_shrink_to_their_design(tmp_path, shrink):
    train, _ = load_train(tmp_path, enlarged(tmp_path, (100, 140)), f"{{shrink: {shrink}}}")
    np.testing.assert_array_equal(train.values, IMAGES)


def test_blurred_pictures_of_any_size_shrink_too(tmp_path):
    source = enlarged(tmp_path, (93, 151), Image.Resampling.BICUBIC, "jpg")
    np.testing.assert_array_equal(load_train(tmp_path, source, "{shrink: [5, 7]}")[0].values, IMAGES)
    assert "cannot be divided by images.shrink, 20" in refusal(load_train, tmp_path, source, "{shrink: 20}")
    assert "is less than images.shrink" in refusal(load_train, tmp_path, source, "{shrink: [100, 7]}")


def test_arrays_shrink_and_grey_levels_are_averaged(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[[0, 1, 1, 1], [0, 0, 1, 0]]]))
    assert load_train(tmp_path, "a.npy", "{shrink: 2}")[0].values.tolist() == [[[0, 1]]]
    assert load_train(tmp_path, "a.npy", "{shrink: 2, grey: true}")[0].values.tolist() == [[[0.25, 0.75]]]


def test_large_pictures_of_blocks_get_a_note(tmp_path):
    train, notes = load_train(tmp_path, enlarged(tmp_path, (100, 140)))
    assert train.values.shape == (3, 100, 140) and "blocks of 20 × 20 pixels" in notes

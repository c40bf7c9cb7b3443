"""Binary images and tables as the noisy-OR models take them: one row of pixels per object, and then its label bits."""

from typing import NamedTuple

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import SettingError
from thali.model.encoding import flatten, image_shape, require_columns

MISSING = -1
_NOT_BINARY = "model: the noisy-OR models need one or more images whose pixels are 0 or 1"


class Pixels(NamedTuple):
    values: np.ndarray  # (objects, height × width + label bits), of 0, 1 and MISSING
    shape: tuple[int, int]

    @property
    def labelled(self) -> bool:
        return self.values.shape[1] > self.shape[0] * self.shape[1]

    @property
    def complete(self) -> bool:
        return not (self.values == MISSING).any()

    @property
    def images(self) -> np.ndarray:
        """(objects, height, width) of complete objects. With label bits, each is a single row."""
        return (self.values[:, None] if self.labelled else self.values.reshape(-1, *self.shape)).astype(np.uint8)


def as_pixels(rows: np.ndarray, shape: tuple[int, int]) -> Pixels:
    if not (np.isin(rows, (0, 1)) | np.isnan(rows)).all():
        raise SettingError(f"{_NOT_BINARY}; model=linear_gaussian takes grey levels")
    return Pixels(np.nan_to_num(rows, nan=MISSING).astype(np.int8), shape)


def read_pixels(model: str, objects: Objects, label_bits: int) -> Pixels:
    if objects.kind == "images" and (objects.values.ndim != 3 or not objects.values.size):
        raise SettingError(_NOT_BINARY)
    require_columns(model, objects, "binary")
    values = objects.values
    if values.dtype == np.uint8 and values.size and not objects.categories and values.max() <= 1:
        # Going through floats, as labels and missing entries must, would cost several sweeps.
        return Pixels(values.reshape(len(values), -1).astype(np.int8), image_shape(objects))
    return as_pixels(flatten(objects, label_bits), image_shape(objects))


def log_entries(pixels: np.ndarray, chances_on: np.ndarray) -> np.ndarray:
    """log P(each row's entries that are not missing), given each entry's chance of being on."""
    return np.log(np.where(pixels == MISSING, 1, np.where(pixels, chances_on, 1 - chances_on))).sum(-1)


def one_pixel() -> Objects:
    """The smallest data that the feature models take, for warming up."""
    return Objects(np.ones((1, 1, 1), np.uint8))

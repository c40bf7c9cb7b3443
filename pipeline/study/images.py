"""The stimuli of a study of `kind: images`, from picture files or arrays."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from thali.model.protocol import Objects
from thali.pipeline.errors import InputError, listing
from thali.pipeline.study.arrays import read_array
from thali.pipeline.study.fields import Field
from thali.pipeline.study.files import find_files, stem, suffix
from thali.pipeline.study.ink import POLARITIES, Ink, edge_share
from thali.pipeline.study.pictures import PICTURE_SUFFIXES, read_picture, require_image_size

MAX_STUDY_PIXELS = 100_000_000


@dataclass(frozen=True)
class _Stack:
    """The images of one file."""

    path: Path
    values: np.ndarray  # (images, height, width): lightness, or 0 and 1 that are used as they are
    opacity: np.ndarray | None  # None where the values are used as they are
    names: Sequence[str] | None


def read_images(
    train: Sequence[Field], test: Sequence[Field], settings: Field, folder: Path, notes: list[str]
) -> list[Objects]:
    """The objects that each `train:` stands for, and then those of each `test:`."""
    reader = _Reader(settings, folder, notes)
    sets = [reader.read(field) for field in (*train, *test)]
    everything = [stack for stacks in sets for stack in stacks]
    _require_one_size(everything)
    grey = [stack for stacks in sets[: len(train)] for stack in stacks if stack.opacity is not None]
    ink = reader.judge_ink(grey or [stack for stack in everything if stack.opacity is not None])
    objects = [_join(stacks, ink) for stacks in sets]

    height, width = everything[0].values.shape[1:]
    rule = ink or "arrays of 0 and 1 were used as they are"
    notes.append(f"Images are {height} × {width} pixels (height × width); {rule}.")
    if ink:
        notes += _doubts(sets, objects)
    return objects


class _Reader:
    def __init__(self, settings: Field, folder: Path, notes: list[str]) -> None:
        self.settings, self.folder, self.notes = settings, folder, notes
        self.pixels = 0
        given = settings.keys(("threshold", "polarity", "shape"))
        self.polarity = given["polarity"].choice(POLARITIES) if "polarity" in given else None
        self.threshold = given["threshold"].number() if "threshold" in given else None
        if self.threshold is not None and not 0 < self.threshold < 1:
            raise given["threshold"].error("must lie between 0 (black) and 1 (white)")
        self.shape = _shape(given["shape"]) if "shape" in given else None

    def read(self, field: Field) -> list[_Stack]:
        stacks = []
        for entry in field.each():
            keys = entry.keys(("path", "array"), ("path",)) if isinstance(entry.value, dict) else {"path": entry}
            if not keys["path"].text():
                raise entry.error("the path is empty")
            for path in find_files(keys["path"].text(), self.folder, PICTURE_SUFFIXES, self.notes)[0]:
                stacks.append(self._file(path, keys["array"].text() if "array" in keys else None))
                self.pixels += stacks[-1].values.size
                if self.pixels > MAX_STUDY_PIXELS:
                    raise InputError(f"{path}: the study's images are past the limit of {MAX_STUDY_PIXELS:,} pixels")
        if not stacks:
            raise field.error("the list is empty")
        return stacks

    def _file(self, path: Path, array: str | None) -> _Stack:
        if suffix(path) in PICTURE_SUFFIXES:
            lightness, opacity = read_picture(path)
            return _Stack(path, self._stacked(path, lightness[None]), opacity[None], [stem(path)])
        values, names = read_array(path, array, self.notes)
        values = self._stacked(path, values)
        require_image_size(path, *values.shape[1:])
        if names is not None and len(names) != len(values):
            raise InputError(f"{path}: {len(names)} names for {len(values)} objects")
        if ((values == 0) | (values == 1)).all():
            return _Stack(path, values, None, names)
        return _Stack(path, self._lightness(path, values), np.ones(values.shape, np.float32), names)

    def _stacked(self, path: Path, values: np.ndarray) -> np.ndarray:
        if values.ndim not in (2, 3) or not values.size:
            raise InputError(
                f"{path}: the array has shape {values.shape}; expected (objects, height, width) or (objects, pixels)"
            )
        if self.shape is None:
            return values if values.ndim == 3 else values[:, None, :]
        if values.shape[1:] in (self.shape, (self.shape[0] * self.shape[1],)) or values.shape == self.shape:
            return values.reshape(-1, *self.shape)
        if values.shape[:2] == self.shape:  # MATLAB's habit
            return np.moveaxis(values, 2, 0)
        raise InputError(f"{path}: the shape {values.shape} does not fit images.shape {list(self.shape)}")

    def _lightness(self, path: Path, values: np.ndarray) -> np.ndarray:
        def refuse(wrong: np.ndarray, problem: str) -> None:
            if wrong.any():
                image, row, column = np.argwhere(wrong)[0]
                pixel = f"row {row + 1}, column {column + 1}" if values.shape[1] > 1 else f"pixel {column + 1}"
                place = f"object {image + 1}, {pixel} (counting from 1)"
                raise InputError(f"{path}: {place} is {values[image, row, column]:g}: {problem}")

        refuse(np.isnan(values), "pixels must not be NaN or missing")
        refuse((values < 0) | (values > 255), "pixels must be 0 or 1, or grey levels up to 1 or up to 255")
        if self.threshold is None and not ((values == 0) | (values == 255)).all():
            refuse((values != 0) & (values != 1), "expected 0 or 1. For grey levels, add `images: {threshold: 0.5}`.")
        return values.astype(np.float32) / (255 if values.max() > 1 else 1)

    def judge_ink(self, grey: list[_Stack]) -> Ink | None:
        if not grey:
            return None
        lightness = np.concatenate([stack.values for stack in grey])
        opacity = np.concatenate([stack.opacity for stack in grey if stack.opacity is not None])
        try:
            return Ink.judge(lightness, opacity, self.threshold, self.polarity)
        except InputError as error:
            raise self.settings.error(str(error)) from None


def _shape(field: Field) -> tuple[int, int]:
    match field.typed():
        case [int(height), int(width)] if height > 0 and width > 0:
            return height, width
    raise field.error("expected [height, width]")


def _require_one_size(stacks: list[_Stack]) -> None:
    usual = Counter(stack.values.shape[1:] for stack in stacks).most_common(1)[0][0]
    example = next(stack for stack in stacks if stack.values.shape[1:] == usual)
    for stack in stacks:
        if (size := stack.values.shape[1:]) != usual:
            hint = (
                " To fold rows into images, add `images: {shape: [height, width]}`." if 1 in (size[0], usual[0]) else ""
            )
            raise InputError(
                f"{stack.path}: {size[0]} × {size[1]} pixels, but {example.path} has {usual[0]} × {usual[1]}. "
                f"All of a study's images must have the same size.{hint}"
            )


def _join(stacks: list[_Stack], ink: Ink | None) -> Objects:
    images: list[np.ndarray] = []
    names: list[str] = []
    for stack in stacks:
        images.append(ink.apply(stack.values, stack.opacity) if ink and stack.opacity is not None else stack.values)
        names += stack.names or [str(len(names) + index) for index in range(len(stack.values))]
    return Objects(np.ascontiguousarray(np.concatenate(images), np.uint8), tuple(names), "images")


def _doubts(sets: list[list[_Stack]], objects: list[Objects]) -> list[str]:
    """Images that may have come out otherwise than their maker meant."""
    blank: dict[str, None] = {}
    reversed_: dict[str, None] = {}
    for stacks, joined in zip(sets, objects, strict=True):
        paths = [stack.path for stack in stacks for _ in stack.values]
        area, edge = joined.values.mean(axis=(1, 2)), edge_share(joined.values)
        blank |= {paths[index].name: None for index in np.flatnonzero(area == 0)}
        reversed_ |= {paths[index].name: None for index in np.flatnonzero((area > 0.5) & (edge > 0.9))}
    found = (
        ("came out blank", blank),
        ("came out mostly on, edge included, and may have the other polarity", reversed_),
    )
    return [f"Images in these files {problem}: {listing(files, 5)}." for problem, files in found if files]

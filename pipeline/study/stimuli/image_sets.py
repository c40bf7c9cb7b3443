"""The stimuli of a study of `kind: images`, from picture files or arrays."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thali.core.objects import Objects
from thali.pipeline.errors import InputError, listing
from thali.pipeline.study.fields import Field
from thali.pipeline.study.slips import Slip
from thali.pipeline.study.stimuli.ink import POLARITIES, Ink, edge_share
from thali.pipeline.study.stimuli.labels import LABEL_KEYS, Label, by_subfolder, written_labels
from thali.pipeline.study.stimuli.look_up import Catalogue, Chosen, looks_up
from thali.pipeline.study.stimuli.pictures import PICTURE_SUFFIXES, read_picture, require_image_size
from thali.pipeline.study.stimuli.pieces import lay_out
from thali.pipeline.study.stimuli.shrink import Shrink, averaged
from thali.pipeline.study.tables.arrays import read_array
from thali.pipeline.study.tables.codes import Codes
from thali.pipeline.study.tables.files import find_files, stem, subfolders, suffix
from thali.pipeline.study.tables.records import Sources
from thali.pipeline.study.tables.values import clean, is_missing

MAX_STUDY_PIXELS = 100_000_000
_SOURCE_KEYS = ("path", "beside", "array", "name", "repeat", *LABEL_KEYS)
_LIBRARY_KEYS = ("path", "beside", "array", "name_arrays")
_SETTINGS = ("threshold", "polarity", "background", "shape", "grey", "categories", "shrink", "library")


@dataclass(frozen=True)
class _Stack:
    """The images of one file."""

    path: Path
    values: np.ndarray  # (images, height, width): lightness, or 0 and 1 that are used as they are
    opacity: np.ndarray | None  # None where the values are used as they are
    names: Sequence[str] | None
    labels: Sequence[Label]


class ImageSet(NamedTuple):
    images: Objects
    labels: list[Label]


def read_images(
    train: Sequence[Field | Chosen], test: Sequence[Field | Chosen], settings: Field, sources: Sources
) -> list[ImageSet]:
    """The images that each `train:` stands for, and then those of each `test:`."""
    reader, notes = _ImageReader(settings, sources), sources.notes
    sets = [reader.read(own if isinstance(own, Chosen) else Chosen(own)) for own in (*train, *test)]
    everything = [stack for stacks in sets for stack in stacks]
    _require_one_size(everything)
    grey = [stack for stacks in sets[: len(train)] for stack in stacks if stack.opacity is not None]
    ink = reader.judge_ink(grey or [stack for stack in everything if stack.opacity is not None])
    objects = [_join(stacks, ink, reader.grey) for stacks in sets]
    objects = reader.shrink.finish(objects, notes)

    height, width = objects[0].values.shape[1:]
    rule = ink or "arrays of 0 and 1 were used as they are"
    if reader.background is not None and not ink:
        rule = f"every value but {reader.background:g} is ink"
    if reader.grey:
        rule = (
            f"grey levels are amounts of ink, with polarity {ink.polarity}" if ink else "arrays were used as they are"
        )
    notes.append(f"Images are {height} × {width} pixels (height × width); {rule}.")
    if ink and not reader.grey:
        notes += _doubts(sets, objects)
    labels = [[label for stack in stacks for label in stack.labels] for stacks in sets]
    return list(map(ImageSet, objects, labels))


class _ImageReader:
    def __init__(self, settings: Field, sources: Sources) -> None:
        self.settings, self.sources, self.notes = settings, sources, sources.notes
        self.pixels = 0
        self.headers: dict[frozenset[str], tuple[Path, tuple[str, ...]]] = {}
        given = settings.keys(_SETTINGS)
        self.categories = Codes(given["categories"].texts() if "categories" in given else ())
        self.shrink = Shrink.parse(given["shrink"]) if "shrink" in given else Shrink()
        self.grey = "grey" in given and given["grey"].flag()
        self.polarity = given["polarity"].choice(POLARITIES) if "polarity" in given else None
        self.threshold = given["threshold"].number() if "threshold" in given else None
        if self.threshold is not None and not 0 < self.threshold < 1:
            raise given["threshold"].error("must lie between 0 (black) and 1 (white)")
        self.shape = given["shape"].size() if "shape" in given else None
        self.background = given["background"].number() if "background" in given else None
        if self.background is not None and self.grey:
            raise given["background"].error("makes every pixel ink or not, so it cannot be combined with `grey`")
        self.library = given.get("library")

    def read(self, chosen: Chosen) -> list[_Stack]:
        if chosen.field.value == []:
            raise chosen.field.error("the list is empty")
        stacks = []
        for listed in chosen.field.each():
            stacks += self._looked_up(listed, chosen) if looks_up(listed) else self._source(listed)
        return stacks

    def _looked_up(self, listed: Field, chosen: Chosen) -> list[_Stack]:
        if chosen.rows is None:
            raise listed.error("`look_up` is for `train` and `test`")
        if self.library is None:
            raise listed.error("`look_up` needs images to look among. Add `images: {library: PATH}`.")
        (images, catalogue), stacks = self._library, []
        for records in chosen.rows_of(listed):
            for position, name, label in catalogue.find(records):
                stacks.append(replace(images[position], names=[name], labels=[self._label(label)]))
                self._count(stacks[-1].path, stacks[-1].values.size)
        return stacks

    @cached_property
    def _library(self) -> tuple[list[_Stack], Catalogue]:
        """Each of its images by itself, and their names."""
        assert self.library
        stacks = []
        for listed in self.library.each():
            given = listed.keys(_LIBRARY_KEYS) if isinstance(listed.value, dict) else {"path": listed}
            stacks += self._files(listed, given)
        if not stacks:
            raise self.library.error("the list is empty")
        images = [
            replace(stack, values=stack.values[[i]], opacity=None if stack.opacity is None else stack.opacity[[i]])
            for stack in stacks
            for i in range(len(stack.values))
        ]
        return images, Catalogue(_names(stacks), str(stacks[0].path) if len(stacks) == 1 else "images.library")

    def _source(self, listed: Field) -> list[_Stack]:
        if isinstance(listed.value, dict) and "pieces" in listed.value:
            given, stacks = listed.value, [self._laid_out(listed)]
        else:
            given = listed.keys(_SOURCE_KEYS) if isinstance(listed.value, dict) else {"path": listed}
            stacks = self._files(listed, given)
        names = _names(stacks)
        if "name" in given:
            if len(names) > 1:
                raise given["name"].error(f"names one image, but there are {len(names)}")
            stacks = [replace(stacks[0], names=[clean(given["name"].text())])]
        labels = iter(written_labels(given, names, [label for stack in stacks for label in stack.labels]))
        stacks = [replace(stack, labels=[next(labels) for _ in stack.labels]) for stack in stacks]
        repeat = given["repeat"].count(1) if "repeat" in given else 1
        self._count(stacks[0].path, (repeat - 1) * sum(stack.values.size for stack in stacks))
        return stacks * repeat

    def _count(self, path: Path, pixels: int) -> None:
        self.pixels += pixels
        if self.pixels > MAX_STUDY_PIXELS:
            raise InputError(f"{path}: the study's images are past the limit of {MAX_STUDY_PIXELS:,} pixels")

    def _laid_out(self, listed: Field) -> _Stack:
        settings = {key: value for key, value in self.settings.mapping().items() if key != "shape"}
        if self.shrink.is_automatic:  # the laid-out images are shrunk with the study's others
            del settings["shrink"]
        [pieces] = read_images([listed.mapping()["pieces"]], [], replace(self.settings, value=settings), self.sources)
        once = replace(listed, value={key: value for key, value in listed.mapping().items() if key != "repeat"})
        values, names = lay_out(once, pieces.images, self.sources)
        self._count(self.sources.study, values.size)
        return _Stack(self.sources.study, values, None, names, [""] * len(names))

    def _files(self, listed: Field, given: Mapping[str, Field]) -> list[_Stack]:
        name, folder = self.sources.path(listed, given)
        places = [(name, folder, "")]
        if by_subfolder(given):
            places = [(inner.name, inner.parent, clean(inner.name)) for inner in subfolders(name, folder)]
        stacks = []
        for name, folder, label in places:
            for path in find_files(name, folder, PICTURE_SUFFIXES, self.notes)[0]:
                stacks.append(self._shrunk(self._file(path, given, label)))
                self._count(path, stacks[-1].values.size)
        return stacks

    def _file(self, path: Path, given: Mapping[str, Field], label: str) -> _Stack:
        array, label_column = (given[key].text() if key in given else None for key in ("array", "label_column"))
        if suffix(path) in PICTURE_SUFFIXES:
            if label_column:
                raise given["label_column"].error(f"{path.name} is a picture, which has no columns")
            lightness, opacity = read_picture(path)
            return _Stack(path, self._stacked(path, lightness[None]), opacity[None], [stem(path)], [label])
        name_arrays = given["name_arrays"].texts() if "name_arrays" in given else ()
        values, names, found, columns = read_array(path, array, label_column, self.notes, name_arrays)
        self._require_one_order(path, columns)
        values = self._stacked(path, values)
        require_image_size(path, *values.shape[1:])
        for what, texts in (("names", names), ("labels", found)):
            if texts is not None and len(texts) != len(values):
                raise InputError(f"{path}: {len(texts)} {what} for {len(values)} objects")
        labels = [label] * len(values) if found is None else [self._label(text) for text in found]
        _refuse(path, values, ~np.isfinite(values), "pixels must not be NaN or missing, nor infinite")
        if self.background is not None:
            values = values != self.background
            if values.all():
                self.notes.append(Slip(f"{path.name}: no pixel has the background's value, {self.background:g}."))
        if self.grey or ((values == 0) | (values == 1)).all():
            return _Stack(path, values, None, names, labels)
        return _Stack(path, self._lightness(path, values), np.ones(values.shape, np.float32), names, labels)

    def _label(self, text: str) -> str:
        return text if self.categories.has(text) or not is_missing(text) else ""

    def _shrunk(self, stack: _Stack) -> _Stack:
        if (size := self.shrink.size_for(stack.path, *stack.values.shape[1:])) is None:
            return stack
        if stack.opacity is None:
            values = averaged(stack.values, size)
            return replace(stack, values=values if self.grey else values >= 0.5)
        # A transparent pixel's own lightness means nothing.
        opacity = averaged(stack.opacity, size)
        return replace(
            stack, values=averaged(stack.values * stack.opacity, size) / np.maximum(opacity, 1e-6), opacity=opacity
        )

    def _require_one_order(self, path: Path, columns: tuple[str, ...]) -> None:
        first, order = self.headers.setdefault(frozenset(columns), (path, columns))
        if len(columns) == len(order) and columns != order:
            raise InputError(
                f"{path}: has the columns of {first} in another order, and a study of images reads them by position. "
                "Put them in one order, or add `kind: table` to match them by name."
            )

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
        _refuse(
            path, values, (values < 0) | (values > 255), "pixels must be 0 or 1, or grey levels up to 1 or up to 255"
        )
        if self.threshold is None and not ((values == 0) | (values == 255)).all():
            advice = "For grey levels, add `images: {threshold: 0.5}`, or `images: {grey: true}` to keep them."
            _refuse(path, values, (values != 0) & (values != 1), f"expected 0 or 1. {advice}")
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


def _refuse(path: Path, values: np.ndarray, wrong: np.ndarray, problem: str) -> None:
    if wrong.any():
        image, row, column = np.argwhere(wrong)[0]
        pixel = f"row {row + 1}, column {column + 1}" if values.shape[1] > 1 else f"pixel {column + 1}"
        place = f"object {image + 1}, {pixel} (counting from 1)"
        raise InputError(f"{path}: {place} is {values[image, row, column]:g}: {problem}")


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


def _names(stacks: list[_Stack]) -> list[str]:
    names: list[str] = []
    for stack in stacks:
        names += stack.names or [str(len(names) + index) for index in range(len(stack.values))]
    return names


def _join(stacks: list[_Stack], ink: Ink | None, grey: bool) -> Objects:
    convert = (ink.amount if grey else ink.apply) if ink else None
    images = [convert(s.values, s.opacity) if convert and s.opacity is not None else s.values for s in stacks]
    values = np.ascontiguousarray(np.concatenate(images), np.float64 if grey else np.uint8)
    return Objects(values, tuple(_names(stacks)), "images")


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

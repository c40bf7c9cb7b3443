"""Pictures that were enlarged for the screen, at the size at which they were designed."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from thali.core.objects import Objects
from thali.pipeline.errors import InputError
from thali.pipeline.study.fields import Field
from thali.pipeline.study.slips import Slip

LARGE_PIXELS = 64 * 64  # a smaller image may well be drawn in blocks on purpose


@dataclass(frozen=True)
class Shrink:
    factor: int = 1
    size: tuple[int, int] | None = None
    is_automatic: bool = False

    @classmethod
    def parse(cls, field: Field) -> "Shrink":
        if isinstance(field.value, list):
            return cls(size=field.size())
        if field.text() == "auto":
            return cls(is_automatic=True)
        if not field.text().isdecimal():
            raise field.error(f"expected a factor such as 8, a size such as [10, 35], or auto, not {field.text()!r}")
        return cls(field.count(1))

    def size_for(self, path: Path, height: int, width: int) -> tuple[int, int] | None:
        """None where this file's images stay as they are."""
        if height % self.factor or width % self.factor:
            raise InputError(
                f"{path}: {height} × {width} pixels cannot be divided by images.shrink, {self.factor}. "
                "Give the size that you want, as in `shrink: [10, 35]`."
            )
        size = self.size or (height // self.factor, width // self.factor)
        if size[0] > height or size[1] > width:
            raise InputError(f"{path}: {height} × {width} pixels is less than images.shrink, {list(size)}")
        if self.size and size[0] != size[1] and height * size[0] == width * size[1]:
            raise InputError(
                f"{path}: images.shrink is [height, width], so {height} × {width} pixels need {list(size[::-1])}"
            )
        return None if size == (height, width) else size

    def finish(self, sets: list[Objects], notes: list[str]) -> list[Objects]:
        """Shrink all of a study's images if that is left to Thali, or else say so if it could be done."""
        if not self.is_automatic and sets[0].values[0].size <= LARGE_PIXELS:
            return sets
        side = _block_side([images.values for images in sets])
        if self.is_automatic and side == 1:
            notes.append(
                Slip("images.shrink found no exact enlargement, so nothing was shrunk. Give a factor or a size.")
            )
        elif self.is_automatic:
            notes.append(f"The images are made of blocks of {side} × {side} pixels, and each became one pixel.")
            return [replace(images, values=np.ascontiguousarray(images.values[:, ::side, ::side])) for images in sets]
        elif side > 1:
            notes.append(
                f"The images are made of blocks of {side} × {side} pixels, and models count every pixel as evidence. "
                "If they were enlarged for the screen, add `images: {shrink: auto}`."
            )
        return sets


def averaged(images: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Each new pixel is the mean of the area that it covers."""
    rows, columns = (_shares(old, new) for old, new in zip(images.shape[1:], size, strict=True))
    return (rows @ images @ columns.T).round(6).astype(np.float32 if images.dtype == np.float32 else float)


def _shares(old: int, new: int) -> np.ndarray:
    """(new, old): how much of each new pixel an old one fills."""
    edges = np.linspace(0, old, new + 1)[:, None]
    overlap = np.minimum(edges[1:], np.arange(1, old + 1)) - np.maximum(edges[:-1], np.arange(old))
    return overlap.clip(0) * new / old


def _block_side(stacks: list[np.ndarray]) -> int:
    """The side of the largest squares within which no image changes."""
    edges = list(stacks[0].shape[1:])
    for stack in stacks:
        edges += list(1 + np.flatnonzero((stack[:, 1:] != stack[:, :-1]).any(axis=(0, 2))))
        edges += list(1 + np.flatnonzero((stack[:, :, 1:] != stack[:, :, :-1]).any(axis=(0, 1))))
    return int(np.gcd.reduce(edges))

"""Transformations as maps of pixel indices: each pixel of an object reads one pixel of the feature's image, or none.

A feature has a type, rotating or scaling, and each owner places it by one of that type's transformations. That is a
warp and then a shift. A warp is a rotation or scaling about the image's centre, to the nearest pixel, of the image or
of its mirror image.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from thali.core.validate import SettingError, require_between, require_choice

_MOVING_AXES = {"both": (True, True), "horizontal": (False, True), "vertical": (True, False), "none": (False, False)}
TRANSLATIONS = tuple(_MOVING_AXES)
EDGES = ("wrap", "clip")
# The signs that each choice gives to the rows and columns of the image, and of its mirror image.
MIRRORS = {"none": ((1, 1),), "left_right": ((1, 1), (1, -1)), "up_down": ((1, 1), (-1, 1))}
# Austerweil & Griffiths (2010), Experiment 2.
PUBLISHED = {
    "rotations": (0, 15, 30, 45),
    "scales": ("3/8", "3/7", "3/5", "5/7", 1, "7/5", "11/7", "5/3", "11/5", "7/3", "11/3"),
}
MOST_AT_ONCE = 256  # transformations whose maps are worked out together, which bounds the working space
Amounts = Sequence[float | str] | str | None


def read_amounts(name: str, given: Amounts) -> tuple[float, ...]:
    """The angles or scales that `model.rotations` or `model.scales` names, with the identity first."""
    if given is None:
        return ()
    listed = PUBLISHED[name] if given == "published" else given
    try:
        amounts = [] if isinstance(listed, str) else [float(Fraction(str(amount))) for amount in listed]
    except (TypeError, ValueError, ArithmeticError):
        amounts = []
    if not amounts or (name == "scales" and min(amounts) <= 0):
        example = "scales above 0, such as [2/3,1,1.5]" if name == "scales" else "degrees, such as [0,15,30]"
        raise SettingError(f"model.{name} must be null, published or a list of {example}, not {given!r}")
    amounts = amounts if name == "scales" else [amount % 360 for amount in amounts]
    if len(set(amounts)) < len(amounts):
        raise SettingError(f"model.{name} has the same transformation twice: {given!r}")
    return tuple(sorted(amounts, key=lambda amount: (amount != (name == "scales"), amount)))


def count_shifts(translations: str, shape: tuple[int, ...], stride: int = 1) -> tuple[int, int]:
    """How many shifts there are down, and across."""
    down, across = _MOVING_AXES[translations]
    return shape[0] if down else 1, shape[1] // stride if across else 1


class Transformations(NamedTuple):
    """Numbered by type, angle or scale, mirror image, and shift down and across. So 0 is the identity, if any is."""

    translations: str = "none"
    edges: str = "wrap"
    rotations: tuple[float, ...] = ()  # degrees anticlockwise
    scales: tuple[float, ...] = ()
    pi: float = 0.5  # the chance that a feature is of the rotating type, where there are both
    mirror: str = "none"
    stride: int = 1  # the columns by which one shift across moves an image; above 1 only for shifts that wrap

    @property
    def only_shifts(self) -> bool:
        return not (self.rotations or self.scales) and self.mirror == "none"

    @property
    def warps(self) -> np.ndarray:
        """(warps, 2, 2): from a pixel's row and column about the centre, to those of the pixel that it reads."""
        amounts = [(angle, 1.0) for angle in self.rotations] + [(0.0, scale) for scale in self.scales] or [(0.0, 1.0)]
        angle, scale = np.array(amounts).T
        cos, sin = np.cos(np.radians(angle)) / scale, np.sin(np.radians(angle)) / scale
        unmirrored = np.array([[cos, sin], [-sin, cos]]).transpose(2, 0, 1)
        return (unmirrored[:, None] * np.array(MIRRORS[self.mirror])[:, :, None]).reshape(-1, 2, 2)

    def is_group(self, shape: tuple[int, ...]) -> bool:
        """Whether each permutes the pixels of such an image, and any two in turn are another of them."""
        if self.scales or (self.edges != "wrap" and self.translations != "none"):
            return False
        axes_alike = shape[0] == shape[1] and self.translations in ("both", "none")
        return self.rotations in ((), (0,), (0, 180)) or (self.rotations == (0, 90, 180, 270) and axes_alike)

    @property
    def type_chances(self) -> np.ndarray:
        return np.array([self.pi, 1 - self.pi] if self.rotations and self.scales else [1.0])

    def bounds(self, shape: tuple[int, ...]) -> np.ndarray:
        """Type t has the transformations from bounds[t] to bounds[t + 1] − 1."""
        sizes = [len(amounts) for amounts in (self.rotations, self.scales) if amounts] or [1]
        shifts = np.prod(count_shifts(self.translations, shape, self.stride))
        return np.cumsum([0, *sizes]) * len(MIRRORS[self.mirror]) * shifts

    def sources(self, shape: tuple[int, ...], pixels: int, which: np.ndarray) -> np.ndarray:
        """(which, pixels): the feature's pixel that each of an object's reads, or `pixels` for none.

        Pixels past height × width are label bits, which stay where they are.
        """
        if len(which) > MOST_AT_ONCE:
            pieces = np.array_split(which, 1 + len(which) // MOST_AT_ONCE)
            return np.vstack([self.sources(shape, pixels, piece) for piece in pieces])
        height, width = shape
        down, across = count_shifts(self.translations, shape, self.stride)
        to_row, to_column = self.warps[which // (down * across)].transpose(1, 2, 0)[..., None, None]
        rows = self._unshifted(height, which // across % down)[:, :, None] - (height - 1) / 2
        columns = self._unshifted(width, which % across * self.stride)[:, None, :] - (width - 1) / 2
        # The small term settles ties the same way on every machine.
        row = np.floor(rows * to_row[0] + columns * to_row[1] + height / 2 + 1e-9)
        column = np.floor(rows * to_column[0] + columns * to_column[1] + width / 2 + 1e-9)
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        found = np.tile(np.arange(pixels, dtype=np.uint32), (len(which), 1))
        found[:, : height * width] = np.where(inside, row * width + column, pixels).reshape(len(which), height * width)
        return found

    def canvases(self, shape: tuple[int, ...], sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From the `sources` of all: a map for each warp, of which each shift's is a window; and their corners."""
        counts = count_shifts(self.translations, shape)
        firsts = [self._unshifted(size, np.arange(count))[:, 0] for size, count in zip(shape, counts, strict=True)]
        corners = [(first - 1) % len(first) if self.edges == "wrap" else first - first.min() for first in firsts]
        windows = np.stack(np.meshgrid(*corners, indexing="ij"), -1).reshape(-1, 2)
        maps = sources[:, : shape[0] * shape[1]].reshape(-1, len(windows), *shape)
        canvases = np.zeros((len(maps), *(windows.max(0) + shape)), np.uint32)
        for shift in np.flatnonzero(((windows == 0) | (windows == windows.max(0))).all(1)):
            top, left = windows[shift]
            canvases[:, top : top + shape[0], left : left + shape[1]] = maps[:, shift]
        return canvases, windows

    def _unshifted(self, size: int, shifts: np.ndarray) -> np.ndarray:
        """Where each position along an axis was before each shift. Clipped shifts go up to half the size either way."""
        if self.edges == "wrap":
            return (np.arange(size) - shifts[:, None]) % size
        if self.edges == "clip":
            return np.arange(size) - np.where(2 * shifts < size, shifts, shifts - size)[:, None]
        raise ValueError(f"edges must be one of {', '.join(EDGES)}, not {self.edges!r}")

    def draw(self, owners: np.ndarray, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """(features, objects): a transformation from the prior for each owner, and −1 for the other objects."""
        bounds, chances = self.bounds(shape), self.type_chances
        types = rng.choice(len(chances), (len(owners), 1), p=chances)
        return np.where(owners, rng.integers(bounds[types], bounds[types + 1], owners.shape), -1)

    def place(self, images: np.ndarray, shape: tuple[int, ...], which: np.ndarray) -> np.ndarray:
        """Each of the images, (images, pixels), under its own transformation."""
        return np.take_along_axis(np.pad(images, ((0, 0), (0, 1))), self.sources(shape, images.shape[1], which), 1)


def read_transformations(
    translations: str, edges: str, rotations: Amounts, scales: Amounts, pi: float, mirror: str
) -> Transformations:
    """From a model's keys of these names."""
    require_choice("model.translations", translations, TRANSLATIONS)
    require_choice("model.edges", edges, EDGES)
    require_between("model.pi", pi, 0, 1)
    require_choice("model.mirror", mirror, MIRRORS)
    angles, sizes = read_amounts("rotations", rotations), read_amounts("scales", scales)
    return Transformations(translations, edges, angles, sizes, pi, mirror)

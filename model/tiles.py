"""Images that are grids of shapes, as the identities of those shapes, for models that are told which shape is which."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import SettingError, require_count
from thali.model.encoding import require_alike

EMPTY = -1
MOST_SHAPES = 64


def require_tile(tile: int | None) -> None:
    if tile is not None:
        require_count("model.tile", tile, 1)


@lru_cache(maxsize=128)  # the planner asks once for every cell
def _cut(objects: Objects, tile: int) -> tuple[tuple[bytes, ...], np.ndarray]:
    """The distinct tiles in order, and for (objects, rows, columns) the position of each place's among them."""
    count, height, width = objects.values.shape
    if objects.categories or not np.isin(objects.values, (0, 1)).all():
        raise SettingError("model: a grid of shapes needs images whose pixels are 0 or 1, with no labels")
    if height % tile or width % tile:
        raise SettingError(f"model.tile={tile} does not divide images of {height} × {width} pixels")
    places = objects.values.reshape(count, height // tile, tile, width // tile, tile).swapaxes(2, 3)
    tiles = np.ascontiguousarray(places, np.uint8).reshape(-1, tile * tile)
    distinct, which = np.unique(tiles.view(f"V{tile * tile}"), return_inverse=True)
    return tuple(map(bytes, distinct)), which.reshape(places.shape[:3])


@dataclass(frozen=True, eq=False)
class Alphabet:
    """Each distinct tile of the training images is one shape, unless it is blank."""

    shapes: np.ndarray  # (shapes, tile, tile)

    @classmethod
    def of(cls, train: Objects, tile: int | None) -> Self:
        if (tile := tile or train.tile) is None:
            raise SettingError("model.tile is needed: how many pixels wide is one place of the grid of shapes?")
        if train.tile not in (None, tile):
            raise SettingError(f"model.tile={tile}, but the study's shapes are {train.tile} pixels wide. Leave it out")
        inked = list(filter(any, _cut(train, tile)[0]))
        if not 0 < len(inked) <= MOST_SHAPES:
            raise SettingError(
                f"model.tile={tile} cuts the training images into {len(inked):,} different shapes, and there must be "
                f"from 1 to {MOST_SHAPES}"
            )
        return cls(np.frombuffer(b"".join(inked), np.uint8).reshape(-1, tile, tile))

    def __len__(self) -> int:
        return len(self.shapes)

    def identify(self, objects: Objects) -> np.ndarray:
        """(objects, rows, columns): the number of the shape in each place, or EMPTY."""
        tiles, which = _cut(objects, self.shapes.shape[1])
        numbers = {bytes(self.shapes[0].size): EMPTY} | {shape.tobytes(): n for n, shape in enumerate(self.shapes)}
        for n, row, column in np.argwhere(np.array([tile not in numbers for tile in tiles])[which]):
            raise SettingError(
                f"model: the item {objects.names[n] if objects.names else str(n)!r} has a shape in row {row + 1}, "
                f"column {column + 1} of its grid that no training image has"
            )
        return np.array([numbers[tile] for tile in tiles])[which]

    def indicators(self, objects: Objects) -> np.ndarray:
        """(objects, rows, columns, shapes): whether each place has each shape."""
        return self.identify(objects)[..., None] == np.arange(len(self))

    def depict(self, indicators: np.ndarray) -> np.ndarray:
        """Images of (objects, rows, columns, shapes). Shapes that share a place are drawn over each other."""
        count, rows, columns, _ = indicators.shape
        tile = self.shapes.shape[1]
        ink = np.einsum("nrcs,syx->nrycx", indicators.astype(np.uint8), self.shapes)
        return (ink > 0).astype(np.uint8).reshape(count, rows * tile, columns * tile)


def require_known_shapes(train: Objects, test: Objects, tile: int | None) -> None:
    """The body of `Model.check_test`."""
    require_alike(train, test)
    Alphabet.of(train, tile).identify(test)

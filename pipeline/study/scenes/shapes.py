"""The pictures that stand for an inventory's letters: the user's own, or random ones of equal ink."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from thali.pipeline.errors import listing
from thali.pipeline.study.fields import Field
from thali.pipeline.study.scenes.layout import Spot
from thali.pipeline.study.stimuli.image_sets import read_images
from thali.pipeline.study.tables.records import Sources

USUAL_TILE, LARGEST_TILE = 3, 32
CANDIDATES = 1000


class Shapes:
    def __init__(self, given: Mapping[str, Field], image_settings: Field, sources: Sources) -> None:
        self._field, self._own = given.get("shapes"), None
        if self._field and "tile" in given:
            raise given["tile"].error("is the size of random shapes, so it cannot be combined with `shapes`")
        if self._field is None and image_settings.value:
            raise image_settings.error("says how to read pictures, and there is no `scenes.shapes` to read")
        tile = given["tile"].count(USUAL_TILE) if "tile" in given else USUAL_TILE
        if tile > LARGEST_TILE:
            raise given["tile"].error(f"must be at most {LARGEST_TILE}")
        if self._field:
            self._own = _read(self._field, image_settings, sources)
        self.size = (tile, tile) if self._own is None else self._own.shape[1:]

    def assign(self, letters: Sequence[str], rng: np.random.RandomState) -> dict[str, np.ndarray]:
        pool = _random(len(letters), self.size[0], rng) if self._own is None else self._own
        if self._field and len(pool) < len(letters):
            raise self._field.error(f"there are {len(pool)} shapes, and the chunks need {len(letters)}")
        return dict(zip(letters, pool[rng.permutation(len(pool))], strict=False))


def _read(field: Field, settings: Field, sources: Sources) -> np.ndarray:
    [(shapes, _)] = read_images([field], [], settings, sources)
    names_of: dict[bytes, list[str]] = {}
    for name, shape in zip(shapes.names, shapes.values, strict=True):
        if not shape.any():
            raise field.error(f"the shape {name!r} is blank")
        names_of.setdefault(shape.tobytes(), []).append(name)
    for names in (names for names in names_of.values() if len(names) > 1):
        raise field.error(f"these shapes are the same: {listing(names)}")
    return shapes.values


def _random(count: int, tile: int, rng: np.random.RandomState) -> np.ndarray:
    """Each has ink in half its pixels, rounded up, and is the candidate that differs most from those before it."""
    candidates = rng.random_sample((CANDIDATES, tile * tile)).argsort(1) < (tile * tile + 1) // 2
    nearest, chosen = np.full(CANDIDATES, np.inf), []
    for _ in range(count):
        chosen.append(candidates[nearest.argmax()])
        nearest = np.minimum(nearest, (candidates != chosen[-1]).sum(1))
    return np.array(chosen, np.uint8).reshape(count, tile, tile)


def render(scenes: Sequence[Iterable[Spot]], shapes: Mapping[str, np.ndarray], grid: tuple[int, int]) -> np.ndarray:
    example = next(iter(shapes.values()))
    height, width = example.shape
    images = np.zeros((len(scenes), grid[0], height, grid[1], width), example.dtype)
    for image, spots in zip(images, scenes, strict=True):
        for row, column, letter in spots:
            image[row, :, column] = shapes[letter]
    return images.reshape(len(scenes), grid[0] * height, grid[1] * width)

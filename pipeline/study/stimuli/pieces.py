"""Images laid out from smaller ones, by a table that says which piece lies in which place of a grid."""

import math

import numpy as np

from thali.core.objects import Objects
from thali.pipeline.errors import suggestion
from thali.pipeline.study.fields import Field
from thali.pipeline.study.stimuli.pictures import require_image_size
from thali.pipeline.study.tables.records import MAX_ENTRIES, Expectation, Sources

_COLUMNS = ("name", "piece", "row", "column")
_EXPECTED = Expectation(_COLUMNS, lambda _: _COLUMNS, keys=("pieces", "grid", "label", "labels"))


def lay_out(listed: Field, pieces: Objects, sources: Sources) -> tuple[np.ndarray, list[str]]:
    """The images, in the order in which the table first names them, and their names."""
    given = listed.mapping()
    if "grid" not in given:
        raise listed.error("`grid` is missing: how many [rows, columns] of pieces has an image?")
    grid, size = given["grid"].size(), pieces.values.shape[1:]
    require_image_size(sources.study, grid[0] * size[0], grid[1] * size[1])
    by_name = dict(zip(pieces.names, pieces.values, strict=True))
    images: dict[str, np.ndarray] = {}
    taken = set()
    for records in sources.read(listed, _EXPECTED):
        texts = [records.names(name, "(for `pieces`)") for name in _COLUMNS[:2]]
        numbers = [records.numbers(name, "(for `pieces`)") for name in _COLUMNS[2:]]
        for index, (name, piece, *place) in enumerate(zip(*texts, *numbers, strict=True)):
            if piece not in by_name:
                raise records.error(index, "piece", f"no piece is called {piece!r}. {suggestion(piece, by_name)}")
            for title, position, most in zip(_COLUMNS[2:], place, grid, strict=True):
                if not (1 <= position <= most and position.is_integer()):
                    raise records.error(index, title, f"{position:g} is not a whole number from 1 to {most}")
            if (name, *place) in taken:
                raise records.error(index, "piece", f"{name!r} has a piece in this place already")
            taken.add((name, *place))
            if name not in images:
                if (len(images) + 1) * math.prod((*grid, *size)) > MAX_ENTRIES:
                    raise listed.error(f"the images are past the limit of {MAX_ENTRIES:,} pixels")
                images[name] = np.zeros((grid[0], size[0], grid[1], size[1]), pieces.values.dtype)
            images[name][int(place[0]) - 1, :, int(place[1]) - 1, :] = by_name[piece]
    return np.stack(list(images.values())).reshape(len(images), grid[0] * size[0], -1), list(images)

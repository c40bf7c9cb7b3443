"""A condition's chunks and its kinds of scene: read, checked against the grid, and drawn."""

import math
from collections import Counter
from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from thali.pipeline.errors import listing, suggestion
from thali.pipeline.study.fields import Field
from thali.pipeline.study.naming import by_name
from thali.pipeline.study.scenes.layout import ShapeLayout, Spot
from thali.pipeline.study.scenes.placing import Arrangements, Places, TooHard, in_rounds
from thali.pipeline.study.tables.values import clean

LONGEST_SIDE = 32  # places
MOST_COMBINATIONS = 10_000


class _Kind(NamedTuple):
    count_of_scenes: int
    combinations: list[tuple[ShapeLayout, ...]]


class Inventory:
    def __init__(self, given: Mapping[str, Field]) -> None:
        """Refuses chunks that cannot fit the grid, alone or in any combination that a scene may have."""
        self.grid = given["grid"].size()
        if max(self.grid) > LONGEST_SIDE:
            raise given["grid"].error(f"a grid may have at most {LONGEST_SIDE} rows and {LONGEST_SIDE} columns")
        self.touching = "touching" in given and given["touching"].flag()
        self.chunks = self.named_layouts(given["chunks"])
        self._arrangements: dict[tuple[Places, ...], Arrangements] = {}
        self._used: set[str] = set()
        self._kinds = [self._kind(field) for field in given["train"].listed()]
        if unused := [name for name in self.chunks if name not in self._used]:
            raise given["chunks"].error(
                f"no scene has {listing(unused)}. A layout that is only for the test belongs under `displays`."
            )
        self.letters = sorted({letter for chunk in self.chunks.values() for letter in chunk.letters})
        self.count_of_scenes = sum(kind.count_of_scenes for kind in self._kinds)

    def named_layouts(self, field: Field) -> dict[str, ShapeLayout]:
        return {name: self._fitting(name, inner) for name, inner in by_name(field).items()}

    def draw_scenes(self, rng: np.random.RandomState) -> list[list[Spot]]:
        """In random order. The combinations of a kind of scene come equally often, or as nearly so as they can."""
        scenes = []
        for count, combinations in self._kinds:
            for index, times in sorted(Counter(in_rounds(len(combinations), count, rng)).items()):
                chunks = combinations[index]
                for corners in self._arrange(chunks).draw(times, rng):
                    scenes.append([spot for own, at in zip(chunks, corners, strict=True) for spot in own.at(*at)])
        return [scenes[index] for index in rng.permutation(len(scenes))]

    @property
    def _the_grid(self) -> str:
        return f"the {self.grid[0]} × {self.grid[1]} grid"

    def _fitting(self, name: str, field: Field) -> ShapeLayout:
        layout = ShapeLayout.parse(field)
        height, width = layout.size
        if height > self.grid[0] or width > self.grid[1]:
            raise field.error(f"{name!r} is {height} × {width} places, and does not fit {self._the_grid}")
        return layout

    def _arrange(self, chunks: tuple[ShapeLayout, ...]) -> Arrangements:
        if (places := tuple(chunk.places for chunk in chunks)) not in self._arrangements:
            self._arrangements[places] = Arrangements(places, self.grid, self.touching)
        return self._arrangements[places]

    def _kind(self, field: Field) -> _Kind:
        given = field.keys(("count", "one_of_each"), required=("count", "one_of_each"))
        count, lists = given["count"].count(1), given["one_of_each"]
        options = [[self._chunk_name(name) for name in own.listed()] for own in lists.listed()]
        if math.prod(map(len, options)) > MOST_COMBINATIONS:
            raise lists.error(f"the lists make more than {MOST_COMBINATIONS:,} combinations")
        for own in (own for own in options if len(set(own)) < len(own)):
            raise lists.error(f"a list names a chunk twice: {listing(own)}")
        combinations = sorted({tuple(sorted(names)) for names in product(*options) if len(set(names)) == len(names)})
        if not combinations:
            raise lists.error("a scene has no chunk twice, and these lists leave no way to avoid that")
        for names in combinations:
            self._require_room(names, lists)
            self._used.update(names)
        return _Kind(count, [tuple(self.chunks[name] for name in names) for names in combinations])

    def _chunk_name(self, field: Field) -> str:
        if (name := clean(field.text())) not in self.chunks:
            raise field.error(f"no chunk is called {name!r}. {suggestion(name, self.chunks)}")
        return name

    def _require_room(self, names: tuple[str, ...], field: Field) -> None:
        how = "without overlap" + " and with each touching another" * self.touching
        try:
            if not self._arrange(tuple(self.chunks[name] for name in names)).exist():
                raise field.error(f"the chunks {listing(names)} do not fit {self._the_grid} together, {how}")
        except TooHard:
            raise field.error(
                f"the chunks {listing(names)} fit {self._the_grid} too seldom, if ever, {how}. Put fewer in a scene, "
                "or change the grid."
            ) from None

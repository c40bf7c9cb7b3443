"""The displays between which a learner of generated scenes chooses: named ones, their parts, and mixtures."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, permutations, product

import numpy as np

from thali.pipeline.errors import suggestion
from thali.pipeline.study.choices import MOST_PAIRS, sides_of
from thali.pipeline.study.fields import Field
from thali.pipeline.study.naming import by_name
from thali.pipeline.study.scenes.inventory import Inventory
from thali.pipeline.study.scenes.layout import ShapeLayout, Spot
from thali.pipeline.study.tables.values import clean

Display = tuple[str, ShapeLayout]


def _relation(a: Spot, b: Spot) -> tuple[str, str, int, int]:
    return a.letter, b.letter, b.row - a.row, b.column - a.column


def _is_connected(spots: Sequence[Spot]) -> bool:
    """By sides or corners."""
    reached, left = [spots[0]], set(spots[1:])
    for spot in reached:
        near = {other for other in left if abs(other.row - spot.row) <= 1 and abs(other.column - spot.column) <= 1}
        reached += near
        left -= near
    return not left


class Displays:
    def __init__(self, inventory: Inventory, given: Mapping[str, Field]) -> None:
        self.inventory, self.choices = inventory, by_name(given["choices"]) if "choices" in given else {}
        self.own = inventory.named_layouts(given["displays"]) if "displays" in given else {}
        for name, layout in self.own.items():
            if name in inventory.chunks:
                raise given["displays"].error(f"{name!r} is the name of a chunk too")
            if unknown := sorted(layout.letters.difference(inventory.letters)):
                raise given["displays"].error(f"{name!r} has the shape {unknown[0]}, which no chunk has")
        self.named = inventory.chunks | self.own
        chunks = inventory.chunks.values()
        self._taught = {_relation(a, b) for chunk in chunks for a, b in permutations(chunk.spots, 2)}

    def draw(self, rng: np.random.RandomState) -> tuple[dict[str, ShapeLayout], dict[str, np.ndarray]]:
        """One replicate's test items, and each choice's pairs of them. With no choices, all that have names."""
        pairs = {name: list(self._pairs(field, rng)) for name, field in self.choices.items()}
        items = dict(display for own in pairs.values() for pair in own for display in pair)
        items = (items or self.inventory.chunks) | self.own
        place = {name: index for index, name in enumerate(items)}
        return items, {name: np.array([(place[a], place[b]) for (a, _), (b, _) in own]) for name, own in pairs.items()}

    def _pairs(self, choice: Field, rng: np.random.RandomState) -> Iterator[tuple[Display, Display]]:
        for first, second in sides_of(choice):
            firsts = self._side(first)
            if isinstance(second.value, dict) and "mixtures" in second.value:
                count = second.keys(("mixtures",), required=("mixtures",))["mixtures"].count(1)
                _require_few(choice, len(firsts) * count)
                yield from ((one, self._mixture(one, second, rng)) for one in firsts for _ in range(count))
                continue
            seconds = self._side(second)
            _require_few(choice, len(firsts) * len(seconds))
            for one, other in product(firsts, seconds):
                if one[1] == other[1]:
                    raise choice.error(f"both sides have the display {one[0]!r}")
                yield one, other

    def _side(self, field: Field) -> list[Display]:
        found: list[Display] = []
        for one in field.listed():
            found += self._parts(one) if isinstance(one.value, dict) else [self._display(one)]
        return list(dict(found).items())

    def _display(self, field: Field) -> Display:
        if (name := clean(field.text())) not in self.named:
            raise field.error(f"no chunk or display is called {name!r}. {suggestion(name, self.named)}")
        return name, self.named[name]

    def _parts(self, field: Field) -> Iterator[Display]:
        if "mixtures" in field.mapping():
            raise field.error("`mixtures` must be the whole of `second`, since they are made to match `first`")
        given = field.keys(("parts", "of"), required=("parts", "of"))
        size = given["parts"].count(1)
        for name, whole in map(self._display, given["of"].listed()):
            _require_few(field, math.comb(len(whole), size))
            parts = [ShapeLayout.of(spots) for spots in combinations(whole.spots, size) if _is_connected(spots)]
            if size >= len(whole) or not parts:
                raise field.error(f"{name!r} has no smaller part of {size} neighbouring shapes")
            yield from ((f"part {part}", part) for part in parts)

    def _mixture(self, rival: Display, field: Field, rng: np.random.RandomState) -> Display:
        """Its rival's places, with shapes that share no chunk with the rival's, no two of them as a chunk has them."""
        name, layout = rival
        related = [chunk.letters for chunk in self.inventory.chunks.values() if chunk.letters & layout.letters]
        others = sorted(set(self.inventory.letters).difference(*related))
        spots = self._fill(layout, [], others, rng) if len(others) >= len(layout) else None
        if spots is None:
            raise field.error(f"the other chunks have too few shapes to make a mixture for {name!r}")
        return f"mixture {ShapeLayout.of(spots)}", ShapeLayout.of(spots)

    def _fill(
        self, layout: ShapeLayout, spots: list[Spot], letters: list[str], rng: np.random.RandomState
    ) -> list[Spot] | None:
        if len(spots) == len(layout):
            return spots
        for index in rng.permutation(len(letters)):
            new = Spot(*layout.places[len(spots)], letters[index])
            if not any(_relation(spot, new) in self._taught for spot in spots) and (
                filled := self._fill(layout, [*spots, new], letters[:index] + letters[index + 1 :], rng)
            ):
                return filled
        return None


def _require_few(field: Field, count: int) -> None:
    if count > MOST_PAIRS:
        raise field.error(f"this makes more than {MOST_PAIRS:,} pairs of displays")

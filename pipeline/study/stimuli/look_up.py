"""Images that a table names: each of its rows stands for one image of the study's library."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from thali.pipeline.errors import suggestion
from thali.pipeline.study.fields import Field
from thali.pipeline.study.stimuli.design import ConditionSpec, gather
from thali.pipeline.study.tables.arrays import NAME_JOINER
from thali.pipeline.study.tables.records import Expectation, Records, Sources
from thali.pipeline.study.tables.values import clean, picture_name

KEY = "look_up"
_COLUMN_KEYS = (KEY, "names", "label_column")


class Chosen(NamedTuple):
    """A `train:` or `test:` in one condition, with the rows that its look-ups have there."""

    field: Field
    rows: tuple[Records, ...] | None = None  # None for images that belong to no condition

    def rows_of(self, listed: Field) -> list[Records]:
        return [records for records in self.rows or () if records.given[KEY] is listed.mapping()[KEY]]


class ImageDesign(NamedTuple):
    design: ConditionSpec
    train: Chosen
    test: Chosen | None


class Found(NamedTuple):
    position: int  # in the library
    name: str
    label: str


def looks_up(listed: Field) -> bool:
    return isinstance(listed.value, dict) and KEY in listed.value


def expand(designs: Sequence[ConditionSpec], sources: Sources) -> list[ImageDesign]:
    """A design with `for_each` stands for several."""
    fields = {id(field): field for design in designs for field in (design.train, design.test) if field}
    tables = {key: _only_look_ups(field) for key, field in fields.items()}
    expected = _expectation([listed for field in tables.values() if field for listed in field.each()])
    expanded = []
    for design in designs:
        train, test = tables[id(design.train)], tables.get(id(design.test))
        if design.for_each and not train:
            raise design.train.error(f"`for_each` needs training images that a table names, with `{KEY}`")
        for own in gather([replace(design, train=train, test=test)], sources, expected):  # type: ignore[arg-type]
            tested = Chosen(design.test, tuple(own.test)) if design.test else None
            named = replace(design, name=own.design.name)
            expanded.append(ImageDesign(named, Chosen(design.train, tuple(own.train)), tested))
    return expanded


def _only_look_ups(field: Field) -> Field | None:
    listed = list(filter(looks_up, field.each()))
    return replace(field, value=listed) if listed else None


def _expectation(look_ups: Sequence[Field]) -> Expectation:
    for listed in look_ups:
        if not any(columns := listed.mapping()[KEY].texts()) or not all(columns):
            raise listed.mapping()[KEY].error("expected the column, or the columns, that name each row's image")
    given = (listed.mapping() for listed in look_ups)
    titles = {title for own in given for key in _COLUMN_KEYS if key in own for title in own[key].texts()}
    return Expectation(titles, keys=(*_COLUMN_KEYS, "label"))


class Catalogue:
    """The names of the library's images."""

    def __init__(self, names: Sequence[str], place: str) -> None:
        self._positions, self._counts, self._place = {name: i for i, name in enumerate(names)}, Counter(names), place

    def find(self, records: Records) -> list[Found]:
        given, columns = records.given, records.given[KEY].texts()
        if "label" in given and "label_column" in given:
            raise given["label_column"].error("give `label` or `label_column`, not both")
        parts = zip(*(records.names(column, f"({KEY})") for column in columns), strict=True)
        images = [self._name(records, index, own) for index, own in enumerate(parts)]
        names = records.names(given["names"].text(), "(names)") if "names" in given else images
        labels = [clean(given["label"].text()) if "label" in given else ""] * len(images)
        if "label_column" in given:
            labels = records.texts(given["label_column"].text(), "(label_column)")
        return [Found(self._positions[image], *rest) for image, *rest in zip(images, names, labels, strict=True)]

    def _name(self, records: Records, index: int, parts: Sequence[str]) -> str:
        columns, written = records.given[KEY].texts(), NAME_JOINER.join(parts)
        if "" in parts:
            raise records.error(index, columns[parts.index("")], "empty, so the row names no image")
        name = written if written in self._positions else picture_name(written)
        if name not in self._positions:
            problem = f"{self._place} has no image called {name!r}. {suggestion(name, self._positions)}"
            raise records.error(index, columns[-1], problem)
        if self._counts[name] > 1:
            raise records.error(index, columns[-1], f"{self._place} has {self._counts[name]} images called {name!r}")
        return name

"""What a model learns from, and what it is asked about."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

ARGUMENTS = "arguments"  # the kind of test items that ask about a new property of the training objects


class Column(NamedTuple):
    """A column of a table. Discrete entries hold the position of their level: 0 or 1 where the column is binary."""

    name: str
    type: Literal["binary", "categorical", "continuous"] = "binary"
    levels: tuple[str, ...] = ()


class Domain(NamedTuple):
    """A kind of entity, with every entity of it that the training data or the test items name."""

    name: str
    entities: tuple[str, ...]


class Relation(NamedTuple):
    name: str
    domains: tuple[int, ...]  # the domain of each argument, by position in Objects.domains


@dataclass(frozen=True, eq=False)
class Objects:
    """Training objects in presentation order, or test items. What `values` holds depends on `kind`:

    - images: (objects, height, width), of 0 and 1, or of floats for grey levels.
    - table: (objects, columns) floats, with NaN for a missing entry.
    - function: a table whose last column is the output, and its one target.
    - similarity: (entities, entities) floats, symmetric and complete. Each entity is also a continuous column.
    - relation: (observations, 2 + most arguments) integers: the relation's position, each argument's position in its
      domain (-1 where the relation has fewer), and the link, 0 or 1. A missing entry has no row.
    - arguments, which are only ever test items: (arguments, 4, training objects) booleans, which `Arguments` names.

    A condition's training objects and test items have the same columns, targets, categories, domains and relations,
    except that arguments have none.
    """

    values: np.ndarray
    names: tuple[str, ...] = ()
    kind: str = "images"
    columns: tuple[Column, ...] = ()
    targets: tuple[int, ...] = ()  # the columns that are predicted from the others, such as a category or an outcome
    labels: np.ndarray | None = None  # each image's position in `categories`, or -1 for none
    categories: tuple[str, ...] = ()
    domains: tuple[Domain, ...] = ()
    relations: tuple[Relation, ...] = ()
    # For a table's test items: the training object of which each holds more entries, or -1 for a new object.
    extends: np.ndarray | None = None
    tile: int | None = None  # for images that are known to be a grid of shapes: the width and height of one place

    def __len__(self) -> int:
        return len(self.values)

    @property
    def target_levels(self) -> tuple[str, ...]:
        """What a forecast chooses among: the categories, or the first target's levels."""
        if not self.targets:
            return self.categories
        target = self.columns[self.targets[0]]
        return target.levels or (("0", "1") if target.type == "binary" else ())


class Arguments(NamedTuple):
    """Given that some entities have a new property, and that some lack it, do all those of the conclusion have it?

    The entities are the training objects, in input order. Each field is (arguments, entities), of booleans.
    """

    having: np.ndarray
    lacking: np.ndarray
    conclusion: np.ndarray  # a category's members include any that are premises
    category: np.ndarray  # the smallest that the study names and that holds the whole argument, or else every entity

    @classmethod
    def of(cls, test: Objects) -> "Arguments":
        return cls(*np.moveaxis(test.values, 1, 0))

    def as_test(self, names: tuple[str, ...]) -> Objects:
        return Objects(np.stack(self, axis=1).astype(bool), names, ARGUMENTS)

    @property
    def general(self) -> np.ndarray:
        """Whether each conclusion is about several entities. The other arguments are specific."""
        return self.conclusion.sum(axis=1) > 1

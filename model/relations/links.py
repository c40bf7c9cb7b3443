"""Observed entries of relations, checked and indexed by the entities that they name.

A block is one cluster for each argument of a relation. Its key is the relation's origin plus each cluster's number
times its argument's stride, so moving an entity shifts the keys of its entries by a fixed step for each cluster number.
"""

import math
from typing import NamedTuple

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import SettingError

LARGEST_KEY = 2**61
SPARE_NUMBERS = 2  # a domain's clusters have a number for each entity, a vacant one, and one for those awaiting a split


class Links(NamedTuple):
    """Entities are numbered through all the domains. A run is those entries of one entity that have the same step."""

    first: np.ndarray  # (domains + 1,): each domain's first entity
    entries: np.ndarray  # (entries,): twice the relation's origin, plus the link
    runs: np.ndarray  # (entities + 1,): each entity's first run
    steps: np.ndarray  # (runs,)
    bounds: np.ndarray  # (runs + 1,): where each run begins in `named`
    named: np.ndarray  # positions in `entries`
    keys: int  # every key is less than this


def _radices(objects: Objects) -> list[list[int]]:
    return [[len(objects.domains[d].entities) + SPARE_NUMBERS for d in each.domains] for each in objects.relations]


def check_links(objects: Objects) -> None:
    values, relations = objects.values, objects.relations
    if not relations or not all(each.domains for each in relations):
        raise SettingError("model: the relational model needs at least one relation, each with at least one argument")
    for domain in objects.domains:
        if not domain.entities:
            raise SettingError(f"model: the domain {domain.name} has no entities")
    width = 2 + max(len(each.domains) for each in relations)
    if values.ndim != 2 or values.shape[1] != width or values.dtype.kind not in "iu":
        raise SettingError(f"model: each entry must be {width} whole numbers: its relation, its arguments and its link")
    if sum(map(math.prod, _radices(objects))) >= LARGEST_KEY:
        raise SettingError(f"model: the relations have more than {LARGEST_KEY:.0e} possible entries in all")
    if ((values[:, 0] < 0) | (values[:, 0] >= len(relations))).any():
        raise SettingError(f"model: an entry names a relation other than the {len(relations)} declared")
    for r, relation in enumerate(relations):
        rows = values[values[:, 0] == r]
        if ((rows[:, -1] != 0) & (rows[:, -1] != 1)).any():
            raise SettingError(f"model: the link column of {relation.name} must hold only 0 and 1")
        for p, domain in enumerate((objects.domains[d] for d in relation.domains), 1):
            if ((rows[:, p] < 0) | (rows[:, p] >= len(domain.entities))).any():
                raise SettingError(f"model: argument {p} of {relation.name} names an entity outside {domain.name}")


def domain_bounds(objects: Objects) -> np.ndarray:
    return np.cumsum([0, *(len(domain.entities) for domain in objects.domains)], dtype=np.int64)


class Addresses(NamedTuple):
    origins: np.ndarray  # (entries,)
    entities: np.ndarray  # (entries, arguments)
    strides: np.ndarray  # (entries, arguments): 0 where the relation has fewer

    def block_keys(self, labels: np.ndarray) -> np.ndarray:
        return self.origins + (self.strides * labels[self.entities]).sum(1)


def addresses(objects: Objects) -> Addresses:
    values, radices, first = np.asarray(objects.values, np.int64), _radices(objects), domain_bounds(objects)
    strides, offsets = np.zeros((2, len(radices), values.shape[1] - 2), np.int64)
    for r, radix in enumerate(radices):
        strides[r, : len(radix)] = np.cumprod([1, *radix[:-1]])
        offsets[r, : len(radix)] = first[list(objects.relations[r].domains)]
    origins = np.cumsum([1, *map(math.prod, radices)])  # the key 0 marks an empty slot
    relation = values[:, 0]
    entities = np.where(strides[relation] > 0, offsets[relation] + values[:, 1:-1], -1)
    return Addresses(origins[relation], entities, strides[relation])


def index_links(objects: Objects) -> Links:
    (origins, entities, strides), first = addresses(objects), domain_bounds(objects)
    parts = []
    for p in range(entities.shape[1]):
        same = entities == entities[:, p, None]
        entries = np.flatnonzero((entities[:, p] >= 0) & ~same[:, :p].any(1))
        parts.append((entities[entries, p], (strides * same).sum(1)[entries], entries))
    entity, step, named = (np.concatenate(columns) for columns in zip(*parts, strict=True))
    order = np.lexsort((step, entity))
    entity, step = entity[order], step[order]
    starts = np.flatnonzero(np.diff(entity, prepend=-1) | np.diff(step, prepend=-1))
    return Links(
        first,
        2 * origins + objects.values[:, -1].astype(np.int64),
        np.searchsorted(entity[starts], np.arange(first[-1] + 1)),
        step[starts],
        np.append(starts, len(order)),
        named[order].astype(np.uint32),
        1 + sum(map(math.prod, _radices(objects))),
    )

"""Observed entries of relations, checked and indexed by the entities that they name.

A block is one cluster for each argument of a relation. Its key is the relation's origin plus each cluster's number
times its argument's stride, so moving an entity shifts the keys of its entries by a fixed step for each cluster number.

Most entries of a large relation often have one value, and few are missing. Such a relation is filled: every possible
entry is taken to have that value, and only the differences are listed. A block's size then follows from its clusters'.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import SettingError

LARGEST_KEY = 2**61
SPARE_NUMBERS = 2  # a domain's clusters have a number for each entity, a vacant one, and one for those awaiting a split
NOT_FILLED = -1
ORIGIN, STEP, FILLING, OVERLAP = range(4)
NEVER, SOMETIMES, ALWAYS = range(3)


class Links(NamedTuple):
    """Entities are numbered through all the domains.

    A role is a relation with a set of its arguments, which one entity may take together. Role r is the relation r with
    none taken. A run is the listed entries in which one entity has one role.
    """

    first: np.ndarray  # (domains + 1,): each domain's first entity
    domains: np.ndarray  # (entities,)
    n_relations: int
    # (roles, 4): the relation's ORIGIN; the STEP; the link that is its FILLING, or NOT_FILLED; and whether the role's
    # entries can OVERLAP another role's in a block, which they do SOMETIMES where a further argument has the domain
    roles: np.ndarray
    others: np.ndarray  # (roles, arguments, [domain, stride]): of the arguments that are not taken; else stride 0
    origins: np.ndarray  # (listed,)
    tallies: np.ndarray  # (listed, 2): the zeros and ones that each adds
    runs: np.ndarray  # (entities + 1,): each entity's first run
    run_roles: np.ndarray  # (runs,)
    bounds: np.ndarray  # (runs + 1,): where each run begins in `named`
    named: np.ndarray  # positions among the listed
    keys: int  # every key is less than this
    slots: int  # how many blocks a table must hold, if it is not to have a place for every key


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


def _layout(objects: Objects) -> tuple[np.ndarray, np.ndarray]:
    """Each relation's origin, and its arguments' strides. The key 0 marks an empty slot."""
    radices = _radices(objects)
    strides = np.zeros((len(radices), objects.values.shape[1] - 2), np.int64)
    for r, radix in enumerate(radices):
        strides[r, : len(radix)] = np.cumprod([1, *radix[:-1]])
    return np.cumsum([1, *map(math.prod, radices)]), strides


def addresses(objects: Objects, rows: np.ndarray | None = None) -> Addresses:
    """Of the objects' entries, or of these rows in their place."""
    values, (origins, strides) = np.asarray(objects.values if rows is None else rows, np.int64), _layout(objects)
    offsets, first, relation = np.zeros_like(strides), domain_bounds(objects), values[:, 0]
    for r, each in enumerate(objects.relations):
        offsets[r, : len(each.domains)] = first[list(each.domains)]
    entities = np.where(strides[relation] > 0, offsets[relation] + values[:, 1:-1], -1)
    return Addresses(origins[relation], entities, strides[relation])


def _list_entries(objects: Objects, may_fill: bool) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """The rows to list, what each adds to its block, and what each relation is filled with."""
    rows, tallies, fillings = [], [], []
    for r, relation in enumerate(objects.relations):
        own = objects.values[objects.values[:, 0] == r].astype(np.int64)
        shape = tuple(len(objects.domains[d].entities) for d in relation.domains)
        added, filling = np.eye(2, dtype=np.int32)[own[:, -1]], NOT_FILLED
        if may_fill and math.prod(shape) < 2 * len(own):
            cells = np.ravel_multi_index(tuple(own[:, 1 : 1 + len(shape)].T), shape)
            counts = np.bincount(2 * cells + own[:, -1], minlength=2 * math.prod(shape)).reshape(-1, 2)
            commonest = int(counts.sum(0).argmax())
            counts[:, commonest] -= 1
            if len(odd := np.flatnonzero(counts.any(1))) < len(own) / 2:
                own, added, filling = np.full((len(odd), own.shape[1]), r), counts[odd].astype(np.int32), commonest
                own[:, 1 : 1 + len(shape)] = np.transpose(np.unravel_index(odd, shape))
        rows.append(own)
        tallies.append(added)
        fillings.append(filling)
    return np.concatenate(rows), np.concatenate(tallies), fillings


def _list_roles(objects: Objects) -> list[tuple[int, tuple[int, ...]]]:
    """Each relation, with the arguments that are taken."""
    roles: list[tuple[int, tuple[int, ...]]] = [(r, ()) for r in range(len(objects.relations))]
    for r, relation in enumerate(objects.relations):
        for domain in dict.fromkeys(relation.domains):
            places = [p for p, own in enumerate(relation.domains) if own == domain]
            roles += [(r, taken) for size in range(len(places)) for taken in combinations(places, size + 1)]
    return roles


def index_links(objects: Objects) -> Links:
    first, keys = domain_bounds(objects), 1 + sum(map(math.prod, _radices(objects)))
    slots = min(keys, 1 << (2 * len(objects.values) + 1).bit_length())
    rows, tallies, fillings = _list_entries(objects, may_fill=slots == keys)
    (origins, entities, _), (firsts, strides), listed = addresses(objects, rows), _layout(objects), _list_roles(objects)
    roles, others = np.zeros((len(listed), 4), np.int64), np.zeros((len(listed), strides.shape[1], 2), np.int64)
    of_entries, named, filled = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)], []
    for role, (r, taken) in enumerate(listed):
        domains, is_taken = objects.relations[r].domains, np.isin(np.arange(strides.shape[1]), taken)
        overlap = ALWAYS if len(taken) != 1 else SOMETIMES if domains.count(domains[taken[0]]) > 1 else NEVER
        roles[role] = firsts[r], strides[r, is_taken].sum(), fillings[r], overlap
        others[role, : len(domains), 0], others[role, :, 1] = domains, strides[r] * ~is_taken
        if taken:
            entity = entities[:, taken[0]]
            named.append(np.flatnonzero((rows[:, 0] == r) & ((entities == entity[:, None]) == is_taken).all(1)))
            of_entries.append(entity[named[-1]] * len(listed) + role)
            everyone = np.arange(*first[domains[taken[0]] :][:2])
            filled += [] if fillings[r] == NOT_FILLED else [everyone * len(listed) + role]
    run_of_entry = np.concatenate(of_entries)
    runs, order = np.unique(np.concatenate([run_of_entry, *filled])), np.argsort(run_of_entry, kind="stable")
    return Links(
        first=first,
        domains=np.repeat(np.arange(len(objects.domains)), np.diff(first)),
        n_relations=len(objects.relations),
        roles=roles,
        others=others,
        origins=origins,
        tallies=tallies,
        runs=np.searchsorted(runs // len(listed), np.arange(first[-1] + 1)),
        run_roles=runs % len(listed),
        bounds=np.append(np.searchsorted(run_of_entry[order], runs), len(order)),
        named=np.concatenate(named)[order].astype(np.uint32),
        keys=keys,
        slots=slots,
    )

"""The stimuli of a study of `kind: relation`: which entities are linked."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from thali.core.objects import Domain, Objects, Relation
from thali.core.study import Condition
from thali.pipeline.errors import InputError, suggestion
from thali.pipeline.study.fields import Field
from thali.pipeline.study.stimuli.design import Built, ConditionSpec, Gathered, gather
from thali.pipeline.study.stimuli.hold_out import hide_rows, hold_out
from thali.pipeline.study.stimuli.links import SOURCE_KEYS, Link, layout_of, read_links
from thali.pipeline.study.tables.records import MAX_ENTRIES, Expectation, Records, Sources
from thali.pipeline.study.tables.values import clean, fold, natural_key

Listed = list[tuple[Records, list[Link]]]


def read_relations(designs: Sequence[ConditionSpec], settings: Field, sources: Sources) -> list[Built]:
    reader = _RelationReader(settings, sources.notes)
    gathered = gather(designs, sources, Expectation(("relation", "link"), keys=SOURCE_KEYS))
    built = [Built(one.design, reader.condition(one)) for one in gathered]
    hide = partial(_hide_links, notes=sources.notes)
    return hold_out(built, reader.given.get("hold_out"), len, hide, sources.notes)


class _RelationReader:
    def __init__(self, settings: Field, notes: list[str]) -> None:
        self.settings, self.notes = settings, notes
        given = self.given = settings.keys(("relations", "entities", "self_links", "hold_out"), ("relations",))
        self.relations = {clean(name): _names(field) for name, field in given["relations"].mapping().items()}
        if not self.relations:
            raise given["relations"].error("there must be at least one")
        self.domains = list(dict.fromkeys(domain for domains in self.relations.values() for domain in domains))
        listed = given["entities"].keys(self.domains) if "entities" in given else {}
        self.entities = {domain: _names(field) for domain, field in listed.items()}
        for domain, names in self.entities.items():
            if len(set(names)) < len(names):
                raise listed[domain].error("an entity is listed twice")
        self.self_links = given["self_links"].flag() if "self_links" in given else True
        self.width = 2 + max(map(len, self.relations.values()))

    def condition(self, gathered: Gathered) -> Condition:
        design = gathered.design
        train, test = (
            [(records, read_links(records, self.relations, design.for_each, is_test, self.notes)) for records in own]
            for own, is_test in ((gathered.train, False), (gathered.test, True))
        )
        trained, named = self._named(train), self._named(train + test)
        domains = tuple(
            Domain(d, self.entities.get(d) or tuple(sorted(named[d], key=natural_key))) for d in self.domains
        )
        for domain in domains:
            if not domain.entities:
                raise design.train.error(f"no row names an entity of the domain {domain.name!r}")
        relations = tuple(Relation(name, tuple(map(self.domains.index, own))) for name, own in self.relations.items())
        empty = Objects(np.empty((0, self.width), np.int64), kind="relation", domains=domains, relations=relations)

        items = [link for _, links in test for link in links if link.value is not None]
        listed = self._without_items(design, train, items)
        parts = [_rows(empty, [link for link in listed if link.value is not None])]
        complete = {link.relation for records, links in train if layout_of(records) == "ones" for link in links}
        for relation in (name for name in self.relations if name in complete):
            parts.append(self._zeros(empty, relation, trained, listed + items))
        values = np.concatenate(parts)
        if not self.self_links:
            values = values[~_names_one_twice(empty, values)]
        if not len(values):
            raise design.train.error("there is no link, and no absent link, to learn from")
        self._describe(design, domains, values, listed)
        asked = replace(empty, values=_rows(empty, items))
        names = [link.name or name for link, name in zip(items, _item_names(asked, asked.values), strict=True)]
        return Condition(replace(empty, values=values), replace(asked, names=tuple(names)) if items else None)

    def _without_items(self, design: ConditionSpec, train: Listed, items: list[Link]) -> list[Link]:
        """A list of ones gives up a test item's entry, be it a link or not. Other layouts keep what they list."""
        asked = {link[:2] for link in items}
        links = [(link, layout_of(records) == "ones") for records, own in train for link in own]
        both = Counter(ones for link, ones in links if link[:2] in asked and link.value is not None)
        for ones, count in both.items():
            fate = "were left out of the list of ones" if ones else "are seen in training too"
            self.notes.append(f"Condition {design.name!r}: the entries of {count:,} test items {fate}.")
        return [link for link, ones in links if not (ones and link[:2] in asked)]

    def _named(self, sources: Listed) -> dict[str, set[str]]:
        named: dict[str, set[str]] = defaultdict(set, {domain: set(names) for domain, names in self.entities.items()})
        spellings: dict[tuple[str, str], str] = {}
        for records, links in sources:
            for link in links:
                for domain, entity in zip(self.relations[link.relation], link.entities, strict=True):
                    if domain in self.entities and entity not in named[domain]:
                        raise InputError(
                            f"{records.table.sheet.place(records.rows[link.row].number)}: {entity!r} is not in "
                            f"relation.entities.{domain}. {suggestion(entity, self.entities[domain])}"
                        )
                    if entity not in named[domain] and (
                        (other := spellings.setdefault((domain, fold(entity)), entity)) != entity
                    ):
                        raise InputError(
                            f"{records.table.sheet.place(records.rows[link.row].number)}: {entity!r} is also spelled "
                            f"{other!r}. If they are two entities, list both in relation.entities.{domain}."
                        )
                    named[domain].add(entity)
        return named

    def _zeros(self, empty: Objects, relation: str, trained: dict[str, set[str]], listed: list[Link]) -> np.ndarray:
        """The entries that no source lists, among the entities that training knows."""
        position = list(self.relations).index(relation)
        domains = [empty.domains[index] for index in empty.relations[position].domains]
        shape = [len(domain.entities) for domain in domains]
        if math.prod(shape) > MAX_ENTRIES:
            raise self.settings.error(
                f"{relation!r} has {math.prod(shape):,} entries, and the limit is {MAX_ENTRIES:,}"
            )
        absent = np.zeros(shape, bool)
        absent[np.ix_(*([name in trained[domain.name] for name in domain.entities] for domain in domains))] = True
        taken = _rows(empty, [link for link in listed if link.relation == relation])
        absent[tuple(taken[:, 1 : 1 + len(shape)].T)] = False
        rows = np.full((int(absent.sum()), self.width), -1, np.int64)
        rows[:, 0], rows[:, 1 : 1 + len(shape)], rows[:, -1] = position, np.argwhere(absent), 0
        return rows

    def _describe(
        self, design: ConditionSpec, domains: Sequence[Domain], values: np.ndarray, listed: list[Link]
    ) -> None:
        sizes = ", ".join(f"{len(domain.entities):,} of {domain.name!r}" for domain in domains)
        missing = sum(link.value is None for link in listed)
        repeats = len(listed) - len({link[:2] for link in listed})
        self.notes.append(
            f"Condition {design.name!r}: {len(values):,} entries, {values[:, -1].sum():,} links; entities: {sizes}."
            + (f" Missing entries: {missing:,}." if missing else "")
            + (f" {repeats:,} rows repeat an entry, and count as more observations of it." if repeats else "")
        )


def _names(field: Field) -> tuple[str, ...]:
    names = tuple(map(clean, field.texts()))
    if not names or "" in names:
        raise field.error("expected a list of names")
    return names


def _rows(empty: Objects, links: Sequence[Link]) -> np.ndarray:
    places = [{name: index for index, name in enumerate(domain.entities)} for domain in empty.domains]
    relations = {relation.name: (index, relation.domains) for index, relation in enumerate(empty.relations)}
    rows = np.full((len(links), empty.values.shape[1]), -1, np.int64)
    for row, link in zip(rows, links, strict=True):
        row[0], domains = relations[link.relation]
        row[1 : 1 + len(domains)] = [places[domain][name] for domain, name in zip(domains, link.entities, strict=True)]
        row[-1] = link.value or 0
    return rows


def _like_arguments(objects: Objects) -> Iterator[tuple[int, int, int]]:
    """A relation's position, and the columns of two of its arguments that have one domain."""
    for position, relation in enumerate(objects.relations):
        for first, second in combinations(range(len(relation.domains)), 2):
            if relation.domains[first] == relation.domains[second]:
                yield position, 1 + first, 1 + second


def _names_one_twice(empty: Objects, values: np.ndarray) -> np.ndarray:
    twice = np.zeros(len(values), bool)
    for position, first, second in _like_arguments(empty):
        twice |= (values[:, 0] == position) & (values[:, first] == values[:, second])
    return twice


def _item_names(objects: Objects, rows: np.ndarray) -> list[str]:
    """As in likes(ann,bo), with a count after those that repeat."""
    seen: Counter[str] = Counter()
    names = []
    for position, *arguments in rows.tolist():
        relation = objects.relations[position]
        entities = (objects.domains[d].entities[index] for d, index in zip(relation.domains, arguments, strict=False))
        name = f"{relation.name}({','.join(entities)})"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _hide_links(train: Objects, hidden: np.ndarray, notes: list[str]) -> tuple[Objects, Objects]:
    """Other observations of a hidden entry leave training with it, and so does its mirror in a symmetric relation."""
    _, items = hide_rows(train, hidden, _item_names(train, train.values[hidden]))
    entries, links = train.values[:, :-1].copy(), train.values[:, -1]
    for position, first, second in _like_arguments(train):
        own = train.values[:, 0] == position
        folded = entries[own]
        folded[:, [first, second]] = np.sort(folded[:, [first, second]])
        if _is_symmetric(_numbered(folded), links[own], entries[own, first] > entries[own, second]):
            entries[own] = folded
            notes.append(f"{train.relations[position].name!r} is symmetric, so a hidden entry's mirror is hidden too.")
    numbers = _numbered(entries)
    return replace(train, values=train.values[~np.isin(numbers, numbers[hidden])]), items


def _numbered(entries: np.ndarray) -> np.ndarray:
    """Equal rows get equal numbers, from 0 up."""
    numbers = np.zeros(len(entries), np.int64)
    for column in entries.T + 1:
        numbers = np.unique(numbers * (column.max(initial=0) + 1) + column, return_inverse=True)[1]
    return numbers


def _is_symmetric(pairs: np.ndarray, links: np.ndarray, mirrored: np.ndarray) -> bool:
    """Some link is observed both ways, and no pair that is observed both ways disagrees."""
    count = np.bincount(pairs)
    mirrors, ones = np.bincount(pairs, mirrored), np.bincount(pairs, links)
    shares = (ones / count)[(mirrors > 0) & (mirrors < count)]
    return bool(shares.any() and np.isin(shares, (0, 1)).all())

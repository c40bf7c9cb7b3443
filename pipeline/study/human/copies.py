"""The same responses, read twice. A model then predicts each copy from the other, and its fit is no longer honest."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, groupby, islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from thali.pipeline.errors import listing
from thali.pipeline.study.slips import Slip
from thali.pipeline.study.tables.sheet import Row

if TYPE_CHECKING:
    import pandas as pd

_FEWEST = 4  # responses, or different rows, below which a match says nothing
_SURELY_MANY = 12
_SURPRISE = 6.0  # nats, beyond those that the number of pairs of people accounts for
_MOST_NAMED = 3
_COPY_OF = re.compile(r"(?i)\s*\(\d+\)$|[\s_-]*(copy|kopie|copie|copia)(\s*\d+)?$|^copy of\s+")


class _Run(NamedTuple):
    """One participant's rows in one table."""

    table: str
    participant: str
    rows: np.ndarray


def row_hashes(rows: Iterable[Row]) -> list[int]:
    """A wide table's row comes once for each of its responses, and is hashed once."""
    runs = ((row, len(list(same))) for row, same in groupby(rows))
    return [value for row, count in runs for value in [hash(tuple(row.entries))] * count]


def copies(frame: "pd.DataFrame", asked: np.ndarray, given: np.ndarray) -> Iterator[Slip]:
    """`asked` and `given` number each row's question and answer. `frame` has its `table`, and `whole`, its hash."""
    groups = frame.groupby(["table", "participant"], sort=False).indices
    runs = [_Run(table, name, rows) for (table, name), rows in groups.items()]
    both, whole = asked * (given.max() + 1) + given, frame["whole"].to_numpy()
    found = [*_within_people(runs, both, whole), *_within_tables(runs, whole ^ asked, asked)]
    found += _between_people([run for run in runs if len(run.rows) >= _FEWEST], asked, given, whole)
    if found:
        more = f"; and {len(found) - _MOST_NAMED:,} more" if len(found) > _MOST_NAMED else ""
        yield Slip(
            f"Some data seem to be there twice, which can make a model look far better than it is: "
            f"{'; '.join(found[:_MOST_NAMED])}{more}. Remove the copies, or see human.drop and human.distinct."
        )


def _within_people(runs: list[_Run], both: np.ndarray, whole: np.ndarray) -> Iterator[str]:
    """One may be the start of the other, as a file that was saved along the way is."""
    starts = defaultdict(list)
    for run in runs:
        starts[run.participant, both[run.rows[0]]].append(run)
    shared: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    sizes = Counter(run.table for run in runs)
    for alike in starts.values():
        for one, other in islice(combinations(alike, 2), 1000):
            rows, others = one.rows[: len(other.rows)], other.rows[: len(one.rows)]
            is_whole = len(rows) > 1 and (whole[rows] == whole[others]).all()
            if is_whole or (len(rows) >= _FEWEST and (both[rows] == both[others]).all()):
                shared[one.table, other.table][one.participant] = len(rows)
    for (table, again), people in shared.items():
        # Of many people who answer a few questions on two days, some give the same answers.
        if max(people.values()) >= _SURELY_MANY or len(people) == min(sizes[table], sizes[again]):
            yield f"{table!r} and {again!r} have the same {sum(people.values()):,} responses by {listing(people, 3)}"


def _within_tables(runs: list[_Run], whole: np.ndarray, asked: np.ndarray) -> Iterator[str]:
    repeated: dict[str, dict[str, int]] = defaultdict(dict)
    for run in runs:
        counts = np.unique(own := whole[run.rows], return_counts=True)[1]
        if np.gcd.reduce(counts) > 1:
            # Few kinds of row may make a long sequence, whose second half then has the same lapses as its first.
            half, has_lapses = len(own) // 2, len(counts) > len(np.unique(asked[run.rows]))
            is_doubled = has_lapses and np.array_equal(own[:half], own[half:])
            repeated[run.table][run.participant] = half if is_doubled else len(counts)
    people_in = Counter(run.table for run in runs)
    for table, sizes in repeated.items():
        everybody = len(sizes) == people_in[table] and sum(sizes.values()) >= 2 * _FEWEST
        if people := [name for name, size in sizes.items() if everybody or size >= _SURELY_MANY]:
            yield f"in {table!r}, every row of {listing(people, 3)} comes more than once, alike in all columns"


def _between_people(runs: list[_Run], asked: np.ndarray, given: np.ndarray, whole: np.ndarray) -> Iterator[str]:
    """People who are always right, or who keep to one key, may agree throughout. Copies share their lapses too."""
    same: dict[bytes, dict[str, _Run]] = defaultdict(dict)
    for run in runs:
        same[np.append(asked[run.rows], given[run.rows]).tobytes()].setdefault(run.participant, run)
    groups = [people for people in same.values() if len(people) > 1]
    once = [next(iter(people.values())).rows for people in same.values()]
    surprises = _surprises(asked, given, np.concatenate(once)) if groups else np.empty(0)
    for people in groups:
        rows, other = (run.rows for run in islice(people.values(), 2))
        unusual = rows[given[rows] != np.bincount(given[rows]).argmax()]
        is_named_so = len({_COPY_OF.sub("", name) for name in people}) < len(people)
        is_whole = len(rows) >= _SURELY_MANY and len(unusual) >= _FEWEST and (whole[rows] == whole[other]).all()
        telling = rows if len(unusual) > len(rows) / 5 else unusual
        if is_named_so or is_whole or surprises[telling].sum() > 2 * math.log(len(runs)) + _SURPRISE:
            tables = listing(dict.fromkeys(run.table for run in people.values()), 3)
            yield f"{listing(people, 3)} gave the same {len(rows):,} responses, in {tables}"


def _surprises(asked: np.ndarray, given: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Of each answer, in nats, beside the commonest answer to its question."""
    kinds = np.unique(asked * (given.max() + 1) + given, return_inverse=True)[1]
    counts = np.bincount(kinds[counted], minlength=kinds.max() + 1).clip(1)[kinds]
    most = np.ones(asked.max() + 1)
    np.maximum.at(most, asked, counts)
    # An answer that nobody else gave, as on a slider, surprises even where no other is common.
    return np.where((counts == 1) & (given.max() > 2), np.log(given.max() + 1), np.log(most[asked] / counts))

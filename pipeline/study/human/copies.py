"""The same responses, read twice. A model then predicts each copy from the other, and its fit is no longer honest."""

import math
import re
from collections import defaultdict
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
    runs = [_Run(table, name, rows) for (table, name), rows in groups.items() if len(rows) >= _FEWEST]
    both = asked * (given.max() + 1) + given
    found = [*_within_people(runs, both), *_within_tables(runs, frame["whole"].to_numpy() ^ asked)]
    found += _between_people(runs, asked, given, frame["whole"].to_numpy())
    if found:
        more = f"; and {len(found) - _MOST_NAMED:,} more" if len(found) > _MOST_NAMED else ""
        yield Slip(
            f"Some data seem to be there twice, which can make a model look far better than it is: "
            f"{'; '.join(found[:_MOST_NAMED])}{more}. Remove the copies, or see human.drop and human.distinct."
        )


def _within_people(runs: list[_Run], both: np.ndarray) -> Iterator[str]:
    """One may be the start of the other, as a file that was saved along the way is."""
    starts = defaultdict(list)
    for run in runs:
        starts[run.participant, both[run.rows[:_FEWEST]].tobytes()].append(run)
    for alike in starts.values():
        for one, other in islice(combinations(alike, 2), 1000):
            shared = min(len(one.rows), len(other.rows))
            if (both[one.rows[:shared]] == both[other.rows[:shared]]).all():
                yield f"{one.table!r} and {other.table!r} have the same {shared:,} responses by {one.participant!r}"


def _within_tables(runs: list[_Run], whole: np.ndarray) -> Iterator[str]:
    repeated: dict[str, dict[str, int]] = defaultdict(dict)
    for run in runs:
        counts = np.unique(whole[run.rows], return_counts=True)[1]
        if len(counts) >= _FEWEST and np.gcd.reduce(counts) > 1:
            repeated[run.table][run.participant] = len(counts)
    for table, sizes in repeated.items():
        everybody = len(sizes) == sum(run.table == table for run in runs) and sum(sizes.values()) >= 2 * _FEWEST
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

"""The edits by name. The franchise, the linear-Gaussian model and their tests all read this table."""

from collections.abc import Mapping

import numpy as np

from thali.model.features.shared.counting import count_on
from thali.model.features.shared.edits.birth_death import birth_death
from thali.model.features.shared.edits.edit import Edit
from thali.model.features.shared.edits.flip import flip
from thali.model.features.shared.edits.recombine import recombine
from thali.model.features.shared.edits.regrow import regrow
from thali.model.features.shared.edits.split_merge import split_merge
from thali.model.features.shared.move_table import Move, MoveTable
from thali.model.features.shared.subsets import Hints
from thali.model.jit.decorators import allocating

EDITS = MoveTable(
    {
        "birth_death": Move(birth_death, 3, directions=("birth", "death")),
        "split_merge": Move(split_merge, 2, directions=("split", "merge")),
        "recombine": Move(recombine, 2),
        "flip": Move(flip, 1),
        "regrow": Move(regrow, 1),
    }
)
_dispatch = EDITS.dispatcher(allocating)


def edit_codes(counts: Mapping[str, float]) -> tuple[int, ...]:
    """So many tries of each edit in turn. A code is twice the edit's number, and the caller adds 1 to reverse it."""
    for name, count in counts.items():
        if count % 1:
            raise ValueError(f"the edit {name!r} must be tried a whole number of times, not {count}")
    return tuple(2 * EDITS.number(name) for name, count in counts.items() for _ in range(int(count)))


@allocating
def propose(code: int, owners: np.ndarray, hints: Hints, stream: np.ndarray) -> Edit:
    """The edit that the code names. One that would leave a feature with no owner cannot be made."""
    edit = _dispatch(code // 2, (owners, hints, stream, code % 2 == 0))
    for i in range(len(edit.added)):
        if count_on(edit.added[i]) == 0:
            return Edit(edit.removed, edit.added, -np.inf)
    return edit

"""The general engine's moves by name. The sweep, the counts of acceptances and the tests all read this table."""

from thali.model.features.general.moves.birth_death import birth_death
from thali.model.features.general.moves.rebuild import rebuild
from thali.model.features.general.moves.regrow import regrow
from thali.model.features.general.moves.split_merge import split_merge
from thali.model.features.shared.move_table import Move, MoveTable
from thali.model.features.shared.schedule import RESERVED

MOVES = MoveTable(
    {
        "birth_death": Move(birth_death, tries=2, directions=("birth", "death")),
        "split_merge": Move(split_merge, tries=1, directions=("split", "merge")),
        "rebuild": Move(rebuild, tries=1),
        "regrow": Move(regrow, tries=1),
    },
    RESERVED,
)
try_move = MOVES.dispatcher()

"""The packed engine's moves by name. The sweep, the counts of acceptances and the tests all read this table."""

from thali.model.features.packed.moves.birth_death import birth_death
from thali.model.features.packed.moves.exchange import exchange
from thali.model.features.packed.moves.flip import flip
from thali.model.features.packed.moves.rebuild import rebuild
from thali.model.features.packed.moves.recentre import recentre
from thali.model.features.packed.moves.recombine import recombine
from thali.model.features.packed.moves.regroup import regroup
from thali.model.features.packed.moves.regrow import regrow
from thali.model.features.packed.moves.split_merge import split_merge
from thali.model.features.packed.moves.trade import trade
from thali.model.features.shared.move_table import Move, MoveTable
from thali.model.features.shared.schedule import RESERVED

MOVES = MoveTable(
    {
        "birth_death": Move(birth_death, tries=2, tries_with_shifts=3, directions=("birth", "death")),
        "split_merge": Move(split_merge, tries=1, directions=("split", "merge")),
        "regroup": Move(regroup, tries=0.2, directions=("to_wholes", "to_parts")),
        "recombine": Move(recombine, tries=0.5),
        "flip": Move(flip, tries=0.5),
        "rebuild": Move(rebuild, tries=1, tries_with_shifts=0.5),
        "recentre": Move(recentre, tries=0, tries_with_shifts=0.25),
        "exchange": Move(exchange, tries=0, tries_with_shifts=1),
        "regrow": Move(regrow, tries=0.25, tries_with_shifts=2),
        "trade": Move(trade, tries=0.25, per_object=True),
    },
    RESERVED,
)
try_move = MOVES.dispatcher()

"""The moves of a pass, in their order."""

from thali.model.forms.moves.entities import exchange, reassign
from thali.model.forms.moves.lengths import rescale, slide, stretch
from thali.model.forms.moves.rearrange import rearrange
from thali.model.forms.moves.split_merge import split_merge
from thali.model.forms.state import FormState, count_lengths
from thali.model.jit.decorators import kernel

# How often a pass tries each move, for each entity. One try of `stretch` is a try for every length.
MOVES = {"stretch": 0, "slide": 0.5, "rescale": 0, "reassign": 1.5, "exchange": 0.5, "split_merge": 4, "rearrange": 1}
STRETCH, SLIDE, RESCALE, REASSIGN, EXCHANGE, SPLIT_MERGE, REARRANGE = range(len(MOVES))


@kernel
def try_move(state: FormState, move: int, i: int) -> bool:
    if move == STRETCH:
        return stretch(state, i % count_lengths(state.now))
    if move == SLIDE:
        return slide(state)
    if move == RESCALE:
        return rescale(state)
    if move == REASSIGN:
        return reassign(state)
    if move == EXCHANGE:
        return exchange(state)
    if move == SPLIT_MERGE:
        return split_merge(state)
    return move == REARRANGE and rearrange(state)

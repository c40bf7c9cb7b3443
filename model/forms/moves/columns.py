"""The lengths of a lattice with and without one column. See `births` for what these functions return."""

import math

import numpy as np

from thali.model.forms.graph import COLUMNS, ROWS, Graph
from thali.model.forms.lattice import count_gaps, edge_at
from thali.model.forms.moves.births import Birth, cut_in_two, fresh_length
from thali.model.jit.decorators import inlined, kernel
from thali.model.jit.random import uniform


@inlined
def _keep(birth: Birth, small: Graph, old: int, large: Graph, new: int) -> None:
    if birth.growing:
        large.lengths[new] = small.lengths[old]
    else:
        small.lengths[old] = large.lengths[new]


@kernel
def relate_gaps(birth: Birth, small: Graph, large: Graph, column: int, stream: np.ndarray) -> float:
    """The edges between columns. A column that goes into a gap cuts its edges in two. Any other needs fresh ones."""
    columns, gaps, old_gaps = large.size[COLUMNS], count_gaps(large, COLUMNS), count_gaps(small, COLUMNS)
    before, total = (column - 1) % columns, 0.0
    cuts = gaps == old_gaps + 1 and column < gaps and before < gaps
    for row in range(large.size[ROWS]):
        for gap in range(gaps):
            new = edge_at(large, COLUMNS, gap, row)
            if gap not in (before, column):
                _keep(birth, small, edge_at(small, COLUMNS, min(gap - (gap > column), old_gaps - 1), row), large, new)
            elif not cuts:
                total += fresh_length(birth, stream, large.lengths, new)
        if cuts:
            whole = edge_at(small, COLUMNS, (column - 1) % (columns - 1), row)
            one, other = edge_at(large, COLUMNS, before, row), edge_at(large, COLUMNS, column, row)
            if birth.growing:
                large.lengths[one], large.lengths[other] = cut_in_two(small.lengths[whole], stream)
            else:
                small.lengths[whole] = large.lengths[one] + large.lengths[other]
            total += math.log(small.lengths[whole])
    return total


@kernel
def relate_columns(birth: Birth, small: Graph, large: Graph, column: int, parent: int, stream: np.ndarray) -> float:
    """The edges within columns. The new column's are fresh, or take a share v ~ Beta(2, 2) of its parent's weights.

    Then a length l becomes l / v and l / (1 − v), with the Jacobian l / (v (1 − v))². `parent` is a column of `small`.
    """
    total = 0.0
    for gap in range(count_gaps(large, ROWS)):
        for old in range(small.size[COLUMNS]):
            _keep(birth, small, edge_at(small, ROWS, gap, old), large, edge_at(large, ROWS, gap, old + (old >= column)))
        new = edge_at(large, ROWS, gap, column)
        if not birth.borrows:
            total += fresh_length(birth, stream, large.lengths, new)
            continue
        whole, rest = edge_at(small, ROWS, gap, parent), edge_at(large, ROWS, gap, parent + (parent >= column))
        if birth.growing:
            a, b, c = uniform(stream), uniform(stream), uniform(stream)
            share = max(min(a, b), min(max(a, b), c))
            large.lengths[new], large.lengths[rest] = small.lengths[whole] / share, small.lengths[whole] / (1 - share)
        else:
            share = large.lengths[rest] / (large.lengths[new] + large.lengths[rest])
            small.lengths[whole] = share * large.lengths[new]
        total += math.log(small.lengths[whole] / 6) - 3 * math.log(share * (1 - share))
    return total

"""Named tuples passed by pointer between compiled functions.

Numba passes a named tuple of arrays as some hundred separate words, and counts references to each array. That makes
calls slow and compiling slower. An entry point calls `by_reference` once; its callees use the result like the tuple.
A named tuple inside it is a pointer too.
It is for an entry point's own arguments only, since the reference is good until that function returns.
"""

from typing import Any

import numba

from thali.model.jit.mode import MODE, JitMode


def _by_value(value: Any) -> Any:
    return value


by_reference: Any
if MODE is JitMode.TUNED:
    from thali.model.jit.pointers import as_pointer

    by_reference = as_pointer
else:
    # A compiled function cannot return a tuple that holds a structured scalar, so this one must never be called.
    by_reference = numba.njit(inline="always")(_by_value)

"""Specific and general arguments, which are compared with people apart.

A conclusion about every entity is far less probable than one about a single entity, and people are seldom asked to put
the two on one scale. A correlation over both would mostly measure that gap.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from thali.core.objects import Arguments
from thali.core.study import Condition

KINDS = ("specific", "general")


def kinds_of(stimuli: Condition) -> pd.Series:
    """Each argument's kind, by its name."""
    assert stimuli.test is not None
    return pd.Series(np.take(KINDS, Arguments.of(stimuli.test).general.astype(int)), stimuli.test_names)


def argument_sets(conditions: Mapping[str, Condition], items: pd.DataFrame) -> dict[tuple[str, str], np.ndarray]:
    """By condition and kind, the positions of the rows of `items` that are such arguments. None is empty."""
    found = {}
    for name in (name for name, stimuli in conditions.items() if stimuli.has_arguments):
        kinds = items["item"].astype(str).map(kinds_of(conditions[name])).where(items["condition"] == name)
        found |= {(name, kind): np.flatnonzero(kinds == kind) for kind in KINDS}
    return {key: rows for key, rows in found.items() if len(rows)}

"""What is allowed in a study's files, but is more often a slip than meant."""

import re

import numpy as np

_MOST_CODES = 3
_USUAL_CODE = re.compile(r"-?(9+[78]?|88+|77+)|-[1-8]")


class Slip(str):
    """A note that could change a conclusion. It is shown as a warning, and stands at the top of the report."""


def far_off(values: np.ndarray) -> list[float]:
    """The few distinct values that lie far beyond all the others, as a code for missing does."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    trims = [(low, total - low) for total in range(_MOST_CODES, 0, -1) for low in range(total + 1)]
    for low, high in trims:
        rest = distinct[low : len(distinct) - high] if low + high < len(distinct) else distinct[:0]
        if len(rest) < 2:
            continue
        gaps = [rest[0] - distinct[low - 1]] if low else []
        gaps += [distinct[-high] - rest[-1]] if high else []
        outer = (distinct < rest[0]) | (distinct > rest[-1])
        coded = all(map(_looks_like_a_code, distinct[outer]))
        rare = counts[outer].sum() < counts.sum() * (0.5 if coded else 0.1)
        if rare and min(gaps) > (rest[-1] - rest[0]) * (1.25 if coded else 3):
            return distinct[outer].tolist()
    # A slider from 0 to 100 is too wide for -1 or -99 to lie far from it.
    alone = len(distinct) > 4 and distinct[0] < 0 <= distinct[1] and distinct[-1] > 4
    return [float(distinct[0])] if alone and _looks_like_a_code(distinct[0]) and (distinct % 1 == 0).all() else []


def codes_among(values: np.ndarray, column: str) -> list[Slip]:
    """For a column of stimuli, which may well have a long tail. So only what also looks like a code is named."""
    found = [f"{value:.15g}" for value in far_off(values) if _looks_like_a_code(value)]
    advice = f"If it stands for no value, add `missing: {{{column}: [{', '.join(found)}]}}`."
    return (
        [Slip(f"The column {column!r} has {' and '.join(found)}, far from its other values. {advice}")] if found else []
    )


def _looks_like_a_code(value: float) -> bool:
    return bool(_USUAL_CODE.fullmatch(f"{value:.15g}"))

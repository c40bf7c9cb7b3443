"""What is allowed in a study's files, but is more often a slip than meant."""

import re

import numpy as np

_MOST_CODES, _MOST_OTHERS = 6, 3  # distinct values
_USUAL_CODE = re.compile(r"-?(9+[5-8]?|88+|77+)|-(66+|55+|[1-8])")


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
        rare = counts[outer].sum() < counts.sum() * (0.5 if coded else 0.1) and (coded or low + high <= _MOST_OTHERS)
        if rare and min(gaps) > (rest[-1] - rest[0]) * (1.25 if coded else 3):
            return distinct[outer].tolist()
    return _negative_codes(distinct, counts)


def _negative_codes(distinct: np.ndarray, counts: np.ndarray) -> list[float]:
    """A slider from 0 to 100 is too wide for -99 to lie far from it, and 0 and 1 are too near for -1."""
    negative, rest = distinct[distinct < 0], distinct[distinct >= 0]
    if len(rest) < 2 or (distinct % 1).any() or not all(map(_looks_like_a_code, negative)):
        return []
    is_scale = len(rest) > 3 and rest[-1] > 4 and (negative > -9).sum() <= 1
    is_binary = rest[-1] == 1 and len(negative) == 1 and counts[0] < 0.05 * counts.sum()
    return negative.tolist() if is_scale or is_binary else []


def codes_among(values: np.ndarray, column: str) -> list[Slip]:
    """For a column of stimuli, which may well have a long tail. So only what also looks like a code is named."""
    far = far_off(values)
    is_binary = np.isin(values[np.isfinite(values)], [0, 1, *far]).all()
    found = [f"{value:.15g}" for value in far if _looks_like_a_code(value) and (is_binary or abs(value) > 50)]
    advice = f"If it stands for no value, add `missing: {{{column}: [{', '.join(found)}]}}`."
    return (
        [Slip(f"The column {column!r} has {' and '.join(found)}, far from its other values. {advice}")] if found else []
    )


def _looks_like_a_code(value: float) -> bool:
    return bool(_USUAL_CODE.fullmatch(f"{value:.15g}"))

"""Numbers and settings as a reader sees them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup, escape

UNKNOWN = "–"
LONGEST_LABEL = 28


def is_unknown(value: Any) -> bool:
    return pd.api.types.is_scalar(value) and bool(pd.isna(value))


def fixed(value: Any, decimals: int = 2) -> str:
    return UNKNOWN if is_unknown(value) else f"{value:z,.{decimals}f}".replace("-", "−")


def figure(value: Any) -> str:
    """About three significant digits, and never fewer than the whole part."""
    if is_unknown(value) or abs(value) >= 10:
        return fixed(value, 1)
    return f"{value:z.3g}".replace("-", "−")


def percent(share: float) -> str:
    return UNKNOWN if is_unknown(share) else f"{share:.0%}"


def setting(value: Any) -> str:
    """A config value as it would be typed."""
    if is_unknown(value):
        return UNKNOWN
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, list | tuple | np.ndarray):
        return f"[{','.join(map(setting, value))}]"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def settings_of(cell: Mapping[str, Any], keys: Sequence[str]) -> str:
    return " ".join(f"{key}={setting(cell[key])}" for key in keys if not is_unknown(cell[key]))


def as_typed(cells: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """The swept values as text, in which nulls and lists compare like anything else."""
    return pd.DataFrame({key: [setting(value) for value in cells[key].tolist()] for key in keys}, cells.index)


def label(text: str, longest: int = LONGEST_LABEL) -> str:
    """Short enough for a chart, and without the control characters that SVG forbids."""
    text = "".join(character if character.isprintable() else " " for character in text)
    if text.startswith("_"):  # Matplotlib would leave it out of a legend
        text = f" {text}"
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[-(longest // 2 - 1) :]}"


def with_code(sentence: str) -> Markup:
    return Markup(re.sub("`([^`]*)`", r"<code>\1</code>", str(escape(sentence))))

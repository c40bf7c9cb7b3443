"""Sets a table in LaTeX, with booktabs' rules."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from thali.analysis.paper.tex import escape, one_line
from thali.analysis.report.text import is_unknown, setting

ROWS_A_PAGE, MOST_ROWS = 36, 144
MOST_DECIMALS, LARGEST = 6, 1e9  # beyond these, a number is written with a power of ten
LONGEST_TEXT = 80
NONE = "--"


class Printed(NamedTuple):
    """A column. It is left out if the table has no value for the first of its `sources`."""

    heading: str
    align: str
    sources: tuple[str, ...]
    entry: Callable[..., str]  # LaTeX, from a row's values in the sources
    groups: bool = False  # whether an entry that repeats the one above is left blank


Columns = tuple[Printed, ...]


class Layout(NamedTuple):
    caption: str
    columns: Columns


def words(source: str, heading: str = "") -> Columns:
    return (Printed(heading or source.capitalize(), "l", (source,), _words),)


def names(*sources: str) -> Columns:
    """The columns that say what a row is about."""
    return tuple(words(source)[0]._replace(groups=True) for source in sources)


def settings(keys: Sequence[str]) -> Columns:
    return tuple(Printed(key, "l", (key,), _words, True) for key in keys)


def number(source: str, heading: str, decimals: int | None = None) -> Columns:
    """With three significant digits, unless `decimals` is given."""
    return (Printed(heading, "r", (source,), lambda value: _number(value, decimals)),)


def share(source: str, heading: str) -> Columns:
    return (Printed(heading, "r", (source,), lambda value: NONE if is_unknown(value) else rf"{100 * value:.0f}\%"),)


def interval(source: str, heading: str, decimals: int | None = None, ends: str | None = None) -> Columns:
    """A value and its 95% interval, from `ends` + `low` and `high`. By default, its width sets the digits."""
    low, high = (f"{source}_{end}" if ends is None else ends + end for end in ("low", "high"))

    def places(value: float, first: float, last: float) -> int | None:
        return _decimals_for(value, last - first) if decimals is None and not is_unknown(last - first) else decimals

    def both(first: float, last: float, value: float) -> str:
        if is_unknown(first) or is_unknown(last):
            return NONE
        return f"[{_number(first, places(value, first, last))}, {_number(last, places(value, first, last))}]"

    return (
        Printed(heading, "r", (source, low, high), lambda value, *own: _number(value, places(value, *own))),
        Printed("95% interval", "c", (low, high, source), lambda *own: f"{{{both(*own)}}}"),
    )


def estimate(source: str = "estimate", heading: str = "Estimate", decimals: int | None = None) -> Columns:
    """A value whose interval is in `low` and `high`."""
    return interval(source, heading, decimals, ends="")


def layout(caption: str, *columns: Columns) -> Layout:
    return Layout(caption, sum(columns, ()))


def as_latex(name: str, table: pd.DataFrame, laid_out: Layout) -> str:
    """A float for each page of rows, which shrinks if it is wider than the text."""
    shown = table.head(MOST_ROWS)
    columns = [own for own in laid_out.columns if own.sources[0] in shown and shown[own.sources[0]].notna().any()]
    caption = laid_out.caption + f" These are the first {len(shown):,} of {len(table):,} rows." * (
        len(table) > MOST_ROWS
    )
    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    for start in range(0, len(shown), ROWS_A_PAGE):
        continued = r"\addtocounter{table}{-1}\caption[]{Continued.}"
        lines += [
            r"\begin{table}[htbp]",
            r"\centering\small",
            continued if start else rf"\caption{{{escape(caption)}}}\label{{tab:{name}}}",
            r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join(own.align for own in columns)}}}",
            r"\toprule",
            _line([_words(own.heading) for own in columns]),
            r"\midrule",
            *_rows(shown.iloc[start : start + ROWS_A_PAGE], columns),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def _rows(table: pd.DataFrame, columns: Sequence[Printed]) -> Iterator[str]:
    above: list[str] = []
    for row in table.to_dict("records"):
        entries = [own.entry(*(_or_nan(row.get(source)) for source in own.sources)) for own in columns]
        repeated = 0
        while (
            above and repeated < len(columns) - 1 and columns[repeated].groups and entries[repeated] == above[repeated]
        ):
            repeated += 1
        yield _line([""] * repeated + entries[repeated:])
        above = entries


def _or_nan(value: Any) -> Any:
    return math.nan if is_unknown(value) else value


def _line(entries: Sequence[str]) -> str:
    return " & ".join(entries) + r" \\"


def _words(value: Any) -> str:
    if is_unknown(value):
        return NONE
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = one_line(setting(value) if isinstance(value, str) else setting(value).replace("-", "−").replace("e−", "e-"))
    return escape(text if len(text) <= LONGEST_TEXT else f"{text[: LONGEST_TEXT - 1]}…")


def _decimals_for(value: float, width: float) -> int | None:
    """Enough for two digits of the interval's width, and up to two more for a value that is small beside it."""
    if not (0 < width < math.inf and math.isfinite(value)):
        return None
    if width < 1e-9 * abs(value):  # rounding noise
        return None
    needed = _decimals_of(width, 2)
    return max(0, needed, min(_decimals_of(value, 2), needed + 2))


def _decimals_of(value: float, digits: int) -> int:
    return digits - 1 - math.floor(math.log10(abs(value))) if value else 0


def _number(value: float, decimals: int | None) -> str:
    if is_unknown(value):
        return NONE
    if math.isinf(value):
        return r"$\infty$" if value > 0 else r"$-\infty$"
    decimals = max(0, _decimals_of(value, 3)) if decimals is None else decimals
    if abs(value) >= LARGEST or (decimals > MOST_DECIMALS and 0 < abs(value) < 1e-3):
        digits, power = f"{value:.2e}".split("e")
        return rf"${digits} \times 10^{{{int(power)}}}$"
    return f"${value:z,.{decimals if value or decimals <= MOST_DECIMALS else 0}f}$".replace(",", "{,}")

"""What is known of each participant, and which condition within a person a response belongs to.

The readers collect the named columns as text. Here each becomes numbers, or groups whose first level is the reference.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from thali.core.study import BETWEEN, WITHIN
from thali.pipeline.errors import listing
from thali.pipeline.study.human.sequences import row_error
from thali.pipeline.study.slips import Slip
from thali.pipeline.study.tables.source import HumanSource, Kind
from thali.pipeline.study.tables.table import Column, Table
from thali.pipeline.study.tables.values import (
    NumberError,
    fold,
    fold_name,
    is_missing,
    is_word,
    natural_key,
    parse_numbers,
)

if TYPE_CHECKING:
    import pandas as pd

MOST_CODES = 5  # so few whole numbers may well stand for groups


def _declared(source: HumanSource) -> Iterator[tuple[str, str, str, Kind]]:
    """Each one's column in `Study.human`, its title in the files, its config key, and what it was said to hold."""
    for start, key, kinds in (
        (BETWEEN, "human.covariates", source.covariates),
        (WITHIN, "human.within", source.within),
    ):
        yield from ((start + title, title, key, kind) for title, kind in kinds.items())


def covariate_columns(table: Table, source: HumanSource) -> dict[str, Column]:
    return {name: table.require(title, f"({key})") for name, title, key, _ in _declared(source)}


def names_groups(source: HumanSource, title: str) -> bool:
    """Whether this column is to be read by its labels, in a file that keeps labels beside its numbers."""
    return any(fold_name(own) == fold_name(title) and kind != "number" for _, own, _, kind in _declared(source))


def typed_covariates(frame: "pd.DataFrame", source: HumanSource, notes: list[str]) -> "dict[str, pd.Series]":
    """`frame` has a participant and a place in a file for each row."""
    found = {}
    for name, title, key, kind in _declared(source):
        values = _typed(frame, name, f"{title!r} ({key})", kind, source)
        if name.startswith(BETWEEN):
            values = _one_for_each_person(frame, values, title)
            notes += _absent(frame, values, name, title)
        for row in np.flatnonzero(values.isna()).tolist() if name.startswith(WITHIN) else ():
            raise row_error(frame, row, f"{title!r} ({key}) is empty, so this response belongs to no condition")
        notes += _lone_levels(frame, values, title)
        notes.append(_described(values, title, key, bool(kind)))
        found[name] = values
    return found


def _typed(frame: "pd.DataFrame", name: str, place: str, kind: Kind, source: HumanSource) -> "pd.Series":
    import pandas as pd

    texts = frame[name]
    kind = (kind in ("", "group") and _levels_of_factor(frame, name)) or kind
    stated = {fold(level): level for level in kind} if isinstance(kind, tuple) else {}
    given = [text for text in texts.unique() if fold(text) in stated or not is_missing(text)]
    words = list(filter(is_word, given))

    def refuse(text: str, problem: str) -> Exception:
        row, joined = int(texts.eq(text).argmax()), " or ".join(Path(join.path).name for join in source.join)
        whose = f" of {frame['participant'].iat[row]!r}, which may be joined from {joined}" if joined else ""
        return row_error(frame, row, f"column {place}{whose}: {problem}")

    if kind == "number" or (not kind and len(words) < len(given) - len(words)):
        try:
            numbers = parse_numbers(given, source.decimal, frame["sheet"].iat[0].likely_decimal)
        except NumberError as error:
            advice = "If it stands for no value, list it under human.missing. If these are groups, declare them so."
            raise refuse(error.text, f"{error}. {advice}") from None
        if kind or len(set(numbers.values())) != 2:
            return texts.map(numbers).astype(float)
        given.sort(key=numbers.__getitem__)
    else:
        given.sort(key=natural_key)
    levels = stated or {fold(text): text for text in given}
    for text in (text for text in given if fold(text) not in levels):
        raise refuse(text, f"{text[:60]!r} is not one of {listing(levels.values())}")
    spelled = texts.map({text: levels[fold(text)] for text in given})
    return spelled.astype(pd.CategoricalDtype(list(levels.values()))).cat.remove_unused_categories()


def _levels_of_factor(frame: "pd.DataFrame", name: str) -> tuple[str, ...]:
    """In their own order, if the column is an R factor or a pandas Categorical."""
    factors = {fold_name(title): own for title, own in frame["sheet"].iat[0].levels.items()}
    levels = tuple(factors.get(fold_name(name.partition(".")[2]), ()))
    return levels if all(text in levels or is_missing(text) for text in frame[name].unique()) else ()


def _one_for_each_person(frame: "pd.DataFrame", values: "pd.Series", title: str) -> "pd.Series":
    """A value that is given on some of a person's rows holds for all of them."""
    first = values.groupby(frame["participant"]).transform("first")
    for row in np.flatnonzero(values.notna() & (values != first)).tolist():
        raise row_error(
            frame,
            row,
            f"{title!r} (human.covariates) is {values.iat[row]} here, and {first.iat[row]} on an earlier row of this "
            "participant. If it is a condition that changes within a person, list it in human.within.",
        )
    return first


def _absent(frame: "pd.DataFrame", values: "pd.Series", name: str, title: str) -> Iterator[Slip]:
    if len(people := frame["participant"][values.isna()].unique()):
        entries: Sequence[str] = [text for text in frame[name][values.isna()].unique() if text.isalpha()]
        taken = f" ({listing(entries, 3)} stands for no value, unless it is a declared level)" if entries else ""
        yield Slip(f"There is no {title!r} for {listing(people, 5)}{taken}. Analyses that use it leave them out.")


def _lone_levels(frame: "pd.DataFrame", values: "pd.Series", title: str) -> Iterator[Slip]:
    if values.dtype == "category":
        people = frame["participant"].groupby(values, observed=True).nunique()
        if len(lone := people.index[people == 1]) and people.max() > 2:
            yield Slip(f"Of the levels of {title!r}, only one participant has {listing(lone, 5)}. Check the spelling.")


def _described(values: "pd.Series", title: str, key: str, is_declared: bool) -> str:
    if values.dtype == "category":
        return f"{title!r} has the levels {listing(values.cat.categories)}. The others are compared with the first."
    distinct = values.dropna().unique()
    text = f"{title!r} is a number, from {values.min():g} to {values.max():g}."
    if not is_declared and 2 < len(distinct) <= MOST_CODES and not (distinct % 1).any():
        return Slip(f"{text} If these are codes for groups, set {key}.{title}=group, and otherwise =number.")
    return text

"""Trials of learning in order: which rows are one run of learning, and which of them came first."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from thali.pipeline.errors import InputError, listing
from thali.pipeline.study.human import doubts
from thali.pipeline.study.slips import Slip
from thali.pipeline.study.tables.source import HumanSource
from thali.pipeline.study.tables.values import NumberError, is_missing, natural_key, parse_numbers

if TYPE_CHECKING:
    import pandas as pd

ORDER, UNUSED = "order:", "unused:"  # before the title of a column that is in the frame as text


def runs_of_learning(frame: "pd.DataFrame") -> list[np.ndarray]:
    """The rows of each run of trials that a participant began afresh, in the files' order."""
    keys = [key for key in ("participant", "session", "condition") if key in frame]
    return sorted(frame.groupby(keys).indices.values(), key=min)


def in_order(frame: "pd.DataFrame", source: HumanSource, remarks: dict[str, None]) -> tuple[list[np.ndarray], bool]:
    """Each run's rows as they were presented, and whether the column of trials alone says so."""
    runs = runs_of_learning(frame)
    if source.order:
        return _sorted(frame, runs, {title: _ranks(frame, title, source.decimal) for title in source.order}), False
    if "trial" not in frame:
        if frame["has_ids"].any():
            remarks |= dict.fromkeys(_across_files(frame, runs))
        return runs, False
    keys = {"trial": frame["trial"].to_numpy()}
    if "block" in frame and any(len(set(keys["trial"][rows])) < len(rows) for rows in runs):
        remarks["Trials are counted afresh in each block. They were put in order by block, and learning goes on."] = (
            None
        )
        keys = {"block": frame["block"].to_numpy(), **keys}
    return _sorted(frame, runs, keys), len(keys) == 1


def _across_files(frame: "pd.DataFrame", runs: list[np.ndarray]) -> Iterator[Slip]:
    """A session that was started again, and an id that nobody changed, both look like this."""
    tables = frame["table"].to_numpy()
    if spread := [rows for rows in runs if len(set(tables[rows])) > 1]:
        yield Slip(
            f"The trials of {listing((frame['participant'].iat[rows[0]] for rows in spread), 3)} are in several files, "
            f"such as {listing(dict.fromkeys(tables[spread[0]]), 2)}, and were taken as one run of learning. If that "
            "is right, give human.order. If each file began afresh, set human.columns.session=file.name."
        )


def _sorted(frame: "pd.DataFrame", runs: list[np.ndarray], keys: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    table = np.column_stack(list(keys.values()))
    runs = [rows[np.lexsort(table[rows].T[::-1])] for rows in runs]
    for rows in runs:
        for row in rows[1:][(np.diff(table[rows], axis=0) == 0).all(axis=1)]:
            place = ", ".join(
                f"{name} {frame[ORDER + name if ORDER + name in frame else name].iat[row]}" for name in keys
            )
            raise row_error(
                frame,
                row,
                f"this participant has a {place} already{_where_else(frame, rows, row, table)}. If learning began "
                "afresh, name the column that says so with human.columns.session. If it went on, list the columns "
                "that put trials in order, as in human.order=[block,trial].",
            )
    return runs


def _where_else(frame: "pd.DataFrame", rows: np.ndarray, row: int, table: np.ndarray) -> str:
    first = rows[(table[rows] == table[row]).all(axis=1)][0]
    return f", in {frame['table'].iat[first]}" if frame["table"].iat[first] != frame["table"].iat[row] else ""


def _ranks(frame: "pd.DataFrame", title: str, decimal: str | None) -> np.ndarray:
    """Numbers go by value, and text such as run-2 or an ISO date by the numbers in it. Words have no order."""
    texts = frame[ORDER + title]
    for text in texts.unique():
        if is_missing(text) or not any(map(str.isdigit, text)):
            advice = "Give words a number with a derived column that has a `map`."
            raise row_error(
                frame, int(texts.eq(text).argmax()), f"{text!r} in {title!r} (human.order) has no order. {advice}"
            )
    try:
        return texts.map(parse_numbers(texts.unique(), decimal)).to_numpy(float)
    except NumberError:
        return texts.map({text: rank for rank, text in enumerate(sorted(texts.unique(), key=natural_key))}).to_numpy(
            float
        )


def unused_columns(frame: "pd.DataFrame", runs: list[np.ndarray], roles: Mapping[str, str]) -> Iterator[str]:
    """Each column that plainly names a role and is not used, as a slip where the trials would differ with it."""
    blocks = [UNUSED + title for title, role in roles.items() if role == "block"] + ["block"] * ("block" in frame)
    block = frame[blocks[0]].to_numpy() if blocks else np.zeros(len(frame))
    for title, role in roles.items():
        entries = frame[UNUSED + title].fillna("").to_numpy()
        if role == "participant":
            yield doubts.other_people(title, list(entries), frame["participant"].tolist())
        elif role == "session" and any(_has_parts(entries[rows]) for rows in runs):
            yield doubts.not_used(title, role, "a participant's learning goes on from one of its values to the next")
        elif role == "trial" and not all(_is_rising(entries[rows], block[rows]) for rows in runs):
            yield doubts.not_used(title, role, "trials are in the files' order, in which it falls or starts again")
        elif title.casefold() == role != "trial":
            yield doubts.not_used(title, role)


def _has_parts(entries: np.ndarray) -> bool:
    """Whether its values come one after the other, as sessions do, and not mixed, as kinds of trial do."""
    return 1 < len(set(entries)) == 1 + (entries[1:] != entries[:-1]).sum()


def _is_rising(entries: np.ndarray, block: np.ndarray) -> bool:
    """Trials may be counted afresh in each block."""
    try:
        values = parse_numbers(set(entries))
    except NumberError:
        return True
    return not ((np.diff([values[text] for text in entries]) < 0) & (block[1:] == block[:-1])).any()


def row_error(frame: "pd.DataFrame", row: int, problem: str) -> InputError:
    return InputError(f"{frame['sheet'].iat[row].place(frame['row'].iat[row])}: {problem}")

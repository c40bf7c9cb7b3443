"""Responses made while learning, each before its trial's feedback: in the study's order of trials, or people's own."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from thali.core.objects import Objects
from thali.core.study import Condition
from thali.pipeline.errors import InputError, listing
from thali.pipeline.study.fields import Field
from thali.pipeline.study.human.files import HumanFiles
from thali.pipeline.study.human.layout import lacks, role_column
from thali.pipeline.study.human.names import Names
from thali.pipeline.study.stimuli.column_types import BITS
from thali.pipeline.study.stimuli.design import Built, ConditionSpec
from thali.pipeline.study.stimuli.table import TableReader
from thali.pipeline.study.tables.records import Records, Sources
from thali.pipeline.study.tables.source import ROLES
from thali.pipeline.study.tables.values import bit_of, clean, fold

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("participant", "condition", "item", "response", "trial", "session", "group", "block", "counted")


def read_own_trials(
    files: HumanFiles, settings: Field, test: Field | None, sources: Sources
) -> tuple[list[Built], "pd.DataFrame"]:
    """A condition for each different sequence of trials that somebody saw, and the responses."""
    reader = TableReader(settings, files.notes)
    if not reader.declared or reader.others or "hold_out" in reader.given:
        raise settings.error(
            "with people's own trials, `columns` must list all that they saw, with no `others` or `hold_out`"
        )
    frame, tables = _read(files, reader.declared)
    items = sources.read(test, reader.expectation) if test else []
    reader.survey(tables, items, reserved=[files.source.columns.get(role, role) for role in ROLES])
    seen, asked = reader.objects(tables), reader.objects(items) if items else None
    built: dict[bytes, Built] = {}
    conditions, positions = np.empty(len(frame), object), np.empty(len(frame), int)
    for rows in _sequences(frame):
        values = seen.values[rows]
        if values.tobytes() not in built:
            # A column called name or id may be about the person, so it is used only if the study says so.
            names = [seen.names[row] for row in rows] if reader.names else map(str, range(len(rows)))
            train = replace(seen, values=values, names=tuple(names))
            built[values.tobytes()] = Built(
                ConditionSpec(f"sequence_{len(built) + 1}", settings, test), Condition(train, asked)
            )
        conditions[rows], positions[rows] = built[values.tobytes()].design.name, np.arange(len(rows))
    frame = frame.assign(condition=conditions, trial=positions)
    files.remarks[f"Different sequences of trials, each a condition: {len(built):,}."] = None
    return list(built.values()), _scored(frame, {design.name: condition for design, condition in built.values()}, files)


def read_trials(files: HumanFiles, conditions: Mapping[str, Condition]) -> "pd.DataFrame":
    """Responses on the study's own trials. Rows are in order, unless a column counts the trials from 1."""
    frame, _ = _read(files, (), Names(conditions, files.source.recode))
    positions = np.empty(len(frame), int)
    for rows in _sequences(frame):
        name = frame["condition"].iat[rows[0]]
        size = len(conditions[name].train)
        positions[rows] = frame["trial"].to_numpy()[rows] - 1 if "trial" in frame else np.arange(len(rows))
        if "trial" not in frame and len(rows) != size:
            problem = f"{len(rows)} rows of this participant, but condition {name!r} has {size} trials"
            raise _error(frame, rows[0], f"{problem}. Name the column that counts them with human.columns.trial.")
        for row in rows[(positions[rows] < 0) | (positions[rows] >= size)]:
            raise _error(frame, row, f"trial {positions[row] + 1}, but those of condition {name!r} are 1 to {size}")
    return _scored(frame.assign(trial=positions), conditions, files)


def _read(files: HumanFiles, titles: Iterable[str], names: Names | None = None) -> tuple["pd.DataFrame", list[Records]]:
    """Every trial, answered or not. Ratings are numbers, and choices still text."""
    import pandas as pd

    parts, tables = [], []
    for selection, label in files.each(titles):
        table, rows = selection.table, list(selection.rows(files.skipped))
        found = {role: role_column(table, files.source, role) for role in ROLES}
        entries = {role: [column(row.entries) for row in rows] for role, column in found.items() if column}
        for role in ("response", *(("participant",) if label is None else ())):
            if role not in entries:
                raise lacks(table, role)
        part: dict[str, Any] = {"sheet": table.sheet, "row": [row.number for row in rows]}
        part["answer"] = list(map(files.response, entries["response"]))
        for role in entries.keys() & {"trial", "block"}:
            part[role] = np.array(files.numbers(table.sheet, part["row"], entries[role], role), int)
        if files.source.trials == "ratings":
            part["response"] = files.numbers(table.sheet, part["row"], part["answer"], "response")
        part |= {role: list(map(clean, entries[role])) for role in entries.keys() & {"session", "group"}}
        readers: dict[str, Any] = {"participant": functools.partial(files.participant, label=label)}
        for role, read in (readers | ({"condition": names.condition} if names else {})).items():
            texts: Sequence[str | None] = entries.get(role) or [None] * len(rows)
            known = {}
            for text in dict.fromkeys(texts):
                try:
                    known[text] = read(text)
                except InputError as error:
                    raise InputError(f"{table.sheet.place(rows[texts.index(text)].number)}: {error}") from None
            part[role] = [known[text] for text in texts]
        if rows:
            parts.append(pd.DataFrame(part))
            tables.append(Records(table, rows, files.source, {}))
    files.require_responses(len(parts))
    return pd.concat(parts, ignore_index=True), tables


def _sequences(frame: "pd.DataFrame") -> list[np.ndarray]:
    """The rows of each run of trials that a participant began afresh, in order."""
    keys = [key for key in ("participant", "session", "condition") if key in frame]
    sequences = sorted(frame.groupby(keys).indices.values(), key=min)
    if "trial" not in frame:
        return sequences
    trial = frame["trial"].to_numpy()
    sequences = [rows[np.argsort(trial[rows], kind="stable")] for rows in sequences]
    for rows in sequences:
        for row in rows[1:][np.diff(trial[rows]) == 0]:
            advice = "If learning began afresh, name the column that says so with human.columns.session"
            raise _error(frame, row, f"this participant has a trial {trial[row]} already. {advice}.")
    return sequences


def _scored(frame: "pd.DataFrame", conditions: Mapping[str, Condition], files: HumanFiles) -> "pd.DataFrame":
    answers, trials = frame["answer"].to_numpy(), frame["trial"].to_numpy()
    counted, ratings = answers != "", files.source.trials == "ratings"
    response = frame["response"].to_numpy(copy=True) if ratings else np.full(len(frame), np.nan)
    padded = np.zeros(len(frame), bool)
    for rows in _sequences(frame):
        train = conditions[frame["condition"].iat[rows[0]]].train
        levels = _levels(train, ratings)
        if files.source.padding and counted[rows].any():
            padded[rows[np.flatnonzero(counted[rows])[-1] + 1 :]] = True
        if ratings:
            continue
        for answer in dict.fromkeys(answers[rows[counted[rows]]]):
            chosen = rows[answers[rows] == answer]
            if (position := _position(answer, levels)) is None:
                advice = "Map it to one with human.recode.response, or say `trials: ratings`."
                raise _error(
                    frame, chosen[0], f"the response {answer[:60]!r} is not one of {listing(levels)}. {advice}"
                )
            response[chosen] = position
        padding = rows[padded[rows]]
        response[padding] = _feedback(train)[trials[padding]]
    files.require_responses(counted.sum())
    files.skipped["with no response, whose trials the model still sees"] += int((~counted & ~padded).sum())
    frame = frame.assign(item=None, response=response, counted=counted)[counted | padded]
    more = f" {padded.sum():,} rows of padding are drawn in curves, and never scored." if padded.any() else ""
    files.describe(frame[frame["counted"]], more)
    return frame[[name for name in _COLUMNS if name in frame]].reset_index(drop=True)


def _levels(train: Objects, ratings: bool) -> tuple[str, ...]:
    if len(levels := train.target_levels) < 2:
        raise InputError("human.trials needs labelled images, or a table with one binary or categorical `target`")
    if ratings and len(levels) > 2:
        raise InputError(f"human.trials: a rating is of the second of two levels, but there are {listing(levels)}")
    return tuple(levels)


def _position(answer: str, levels: tuple[str, ...]) -> int | None:
    if levels == BITS:
        return bit_of(answer)
    exact = [index for index, level in enumerate(levels) if level == clean(answer)]
    alike = exact or [index for index, level in enumerate(levels) if fold(level) == fold(answer)]
    return alike[0] if len(alike) == 1 else None


def _feedback(train: Objects) -> np.ndarray:
    """Each trial's true level, or NaN where it has none."""
    return (
        train.values[:, train.targets[0]] if train.labels is None else np.where(train.labels < 0, np.nan, train.labels)
    )


def _error(frame: "pd.DataFrame", row: int, problem: str) -> InputError:
    return InputError(f"{frame['sheet'].iat[row].place(frame['row'].iat[row])}: {problem}")

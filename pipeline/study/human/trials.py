"""Responses made while learning, each before its trial's feedback: in the study's order of trials, or people's own."""

import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from thali.core.objects import Objects
from thali.core.study import Condition
from thali.pipeline.errors import InputError, listing
from thali.pipeline.study.fields import Field
from thali.pipeline.study.human import doubts
from thali.pipeline.study.human.copies import copies
from thali.pipeline.study.human.covariates import typed_covariates
from thali.pipeline.study.human.files import HumanFiles
from thali.pipeline.study.human.names import Names
from thali.pipeline.study.human.sequences import in_order, row_error, runs_of_learning, unused_columns
from thali.pipeline.study.human.trial_rows import TRIAL_ROLES, TrialRows
from thali.pipeline.study.stimuli.column_types import BITS, level_finder
from thali.pipeline.study.stimuli.design import Built, ConditionSpec
from thali.pipeline.study.stimuli.table import TableReader
from thali.pipeline.study.tables.records import Sources
from thali.pipeline.study.tables.source import ROLES, HumanSource
from thali.pipeline.study.tables.values import bit_of, is_missing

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
    trials = TrialRows(files, list(dict.fromkeys([*reader.declared, *reader.targets])), reader.levels)
    frame = _with_conditions_as_groups(trials.read(reader.is_open, reader.targets), files)
    items = sources.read(test, reader.expectation) if test else []
    reader.survey(trials.tables, items, reserved=[files.source.columns.get(role, role) for role in ROLES])
    seen, asked = reader.objects(trials.tables), reader.objects(items) if items else None
    built: dict[bytes, Built] = {}
    conditions, positions = np.empty(len(frame), object), np.empty(len(frame), int)
    runs, _ = in_order(frame, files.source, files.remarks)
    for rows in runs:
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
    shown = np.unique(np.nan_to_num(seen.values, nan=np.inf), axis=0, return_inverse=True)[1].ravel()
    made = {design.name: condition for design, condition in built.values()}
    return list(built.values()), _scored(trials, frame, runs, made, shown)


def read_trials(files: HumanFiles, conditions: Mapping[str, Condition]) -> "pd.DataFrame":
    """Responses on the study's own trials. Rows are in order, unless a column counts the trials from 1."""
    levels = [level for condition in conditions.values() for level in condition.train.target_levels]
    trials = TrialRows(files, (), [*levels, *conditions], Names(conditions, files.source.recode, files.codes))
    frame = trials.read()
    positions = np.empty(len(frame), int)
    runs, is_counted = in_order(frame, files.source, files.remarks)
    for rows in runs:
        name = frame["condition"].iat[rows[0]]
        size = len(conditions[name].train)
        positions[rows] = frame["trial"].to_numpy()[rows] - 1 if is_counted else np.arange(len(rows))
        if not is_counted and len(rows) != size:
            problem = f"{len(rows)} rows of this participant, but condition {name!r} has {size} trials"
            raise row_error(frame, rows[0], f"{problem}. Name the column that counts them with human.columns.trial.")
        for row in rows[(positions[rows] < 0) | (positions[rows] >= size)]:
            raise row_error(frame, row, f"trial {positions[row] + 1}, but those of condition {name!r} are 1 to {size}")
    frame = frame.assign(trial=positions)
    return _scored(trials, frame, runs, conditions, frame.groupby(["condition", "trial"]).ngroup().to_numpy())


def _with_conditions_as_groups(frame: "pd.DataFrame", files: HumanFiles) -> "pd.DataFrame":
    """People's own sequences are the conditions here, so a column that is mapped as such can only label them."""
    if "stated" not in frame:
        return frame
    for rows in runs_of_learning(frame):
        for row in rows[frame["stated"].to_numpy()[rows] != frame["stated"].iat[rows[0]]]:
            raise row_error(
                frame,
                row,
                "the column of human.columns.condition changes within a participant's trials. If learning begins "
                "afresh there, map it as human.columns.session. If it labels trials, map it as human.columns.group.",
            )
    if "group" in frame:
        files.remarks |= dict.fromkeys(doubts.mapped_in_vain(files.source, set(ROLES) - {"condition"}))
        return frame
    files.remarks["Each sequence of trials is a condition, so human.columns.condition was used as `group`."] = None
    return frame.assign(group=frame["stated"])


def _scored(
    read: TrialRows,
    frame: "pd.DataFrame",
    runs: list[np.ndarray],
    conditions: Mapping[str, Condition],
    shown: np.ndarray,
) -> "pd.DataFrame":
    """`shown` numbers what each row asked about."""
    files, ratings, trials = read.files, read.source.trials == "ratings", frame["trial"].to_numpy()
    response = frame["response"].to_numpy(copy=True) if ratings else np.full(len(frame), np.nan)
    outcome, padded = np.full(len(frame), np.nan), np.zeros(len(frame), bool)
    spelled, answers = set(frame["answer"]), frame["answer"].to_numpy()
    for rows in runs:
        train = conditions[frame["condition"].iat[rows[0]]].train
        levels, outcome[rows] = _levels(train, ratings), _feedback(train)[trials[rows]]
        for answer in () if ratings else dict.fromkeys(answers[rows]):
            chosen = rows[answers[rows] == answer]
            if (position := _position(answer, levels, spelled)) is None:
                raise row_error(frame, chosen[0], _no_level(files.source, answer, levels))
            response[chosen] = position
        if files.source.padding and len(given := np.flatnonzero(~np.isnan(response[rows]))):
            padded[rows[given[-1] + 1 :]] = True
    counted = ~np.isnan(response)
    files.skipped["with no response, whose trials the model still sees"] += int((~counted & ~padded).sum())
    files.require_responses(counted.sum())
    frame = frame.assign(
        item=None, response=response if ratings else np.where(padded, outcome, response), counted=counted
    )
    more = f" {padded.sum():,} rows of padding are drawn in curves, and never scored." if padded.any() else ""
    scored = frame[counted]
    files.describe(scored, more)
    if ratings:
        files.notes += doubts.off_the_scale(scored, "response")
        target = repr(train.columns[train.targets[0]].name) if train.targets else "the label"
        files.notes += doubts.rated_level(response[counted], outcome[counted], target, levels)
    else:
        files.notes += doubts.below_chance(response[counted], outcome[counted], len(levels))
    files.notes += copies(scored, shown[counted], np.unique(response[counted], return_inverse=True)[1])
    files.notes += () if files.source.padding else doubts.short_sessions(scored["participant"])
    files.notes += [*doubts.mapped_in_vain(read.source, TRIAL_ROLES), *unused_columns(frame, runs, read.unmapped)]
    covariates = typed_covariates(frame[counted | padded], files.source, files.notes)
    kept = frame.loc[counted | padded, [name for name in _COLUMNS if name in frame]]
    return kept.assign(**covariates).reset_index(drop=True)


def _no_level(source: HumanSource, answer: str, levels: Sequence[str]) -> str:
    return (
        f"the response {answer[:60]!r} is not one of {listing(levels)} (column "
        f"{source.columns.get('response', 'response')!r}). If it stands for no response, list it in "
        "human.missing. Otherwise map it to a level with human.recode.response, or say `trials: ratings`."
    )


def _levels(train: Objects, ratings: bool) -> tuple[str, ...]:
    if len(levels := train.target_levels) < 2:
        problem = "human.trials needs labelled images, or a table with one binary or categorical `target`"
        if train.targets:
            column = train.columns[train.targets[0]]
            found = (
                "numbers, so it was taken as continuous" if column.type == "continuous" else f"only {listing(levels)}"
            )
            advice = f"list its levels in table.columns, as in {{{column.name}: [1, 2]}}"
            problem += f". The target {column.name!r} has {found}: {advice}"
        raise InputError(problem)
    if ratings and len(levels) > 2:
        raise InputError(f"human.trials: a rating is of the second of two levels, but there are {listing(levels)}")
    return tuple(levels)


def _position(answer: str, levels: tuple[str, ...], spelled: Collection[str]) -> float | None:
    """NaN for no response. Where a level is `none` and is answered just so, `None` is a key that was not pressed."""
    position = bit_of(answer) if levels == BITS else _finder(levels)(answer)
    if is_missing(answer) and (position is None or (levels[position] != answer and levels[position] in spelled)):
        return np.nan
    return position


_finder = functools.lru_cache(64)(level_finder)


def _feedback(train: Objects) -> np.ndarray:
    """Each trial's true level, or NaN where it has none."""
    return (
        train.values[:, train.targets[0]] if train.labels is None else np.where(train.labels < 0, np.nan, train.labels)
    )

"""The `trials` table: every person's every trial, beside what each fitted model made of it."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from thali.analysis.fitting.person import Person, people_of
from thali.analysis.fitting.predictors import covariates_in
from thali.analysis.fitting.record import Record, every_trial
from thali.analysis.fitting.responses import STATED_SESSION, Responses
from thali.core.objects import Objects
from thali.core.study import BETWEEN, WITHIN, Study

MOST_CUES = 50


def trials_table(study: Study, responses: Responses, records: Mapping[str, Sequence[Record | None]]) -> pd.DataFrame:
    """`records` are by model, and then by person."""
    people = list(map(every_trial, people_of(responses)))
    described = described_trials(study, responses, people)
    starts = np.cumsum([0, *(len(person.rows.row) for person in people)])
    parts = []
    for model, own in records.items():
        found = [
            # An emulator knows only the trials that got a response.
            (start + np.flatnonzero((person.rows.weight > 0) | (len(one.predicted) == len(person.rows.row))), one)
            for start, person, one in zip(starts, people, own, strict=False)
            if one
        ]
        if found:
            columns = pd.concat(pd.DataFrame(dict(_columns(one, responses)), rows) for rows, one in found)
            parts.append(described.join(columns, how="inner").assign(model=model))
    table = pd.concat(parts, ignore_index=True) if parts else described[:0].assign(predicted=np.nan)
    # A response parameter may depend on a condition that is unknown on a trial with no response.
    guessed = covariates_in(table, WITHIN).isna().any(axis=1)
    table.loc[guessed, [name for name in table if name.startswith(("predicted", "chance."))]] = np.nan
    return table.assign(residual=table["response"] - table["predicted"])


def _columns(record: Record, responses: Responses) -> Iterator[tuple[str, np.ndarray]]:
    options = record.predicted.shape[1]
    yield "predicted", record.predicted[:, -1] if options <= 2 else np.full(len(record.predicted), np.nan)
    yield "log_probability", record.log_probability
    if responses.scale.categorical and options > 1 and responses.questions.places.shape[1] > 2:
        yield from ((f"chance.{option}", chances) for option, chances in enumerate(record.predicted.T))
    yield from ((f"inner.{name}", values) for name, values in record.inner.items())


def described_trials(study: Study, responses: Responses, people: Sequence[Person]) -> pd.DataFrame:
    """A row for each of these people's, with what they were asked and what they answered."""
    rows, answered = (np.concatenate([getattr(own.rows, name) for own in people]) for name in ("row", "weight"))
    given = responses.table.iloc[rows].reset_index(drop=True)
    known = [name for name in given if name in ("participant", "condition", "x") or name.startswith((BETWEEN, WITHIN))]
    table = given[known].assign(
        session=given.get(STATED_SESSION), response=np.where(answered, responses.rows.response[rows], np.nan)
    )
    for name in (name for name in known if name.startswith(WITHIN)):
        varies = given[name].groupby(given["session"]).transform("nunique") > 1
        table[name] = table[name].mask(varies & (answered == 0))
    labels = given[[name for name in ("group", "block") if name in given]].where(pd.Series(answered > 0), axis=0)
    if responses.questions.form != "trial":
        return table.join(labels).assign(item=given["item"])
    trial = np.concatenate([_positions(own) for own in people])
    seen = [
        _shown(study.conditions[str(name)].train, trial[own]).set_axis(own)
        for name, own in given.groupby("condition").indices.items()
    ]
    return table.join([labels, pd.concat(seen)]).assign(trial=trial + 1)


def _positions(person: Person) -> np.ndarray:
    questions = person.questions
    return questions.places[:, 0] - np.array(list(questions.starts.values()))[questions.conditions]


def _shown(train: Objects, trials: np.ndarray) -> pd.DataFrame:
    """A categorical cue is given by its level's name, and the outcome by its position, as a response is."""
    if not train.targets:
        assert train.labels is not None
        labels, names = train.labels[trials], np.array(train.names, object)[trials]
        return pd.DataFrame({"item": names, "outcome": np.where(labels < 0, np.nan, labels)})
    found = {"outcome": train.values[trials, train.targets[0]]}
    for place, column in enumerate(train.columns if len(train.columns) <= MOST_CUES else ()):
        if place != train.targets[0]:
            values = train.values[trials, place]
            named = column.levels and column.levels != ("0", "1")
            levels = np.array([*column.levels, None], object)
            found[f"cue.{column.name}"] = levels[np.nan_to_num(values, nan=-1).astype(int)] if named else values
    return pd.DataFrame(found)

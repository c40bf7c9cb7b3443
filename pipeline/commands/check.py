"""`thali check`: read a study, and show what was understood. No model is loaded, and nothing is run."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from thali.core.objects import Objects
from thali.core.study import Condition, Study
from thali.pipeline.commands.printing import formatted
from thali.pipeline.config.experiment import Experiment
from thali.pipeline.config.request import Request
from thali.pipeline.errors import listing
from thali.pipeline.execution.notices import show_notes
from thali.pipeline.terminal import counted, say

ROWS_SHOWN = 6
MOST_LISTED = 12
WIDEST_DRAWN = 64  # pixels


def check(request: Request) -> Study:
    study = Experiment(request).load_study()
    say(f"{study.name}: a study of kind {study.kind}, with {counted(len(study.conditions), 'condition')}")
    say("\n".join(["", "Stimuli", *(f"  {line}" for line in _stimuli(study))]))
    if study.human is None:
        say("\nThere are no human data.")
    else:
        say("\n".join(["", "People", *(f"  {line}" for line in _people(study, study.human))]))
        first = _first_responses(study, study.human)
        say(f"\nThe first responses, as they were understood:\n{formatted(first, any_scale=list(first))}")
    say()
    show_notes(study)
    return study


def _stimuli(study: Study) -> Iterator[str]:
    conditions = study.conditions.values()
    name, first = next(iter(study.conditions.items()))
    train = first.train
    yield f"Conditions: {listing(study.conditions, 6)}"
    yield f"Training objects in each: {_spread([len(own.train) for own in conditions])}"
    yield f"Test items in each: {_spread([len(own.test_names) for own in conditions])}" + (
        f", such as {listing(first.test_names, 6)}" if first.test_names else ""
    )
    for condition, choices in list(study.choices.items())[:MOST_LISTED]:
        yield f"Choices in {condition!r}: {listing(choices, 6)}"
    for index, column in enumerate(train.columns[:MOST_LISTED]):
        values = np.concatenate([own.train.values[:, index] for own in conditions])
        known = values[~np.isnan(values)]
        span = f"from {known.min():g} to {known.max():g}" if len(known) else "with no values"
        about = f"with the levels {listing(column.levels, 8)}" if column.levels else span
        yield f"Column {column.name!r}: {column.type}, {about}" + (" (the target)" if index in train.targets else "")
    if len(train.columns) > MOST_LISTED:
        yield f"and {counted(len(train.columns) - MOST_LISTED, 'more column')}"
    if train.columns:
        entries = sum(own.train.values.size for own in conditions)
        absent = sum(int(np.isnan(own.train.values).sum()) - _hidden(own) for own in conditions)
        yield f"Missing entries: {absent:,} of {entries:,}"
    if train.categories:
        yield f"Categories: {listing(train.categories)}"
    yield from (f"Domain {own.name!r}: {listing(own.entities, 6)}" for own in train.domains)
    if study.kind == "images":
        yield from _drawn(train, name)
    else:
        yield f"The first rows of {name!r}:"
        rows = _rows(train, np.arange(len(train))[:ROWS_SHOWN])
        yield from (f"  {line}" for line in formatted(rows, any_scale=list(rows)).split("\n"))


def _hidden(condition: Condition) -> int:
    return condition.held_out if condition.train.kind == "table" else 0


def _drawn(images: Objects, condition: str) -> Iterator[str]:
    height, width = images.values.shape[1:]
    yield f"Images: {height} × {width} pixels, of which {images.values.mean():.0%} are ink in {condition!r}"
    if max(height, width) <= WIDEST_DRAWN:
        yield f"The first one, {images.names[0]!r}:"
        yield from ("  " + "".join(".#"[int(pixel >= 0.5)] for pixel in row) for row in images.values[0])


def _rows(objects: Objects, rows: np.ndarray) -> pd.DataFrame:
    """With each level by its name."""
    values = objects.values[rows]
    if objects.kind == "relation":
        relations = [objects.relations[row[0]] for row in values]
        entities = [
            ", ".join(
                objects.domains[domain].entities[place] for domain, place in zip(own.domains, row[1:], strict=False)
            )
            for own, row in zip(relations, values, strict=True)
        ]
        return pd.DataFrame({"relation": [own.name for own in relations], "of": entities, "link": values[:, -1]})
    shown: dict[str, list[str | None]] = {"name": [objects.names[row] for row in rows]}
    if objects.labels is not None:
        shown["label"] = [objects.categories[label] if label >= 0 else None for label in objects.labels[rows]]
    for index in sorted({*range(len(objects.columns))[:ROWS_SHOWN], *objects.targets}):
        column = objects.columns[index]
        shown[column.name] = [
            None if np.isnan(value) else column.levels[int(value)] if column.levels else f"{value:g}"
            for value in values[:, index]
        ]
    return pd.DataFrame(shown)


def _people(study: Study, human: pd.DataFrame) -> Iterator[str]:
    if "mean" in human:
        yield f"Published means: {len(human):,}, from {human['mean'].min():g} to {human['mean'].max():g}"
        return
    given = human[human["counted"]] if "counted" in human else human
    people = given.groupby("participant", sort=False)
    yield f"Participants: {people.ngroups:,} ({listing(people.groups, 6)})"
    if "trial" in human:
        runs = human.drop_duplicates([key for key in ("participant", "session", "condition") if key in human])
        sizes = runs["condition"].map({name: len(own.train) for name, own in study.conditions.items()})
        yield f"Trials per participant: {_spread(sizes.groupby(runs['participant']).sum())}"
        yield f"Runs of learning per participant: {_spread(runs.groupby('participant').size())}"
        yield f"Trials with no response: {sizes.sum() - len(given):,} of {sizes.sum():,}"
    yield f"Responses per participant: {_spread(people.size())}"
    if "group" in human:
        yield f"Groups: {listing(human['group'].unique(), 8)}"
    yield f"Scale: {_scale(study, given)}"


def _scale(study: Study, given: pd.DataFrame) -> str:
    responses = given["response"]
    counts = responses.value_counts().sort_index()
    if "options" in given:
        return "choices among options; by position, " + ", ".join(f"{n + 1:g} ({c:,})" for n, c in counts.items())
    levels = _levels(study, given)
    if levels and _are_choices(responses, levels):
        return "choices of " + ", ".join(f"{level!r} ({counts.get(n, 0):,})" for n, level in enumerate(levels))
    rated = f", rising with the expectation of {levels[1]!r}" if levels else ""
    span = f"{'whole ' if (responses % 1 == 0).all() else ''}numbers from {responses.min():g} to {responses.max():g}"
    each = ", ".join(f"{value:g} ({count:,})" for value, count in counts.items())
    return f"{span}{rated}; {each if len(counts) <= MOST_LISTED else f'{len(counts):,} different values'}"


def _levels(study: Study, given: pd.DataFrame) -> tuple[str, ...]:
    return study.conditions[given["condition"].iloc[0]].train.target_levels if "trial" in given else ()


def _are_choices(responses: pd.Series, levels: tuple[str, ...]) -> bool:
    """As a fit decides it."""
    return bool(responses.isin(range(len(levels))).all())


def _first_responses(study: Study, human: pd.DataFrame) -> pd.DataFrame:
    first = human.head(ROWS_SHOWN).drop(columns="counted", errors="ignore").dropna(axis="columns", how="all")
    if "options" in first:
        chosen = [options[int(n)] for options, n in zip(first["options"], first["response"], strict=True)]
        return first.assign(options=first["options"].map(", ".join), response=chosen)
    if levels := _levels(study, human):
        seen = [
            _rows(study.conditions[name].train, np.array([trial]))
            for name, trial in zip(first["condition"], first["trial"], strict=True)
        ]
        stimuli = pd.concat(seen, ignore_index=True).drop(columns="name" if study.kind == "table" else [])
        response = first.pop("response")
        first = pd.concat(
            [first.assign(trial=first["trial"] + 1), stimuli.drop(columns=first.columns, errors="ignore")], axis=1
        )
        named = _are_choices(human["response"].dropna(), levels)
        first["response"] = response.map(dict(enumerate(levels))) if named else response
    return first.map(lambda value: f"{value:g}" if isinstance(value, float) and not np.isnan(value) else value)


def _spread(counts: "list[int] | pd.Series") -> str:
    low, middle, high = np.quantile(counts, [0, 0.5, 1])
    return f"{low:,.0f}" if low == high else f"{low:,.0f} to {high:,.0f} (median {middle:,.0f})"

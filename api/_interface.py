"""The commands as functions. They take the same keys, print the same lines, and raise InputError for bad input."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from thali._keywords import advice_in_keywords
from thali._request import Folder, request_for
from thali._results import Results, stored_run
from thali.pipeline.commands.check import check as check_command
from thali.pipeline.commands.compact import compact as compact_command
from thali.pipeline.commands.dispatch import perform
from thali.pipeline.commands.export import export as export_command
from thali.pipeline.commands.plan import Estimate
from thali.pipeline.commands.plan import plan as plan_command
from thali.pipeline.commands.report import report as report_command
from thali.pipeline.commands.status import status as status_command
from thali.pipeline.errors import InputError
from thali.pipeline.paths import typed_path
from thali.pipeline.store.folder import Store
from thali.pipeline.store.manifest import occupant
from thali.pipeline.store.stored_run import Counts
from thali.pipeline.study.from_python import described


def run(settings: Mapping[str, Any] | None = None, /, *, config_dir: Folder | None = None, **keys: Any) -> Results:
    """Run what is missing of a sweep, then write its tables and report.

    Dotted keys go in `settings`, and others may be keywords. `grid` maps keys to their values, as in YAML. `study` may
    be a dict, in which DataFrames and arrays stand for files. `model` may be your own class or function, also from a
    notebook's cell, or a list of models. A task that fails does not raise: see `Results.complete`.
    """
    return _perform("run", settings, config_dir, keys)


def fit(settings: Mapping[str, Any] | None = None, /, *, config_dir: Folder | None = None, **keys: Any) -> Results:
    """Estimate parameters from people's responses, and compare models.

        thali.fit(data=frame, cues=["size", "colour"], outcome="category", model=Mine, parameters={"rate": (0, 1)})

    It takes the arguments of `run`, and these keywords:

    - `data`: a DataFrame or a file, with a row for each trial. It takes the place of a study.
    - `cues`, `outcome`: the columns that people saw, and the one that holds the feedback.
    - `participant`, `response`: those columns, if they have other names.
    - `trial`, `session`, `block`, `group`: the columns that order trials, start learning afresh, and label curves.
    - `scale`: the ends of the scale, if the responses are ratings. Otherwise they are choices.
    - `model`: a class, a function or a built-in name, or a list of those. `models` is a dict that names them.
    - `parameters`: for each, `(low, high)`, `(low, high, "log")`, a list of those for a vector, or a fixed value.
    - `predictors`: for a parameter, the terms on which it depends, as in `{"rate": ["arm", "age"]}`.
    - `covariates`, `within`: columns with one value for each person, and ones that name a condition within a person.
    - `participants`: a table with a row for each person, whose columns are joined to the trials.
    - `likelihood`: a built-in one's name, or your own class.
    """
    return _perform("fit", settings, config_dir, keys)


def recover(settings: Mapping[str, Any] | None = None, /, *, config_dir: Folder | None = None, **keys: Any) -> Results:
    """Fit simulated participants, whose parameters are known. Takes the arguments of `fit`.

    `participants` may be a number, which says how many to simulate.
    """
    return _perform("recover", settings, config_dir, keys)


def sensitivity(
    settings: Mapping[str, Any] | None = None, /, *, config_dir: Folder | None = None, **keys: Any
) -> Results:
    """Show which parameters matter, and where each effect holds. Takes `parameters` and the arguments of `run`."""
    return _perform("sensitivity", settings, config_dir, keys)


def plan(settings: Mapping[str, Any] | None = None, /, *, config_dir: Folder | None = None, **keys: Any) -> Estimate:
    """What `run` would do with these arguments, and its cost by a trial. Writes nothing."""
    with advice_in_keywords(keys):
        return plan_command(request_for(None, settings, config_dir, keys))


def check(settings: Mapping[str, Any] | None = None, /, *, config_dir: Folder | None = None, **keys: Any) -> list[str]:
    """Read the study of these arguments, and show what was understood. Returns its warnings about likely slips."""
    with advice_in_keywords(keys):
        return list(check_command(request_for(None, settings, config_dir, keys)).warnings)


def load(out: Folder) -> Results:
    """An earlier run, with its tables as they were last written."""
    stored = stored_run(folder := _folder(out))
    return Results(folder, stored.counts, not stored.manifest.is_whole)


def report(out: Folder) -> Results:
    """Rebuild the tables and the report from whatever is stored."""
    counts = report_command(folder := _folder(out))
    return Results(folder, counts, not occupant(Store(folder)).is_whole)


def status(out: Folder) -> Counts:
    """How far a run has come, also while it runs."""
    return status_command(_folder(out))


def compact(out: Folder) -> None:
    """Merge a store's small files. Safe while it is in use."""
    compact_command(_folder(out))


def export(out: Folder) -> Path:
    """Write the tables as CSV, and the figures, LaTeX tables and methods beside them. Returns the CSV folder."""
    return export_command(_folder(out))


def _perform(verb: str, settings: Mapping[str, Any] | None, config_dir: Folder | None, keys: dict[str, Any]) -> Results:
    with advice_in_keywords(keys):
        out, counts = perform(request_for(verb, settings, config_dir, keys))
    return Results(out.absolute(), counts)


def _folder(out: Folder) -> Path:
    if not isinstance(out, str | os.PathLike):
        advice = ". Give its .out" if isinstance(out, Results) else ""
        raise InputError(f"out is the folder of a run, not {described(out)}{advice}")
    return typed_path(out).absolute()

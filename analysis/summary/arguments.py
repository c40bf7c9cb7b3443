"""Specific and general arguments, which are compared with people apart.

A conclusion about every entity is far less probable than one about a single entity, and people need not have judged
the two on one scale. A correlation over both could mostly measure that gap.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from thali.analysis.inputs import Run
from thali.analysis.stats.correlation import FEWEST_ITEMS
from thali.analysis.summary.human import item_responses
from thali.core.objects import Arguments
from thali.core.study import Condition, Study

KINDS = ("specific", "general")


def kinds_of(stimuli: Condition) -> pd.Series:
    """Each argument's kind, by its name."""
    assert stimuli.test is not None
    return pd.Series(np.take(KINDS, Arguments.of(stimuli.test).general.astype(int)), stimuli.test_names)


def argument_sets(conditions: Mapping[str, Condition], items: pd.DataFrame) -> dict[tuple[str, str], np.ndarray]:
    """By condition and kind, the positions of the rows of `items` that are such arguments. None is empty."""
    found: dict[tuple[str, str], np.ndarray] = {}
    for name in (name for name, stimuli in conditions.items() if stimuli.has_arguments):
        kinds = items["item"].astype(str).map(kinds_of(conditions[name])).where(items["condition"] == name)
        found |= {(name, kind): np.flatnonzero(kinds == kind) for kind in KINDS}
    return {key: rows for key, rows in found.items() if len(rows)}


def judges_only_arguments(study: Study) -> bool:
    """Whether people judged arguments and nothing else, so that `argument_fit` stands in the place of `fit`."""
    human = item_responses(study.human)
    arguing = [name for name, stimuli in study.conditions.items() if stimuli.has_arguments and not stimuli.choices]
    return human is not None and bool(human["condition"].isin(arguing).all())


def warned_of_pooling(study: Study) -> Study:
    """For the commands that score all of a person's responses together."""
    human = item_responses(study.human)
    if human is None or len({kind for _, kind in argument_sets(study.conditions, human)}) < len(KINDS):
        return study
    warning = (
        "Specific and general arguments are scored together here, so the gap between the two kinds counts as fit or "
        "misfit. Unless people judged both on one scale, give arguments of one kind."
    )
    return replace(study, warnings=tuple(dict.fromkeys((*study.warnings, warning))))


def fits_by_set(run: Run) -> dict[str, pd.DataFrame]:
    """The rows of `argument_fit` by cell, under a title for each condition and kind that has enough arguments."""
    fit = run.table("argument_fit", None)
    fit, several = fit[fit["n_items"] >= FEWEST_ITEMS], fit["condition"].nunique() > 1
    return {
        f"{condition}, {kind}" if several else str(kind): rows.set_index("cell")
        for (condition, kind), rows in fit.groupby(["condition", "arguments"], sort=False)
    }


def mean_correlations(run: Run) -> pd.Series:
    """Each cell's mean Pearson r over the sets. A set whose arguments it cannot tell apart counts as 0."""
    by_set = pd.DataFrame({title: rows["pearson_r"] for title, rows in fits_by_set(run).items()})
    return by_set.dropna(how="all").fillna(0).mean(axis=1)


def leading(ranked: pd.DataFrame, most: int) -> pd.DataFrame:
    """The first rows, in their order. Each model's best has a place before any model's second."""
    if "model" not in ranked:
        return ranked.head(most)
    return ranked[ranked.index.isin(ranked.groupby("model").cumcount().nsmallest(most).index)]

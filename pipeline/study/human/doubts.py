"""Likely slips in responses that have been read: codes taken for answers, reversed scales and unused columns."""

from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from thali.pipeline.errors import listing
from thali.pipeline.study.slips import Slip, far_off
from thali.pipeline.study.tables.source import HumanSource
from thali.pipeline.study.tables.table import Table
from thali.pipeline.study.tables.values import fold_name, natural_key

if TYPE_CHECKING:
    import pandas as pd

# Titles that plainly name a role. None is used unless it is mapped, since exports also use them for other things.
PLAIN_TITLES = {
    "participant": ("subject", "subj", "sub", "pid", "participant_id", "subject_id", "subject_nr", "prolific_pid"),
    "session": ("session", "problem", "task", "day", "visit", "condition"),
    "trial": ("trial", "trial_number", "trial_num", "trial_nr", "trialnum", "trial_index"),
    "block": ("block",),
    "group": ("group",),
}
_SURE = 4.0  # standard errors


def off_the_scale(frame: "pd.DataFrame", role: str) -> Iterator[Slip]:
    """`frame` has each response's `sheet` and `row`."""
    values = frame[role].to_numpy(float)
    if far := far_off(values):
        odd = np.isin(values, far)
        first, rest = frame[odd].iloc[0], values[~odd & np.isfinite(values)]
        codes = ", ".join(f"{value:.15g}" for value in far)
        yield Slip(
            f"{odd.sum():,} of the {role}s {'is' if odd.sum() == 1 else 'are'} {codes}, and the others lie from "
            f"{rest.min():g} to {rest.max():g} (see {first['sheet'].path.name}, row {first['row']}). That can reverse "
            f"a fit. If it stands for no response, add `missing: [{codes}]` under `human`."
        )


def rated_level(ratings: np.ndarray, outcomes: np.ndarray, target: str, levels: Sequence[str]) -> Iterator[str]:
    """Says which level is rated, and warns if ratings were lower on the trials on which it came."""
    yield f"A higher rating is taken to mean that {target} is expected to be {levels[1]!r}, and not {levels[0]!r}."
    low, high = (ratings[outcomes == level] for level in (0, 1))
    if min(len(low), len(high)) > 1:
        error = np.sqrt(low.var(ddof=1) / len(low) + high.var(ddof=1) / len(high))
        by_chance = levels[0] != "0" and list(levels) == sorted(levels, key=natural_key)
        if high.mean() < low.mean() - (_SURE / 2 if by_chance else _SURE) * error:
            yield Slip(
                f"Ratings may run backwards. They average {high.mean():.3g} on trials with {levels[1]!r}, the rated "
                f"level, and {low.mean():.3g} on the others. If people rated {levels[0]!r}, list the target's levels "
                f"as [{levels[1]}, {levels[0]}]."
            )


def below_chance(choices: np.ndarray, outcomes: np.ndarray, levels: int) -> Iterator[Slip]:
    if count := int((known := ~np.isnan(outcomes)).sum()):
        right, chance = (choices == outcomes)[known].mean(), 1 / levels
        if right < chance - _SURE * np.sqrt(chance * (1 - chance) / count):
            yield Slip(
                f"Only {right:.0%} of the choices agree with their trial's feedback, where guessing gives "
                f"{chance:.0%}. See whether human.recode.response has the keys the wrong way round."
            )


def short_sessions(participants: "pd.Series") -> Iterator[str]:
    counts = participants.value_counts(sort=False)
    if len(short := counts.index[counts < counts.median() / 2]):
        usual = f"{counts.median():,.0f} responses"
        yield f"These participants have fewer than half of the usual {usual}: {listing(short, 5)}."


def mapped_in_vain(source: HumanSource, used: Collection[str]) -> Iterator[Slip]:
    for role, title in source.columns.items():
        if role not in used:
            yield Slip(f"human.columns.{role} names {title!r}, but these data have no use for it, and it was ignored.")


def unmapped(table: Table, source: HumanSource, roles: Collection[str], taken: Collection[str]) -> dict[str, str]:
    """The titles that plainly name one of these roles and are used for nothing, each with that role."""
    used = set(map(fold_name, (*source.columns.values(), *source.order, *source.named_columns(), *taken)))
    return {
        title: role
        for role in roles
        if role not in source.columns
        for title in table.names
        if fold_name(title) in PLAIN_TITLES[role] and fold_name(title) not in used
    }


def not_used(title: str, role: str, consequence: str = "") -> str:
    """With a consequence, it is a slip."""
    advice = f"To use it, set human.columns.{role}={title}."
    if consequence:
        return Slip(f"The column {title!r} is not used, so {consequence}. {advice}")
    return f"The column {title!r} is not used. {advice}"


def other_people(title: str, entries: Sequence[str], participants: Sequence[str]) -> str:
    """For a column that looks like ids, where people were told apart by their files or rows."""
    pairs = {pair for pair in zip(entries, participants, strict=True) if pair[0]}
    ids, people = (len({pair[side] for pair in pairs}) for side in (0, 1))
    consequence = f"its {ids:,} ids were counted as {people:,} other participants"
    return not_used(title, "participant", "" if ids == people == len(pairs) else consequence)

"""What simulated participants are asked: the sessions of real ones, in turn, perhaps made shorter or longer."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from thali.analysis.fitting.errors import Unfittable
from thali.core.objects import Objects
from thali.core.study import BETWEEN, WITHIN, Study

GROUP, SCORE = "group", "score"  # covariates that simulated participants have, where the study has none so named
MADE_UP_LEVELS = ["simulated a", "simulated b"]
GOLDEN = (np.sqrt(5) - 1) / 2


def sessions(study: Study) -> pd.DataFrame:
    """What the study's participants did; or else every test item, or every trial, with no response."""
    if study.human is not None and "participant" in study.human:
        return study.human
    items = [(name, item) for name, stimuli in study.conditions.items() for item in stimuli.test_names]
    trials = [(name, trial) for name, stimuli in study.conditions.items() for trial in range(len(stimuli.train))]
    table = pd.DataFrame(items or trials, columns=["condition", "item" if items else "trial"])
    return table.assign(participant="", response=np.nan)


def assign_sessions(table: pd.DataFrame, participants: int, repeats: int, in_proportion: bool) -> pd.DataFrame:
    """The simulated participants take the real ones' places in turn, or else at even steps through them."""
    if "counted" in table:
        table = table[table["counted"]]
    places = list(table.groupby("participant", sort=False, observed=True).indices.values())
    turns = np.arange(participants)
    taken = (2 * turns + 1) * len(places) // (2 * participants) if in_proportion else turns % len(places)
    rows = [np.tile(places[place], repeats) for place in taken]
    numbers = np.repeat(turns, list(map(len, rows)))
    made = {
        GROUP: pd.Categorical.from_codes(numbers % 2, MADE_UP_LEVELS),
        SCORE: ndtri((numbers // 2 + 0.5) * GOLDEN % 1),
    }
    known = {name.partition(".")[2].casefold() for name in table if name.startswith((BETWEEN, WITHIN))}
    added = {BETWEEN + name: own for name, own in made.items() if name not in known}
    names = np.array([f"simulated {number + 1}" for number in range(participants)])[numbers]
    return table.iloc[np.concatenate(rows)].assign(participant=names, **added).reset_index(drop=True)


def with_trials(study: Study, count: int) -> Study:
    """Every run of trials is cut off at this many, or goes through its sequence again. No response is kept."""
    table = sessions(study)
    if "trial" not in table or table["trial"].isna().any():
        raise Unfittable(
            "recover.trials is for trials of learning. For more responses to test items, use recover.repeats."
        )
    lengths = table["condition"].map({name: len(own.train) for name, own in study.conditions.items()}).to_numpy(int)
    rounds = (count - table["trial"].to_numpy(int) + lengths - 1) // lengths
    rows = np.repeat(np.arange(len(table)), rounds.clip(0))
    earlier = pd.Series(rows).groupby(rows).cumcount().to_numpy()
    human = table.iloc[rows].drop(columns=["block", "counted"], errors="ignore").reset_index(drop=True)
    human = human.assign(trial=human["trial"].to_numpy(int) + earlier * lengths[rows], response=np.nan)
    conditions = {name: replace(own, train=_cycled(own.train, count)) for name, own in study.conditions.items()}
    return replace(study, conditions=conditions, human=human, effects={})


def _cycled(train: Objects, count: int) -> Objects:
    order = np.arange(count) % len(train)
    names = tuple(train.names[place] for place in order) if train.names else ()
    return replace(
        train, values=train.values[order], names=names, labels=None if train.labels is None else train.labels[order]
    )

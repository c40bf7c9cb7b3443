"""People's mean responses, their standard errors, and how well any model could match them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from thali.core.study import Study

ITEM = ["condition", "item"]


class People(NamedTuple):
    means: pd.DataFrame  # condition, item, mean, se
    noise_ceiling: float
    trials: pd.DataFrame | None = None  # in the order of `means`: count, mean and sum of squares about that mean
    binary: bool = False


def item_responses(human: pd.DataFrame | None) -> pd.DataFrame | None:
    """The scored responses to single test items, if any. Those to trials, options or other inputs need `thali fit`."""
    if human is None or "item" not in human:
        return None
    kept = human[human["item"].notna() & human.get("counted", True)]
    return kept if len(kept) else None


def judged_table(study: Study) -> str:
    """The summary table whose `predicted` is compared with people's means."""
    return "choices" if study.choices else "predictions"


def summarise_people(human: pd.DataFrame) -> People:
    if "response" in human:
        return _from_trials(human)
    means = human.reindex(columns=[*ITEM, "mean", "se"]).astype({"mean": float, "se": float}).reset_index(drop=True)
    return People(means, _ceiling(means["mean"], (means["se"] ** 2).mean()))


def _ceiling(means: pd.Series, noise: float) -> float:
    """The correlation to be expected between the observed means and the true ones: √(1 − noise / variance)."""
    variance = means.var()
    return float(np.sqrt(np.maximum(1 - noise / variance, 0))) if variance > 0 else np.nan


def _from_trials(human: pd.DataFrame) -> People:
    human = human.astype({"response": float})
    if human["participant"].nunique() == 1:  # then the repeats are all that shows the noise
        human = human.assign(participant=np.arange(len(human)))
    own = human.groupby([*ITEM, "participant"], observed=True)["response"].mean()
    by_item = own.groupby(ITEM, observed=True)
    means = pd.DataFrame({"mean": by_item.mean(), "se": by_item.sem()}).reset_index()

    # What a participant adds to all items alike moves no correlation, so it is not counted as noise.
    count = by_item.transform("size")
    influence = ((own - by_item.transform("mean")) / np.sqrt(count * (count - 1)))[count > 1]
    known = means["se"].notna().sum()
    noise = np.nan
    if known > 1:
        shared = (influence.groupby("participant", observed=True).sum() ** 2).sum() / known
        noise = ((influence**2).sum() - shared) / (known - 1)

    responses = human.groupby(ITEM, observed=True)["response"]
    trials = pd.DataFrame(
        {"count": responses.size(), "mean": responses.mean(), "squares": responses.var(ddof=0) * responses.size()}
    )
    return People(means, _ceiling(means["mean"], noise), trials, bool(human["response"].isin([0, 1]).all()))

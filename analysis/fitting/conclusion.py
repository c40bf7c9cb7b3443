"""What a comparison of models comes to, in a sentence or two."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from thali.analysis.fitting.comparison import LEVELS, Gain, gain_over, in_common, lead
from thali.analysis.fitting.references import BASELINES

SURE = 0.95  # a protected exceedance probability
BASELINE_KNOWS = {
    "baseline_usual": "each person's usual response",
    "baseline_last": "each person's previous response",
    "baseline_recent": "each person's recent responses",
}


def baseline_knows(models: pd.DataFrame) -> str:
    first = models.iloc[0]
    return BASELINE_KNOWS[
        min(BASELINES, key=lambda name: np.nan_to_num(abs(first[name] - first["baseline"]), nan=np.inf))
    ]


def is_ceiling(models: pd.DataFrame) -> bool:
    """A score that every model passes is no ceiling."""
    return not (models[list(LEVELS)].max(axis=1) > models["noise_ceiling"]).all()


def conclude(comparison: pd.DataFrame, models: pd.DataFrame) -> str:
    rows = dict(list(in_common(comparison).groupby("model")))
    over_chance = [
        gain_over(own, "chance", level) for own in rows.values() for level in LEVELS if own[level].notna().all()
    ]
    if not any(gain.reliable for gain in over_chance):
        figures = f"the best gains {_nats(max(over_chance))}"
        if any(gain.left_open_by_simulation for gain in over_chance):
            return f"The simulations are too rough to say whether any model predicts better than chance: {figures}."
        return (
            f"These data determine little: no model predicts held-out responses reliably better than chance; {figures}."
        )
    best, *others = models["model"]
    against_baseline = _against_baseline(best, gain_over(rows[best], "baseline"), baseline_knows(models), bool(others))
    if not others:
        return against_baseline
    return f"{_against_rivals(best, {name: lead(rows[best], rows[name]) for name in others})} {against_baseline}"


def most_frequent(frequencies: pd.DataFrame) -> Iterator[str]:
    for row in frequencies.head(1).itertuples():
        share = f"{row.frequency:.0%} of people ({row.low:.0%} to {row.high:.0%})"
        sure = row.protected_exceedance >= SURE
        start = (
            f"The most frequent model is {row.model}"
            if sure
            else f"No model is clearly the most frequent: {row.model} leads"
        )
        yield f"{start}, with {share} and a protected exceedance probability of {row.protected_exceedance:.2f}."


def power_found(power: pd.DataFrame) -> Iterator[str]:
    """Of the greatest effect, with the most participants."""
    if not (size := power["effect"].abs().max()) > 0:
        return
    rows = power[(power["effect"].abs() == size) & (power["participants"] == power["participants"].max())]
    best, worst = (rows.loc[place] for place in (rows["power"].idxmax(), rows["power"].idxmin()))

    def described(row: pd.Series) -> str:
        model = f" of {row['model']}" if power["model"].nunique() > 1 else ""
        share = f"{row['power']:.0%} ({row['low']:.0%} to {row['high']:.0%})"
        return f"{share} for {row['term']} on `{row['parameter']}`{model}"

    found = described(best) if best.name == worst.name else f"from {described(worst)} up to {described(best)}"
    yield f"With {best['participants']:,} participants and an effect of size {size:g}, the power is {found}."


def _nats(gain: Gain) -> str:
    decimals = int(abs(gain.total) < 20)
    total, low, high = (f"{value:z,.{decimals}f}".replace("-", "−") for value in (gain.total, *gain.interval))
    return f"{total} nats" if np.isnan(gain.from_people) else f"{total} nats (95%: {low} to {high})"


def _against_rivals(best: str, leads: dict[str, Gain]) -> str:
    close = [name for name, gain in leads.items() if not gain.reliable]
    nearest = (close or list(leads))[0]
    if not close:
        return f"The model {best} predicts held-out responses best, ahead of {nearest} by {_nats(leads[nearest])}."
    unable = "Simulation error is too large to" if all(leads[name].left_open_by_simulation for name in close) else ""
    return (
        f"{unable or 'These data do not'} tell {best} from {' or '.join(close)}: "
        f"on held-out responses {best} is ahead of {nearest} by {_nats(leads[nearest])}."
    )


def _against_baseline(best: str, gain: Gain, knows: str, among_others: bool) -> str:
    baseline = f"a baseline that knows only {knows}"
    if gain.reliable:
        return f"{'It' if among_others else f'The model {best}'} reliably beats {baseline}, by {_nats(gain)}."
    if gain.left_open_by_simulation:
        return f"Simulation error leaves open whether {best} beats {baseline}: it gains {_nats(gain)}."
    subject = "Even the best model" if among_others else f"The model {best}"
    if (loss := gain._replace(total=-gain.total)).reliable:
        return f"{subject} does worse than {baseline}, by {_nats(loss)}."
    return f"{subject} does not reliably beat {baseline}: it gains {_nats(gain)}."

"""What a reader of a fit or a recovery should know first. Config keys and table names are in backticks."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from scipy.stats import binom

from thali.analysis.findings import ADVICE
from thali.analysis.fitting.held_out import LEVELS
from thali.analysis.fitting.responses import Responses
from thali.analysis.fitting.results import summed_with_interval
from thali.analysis.fitting.search import Search
from thali.analysis.verdicts import VERDICTS

FEWEST_DRAWS = 100
FEWEST_SIMULATED = 20
MOST_FROM_SIMULATION = 0.5
SEED_SHIFT = 2.0  # nats
ONE_PERSON_GAIN = 3.0  # nats, where no interval across people can be had
MANY = 0.25  # of the participants
Tables = Mapping[str, pd.DataFrame]


def fit_warnings(search: Search, responses: Responses, tables: Tables, unfinished: int) -> list[str]:
    warnings = [*_unfinished(unfinished), *_against_references(tables)]
    for candidate in search.candidates:
        own = {name: table[table["model"] == candidate.name] for name, table in tables.items()}
        natural = ["response.lapse"] if getattr(candidate.response.get("response.lapse"), "low", None) == 0 else []
        found = [
            *_about_group(own["group_estimates"], natural),
            *(_about_people(own["estimates"], natural) if len(responses.people) > 1 else ()),
            *_about_precision(pd.concat([own["group_estimates"], own["estimates"]])),
            *_about_optimum(own["optima"]),
        ]
        warnings += [f"{candidate.name}: {text}" for text in found]
    return warnings


def recovery_warnings(tables: Tables, unfinished: int) -> list[str]:
    warnings = list(_unfinished(unfinished))
    for name, rows in tables["recovery_summary"].groupby("model", sort=False):
        found = list(_about_precision(tables["recovery"][tables["recovery"]["model"] == name]))
        if len(lost := rows["parameter"][rows["verdict"] == "undetermined"]):
            found.insert(0, f"this design can't determine {_keys(lost)}.")
        if (people := rows["n"].max()) < FEWEST_SIMULATED:
            found.append(f"{people} simulated participants are too few for a verdict. Raise `recover.participants`.")
        too_few = binom.cdf((rows["coverage"] * rows["n"]).round(), rows["n"], 0.95) < 0.005
        if len(narrow := rows["parameter"][too_few]):
            found.append(f"the intervals of {_keys(narrow)} miss too often. Raise `fit.points` and `chains`.")
        warnings += [f"{name}: {text}" for text in found]
    confusion = tables["confusion"]
    for row in confusion[
        (confusion["criterion"] == "held_out") & (confusion["simulated"] == confusion["fitted"])
    ].itertuples():
        if row.share <= 0.5:
            warnings.append(
                f"This design seldom identifies {row.fitted}: it wins for {row.share:.0%} of its own people."
            )
    return warnings


def _keys(names: pd.Series | pd.Index) -> str:
    *first, last = (f"`{name}`" for name in names)
    return f"{', '.join(first)} and {last}" if first else last


def _unfinished(tasks: int) -> Iterator[str]:
    if tasks:
        yield f"{tasks:,} tasks failed or did not run. Their points are left out, and the fit rests on the others."


def _reliable(gain: float, low: float) -> bool:
    return gain > ONE_PERSON_GAIN if np.isnan(low) else low > 0


def _gain(comparison: pd.DataFrame, reference: str) -> tuple[bool, str]:
    """Whether any model, at any level of pooling, reliably beats the reference; and the best one's figures."""
    gains = [
        summed_with_interval((rows[level] - rows[reference]).to_numpy())
        for _, rows in comparison.groupby("model")
        for level in LEVELS.values()
        if rows[level].notna().all()
    ]
    reliable = any(_reliable(total, low) for total, low, _ in gains)
    total, low, high = max(gains)
    return reliable, f"the best gains {total:,.1f} nats" + (
        "" if np.isnan(low) else f" at its best level of pooling; 95%: {low:,.1f} to {high:,.1f}"
    )


def _against_references(tables: Tables) -> Iterator[str]:
    beats_chance, figures = _gain(tables["comparison"], "chance")
    if not beats_chance:
        verdicts = tables["estimates"]["verdict"]
        share = (
            f" {(verdicts == 'undetermined').mean():.0%} of the estimates are undetermined." if len(verdicts) else ""
        )
        yield (
            f"These data determine little: no model predicts held-out responses reliably better than chance "
            f"({figures}).{share}"
        )
    beats_baseline, figures = _gain(tables["comparison"], "baseline")
    if beats_chance and not beats_baseline:
        yield f"No model predicts held-out responses reliably better than a baseline blind to the stimuli ({figures})."
    models = tables["models"]
    close = [row.model for row in models[1:].itertuples() if not _reliable(row.behind_best, row.behind_best_low)]
    if beats_chance and close:
        yield f"Held-out responses don't tell {models['model'][0]} reliably from {' or '.join(close)}."


def _pressed(estimates: pd.DataFrame, natural: list[str]) -> pd.Series:
    """A lapse rate of 0 is an answer, not a bound in the way."""
    at_zero = estimates["parameter"].isin(natural) & (estimates["maximum_likelihood"] < estimates["estimate"])
    return (estimates["verdict"] == "on bound") & ~at_zero


def _about_group(group: pd.DataFrame, natural: list[str]) -> Iterator[str]:
    if len(names := group["parameter"][group["verdict"] == "undetermined"]):
        yield f"the data as a whole don't determine {_keys(names)}."
    if len(names := group["parameter"][_pressed(group, natural)]):
        yield f"the group's estimate sits on a bound for {_keys(names)}. The best value may lie beyond it."


def _about_people(estimates: pd.DataFrame, natural: list[str]) -> Iterator[str]:
    troubles = {
        "are undetermined": estimates["verdict"] == "undetermined",
        "sit on a bound": _pressed(estimates, natural),
    }
    for trouble, chosen in troubles.items():
        shares = chosen.groupby(estimates["parameter"], sort=False).mean()
        if named := [f"`{name}` ({share:.0%})" for name, share in shares[shares >= MANY].items()]:
            yield f"many participants' own estimates {trouble}: {', '.join(named)}."


def _about_precision(estimates: pd.DataFrame) -> Iterator[str]:
    informed = estimates[estimates["verdict"] != "undetermined"]
    of_group = informed["participant"].isna()
    shares = informed.groupby([of_group, "parameter"], sort=False)["simulation_share"].median()
    if len(names := shares[shares > MOST_FROM_SIMULATION].index.get_level_values("parameter").unique()):
        yield (
            f"simulation, more than the data, limits some intervals of {_keys(names)}. "
            "Raise `fit.points` or `chains` to narrow them."
        )
    if fits := estimates["participant"][estimates["effective_draws"] < FEWEST_DRAWS].nunique(dropna=False):
        yield (
            f"the intervals of {fits:,} {'fit' if fits == 1 else 'fits'} rest on fewer than {FEWEST_DRAWS} "
            "`effective_draws`, and may be too narrow. Fix parameters that trade off against each other."
        )


def _about_optimum(optima: pd.DataFrame) -> Iterator[str]:
    if optima.empty:
        yield "the search did not finish, so the optimum was not measured again. Repeat the fit's command."
    for row in optima.itertuples():
        if row.verdict in ADVICE:
            yield f"at the optimum the verdict is “{row.verdict}”: {VERDICTS[row.verdict]}. {ADVICE[row.verdict]}"
        if (drop := row.emulated_log_likelihood - row.log_likelihood) > SEED_SHIFT + 3 * row.mcse:
            yield (
                f"on fresh seeds the optimum's log likelihood is {drop:,.1f} nats below the emulator's. "
                "More `chains` and `fit.points` bring the two together."
            )

"""Models side by side: each person's scores, their sums, and the errors of both."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import t

from thali.analysis.fitting.estimates import LARGE_ERROR
from thali.analysis.fitting.fitted import Fit, Fits
from thali.analysis.fitting.search import EMULATED, EXACT, ONE_RUN, Candidate
from thali.analysis.stats.montecarlo import standard_error

HELD_OUT = "held_out_log_likelihood"
LEVELS = (HELD_OUT, f"pooled_{HELD_OUT}", f"group_{HELD_OUT}")
ERRORS = ("held_out_error", "log_evidence_error", "log_likelihood_error")
ONE_PERSON_GAIN = 3.0  # nats, where no interval across people can be had


class Gain(NamedTuple):
    """A sum over participants, in nats. Its 95% interval takes them as a sample, and includes simulation error."""

    total: float
    from_people: float  # the interval's reach without that error. It is NaN for one person.
    error: float

    @classmethod
    def of(cls, differences: np.ndarray, error: float) -> "Gain":
        people = len(differences)
        reach = people * standard_error(differences) * t.ppf(0.975, max(people - 1, 1))
        return cls(float(differences.sum()), float(reach), error)

    @property
    def interval(self) -> tuple[float, float]:
        reach = float(np.hypot(self.from_people, ndtri(0.975) * self.error))
        return self.total - reach, self.total + reach

    @property
    def reliable(self) -> bool:
        if np.isnan(self.from_people):
            return self.total > ONE_PERSON_GAIN + ndtri(0.975) * self.error
        return self.interval[0] > 0

    @property
    def left_open_by_simulation(self) -> bool:
        """Whether an exact result, within this error of the one found, could well be reliable."""
        return (
            not self.reliable
            and self.error > LARGE_ERROR
            and Gain(self.total + self.error, self.from_people, 0).reliable
        )


def criteria(log_likelihood: float, parameters: int, responses: float) -> dict[str, float]:
    return {
        "log_likelihood": log_likelihood,
        "aic": 2 * parameters - 2 * log_likelihood,
        "bic": parameters * np.log(responses) - 2 * log_likelihood,
    }


def person_scores(candidate: Candidate, fit: Fit, responses: float) -> dict[str, float]:
    """Each error includes `shared_error`, but for a stochastic learner's maximum, which is measured afresh."""
    shared = fit.shared_error
    return {
        HELD_OUT: fit.held_out,
        "log_evidence": fit.log_evidence,
        **criteria(fit.log_likelihood, candidate.space.dimensions, responses),
        "held_out_error": np.hypot(fit.held_out_error, shared),
        "log_evidence_error": np.hypot(fit.log_evidence_error, shared),
        "log_likelihood_error": np.hypot(fit.log_likelihood_error, shared if candidate.method == EMULATED else 0),
        "shared_error": shared,
    }


def scores_table(candidate: Candidate, fits: Fits, counts: np.ndarray, pooled: np.ndarray) -> pd.DataFrame:
    """A row for each person, indexed by their number. Those with no fit have none."""
    rows = {number: person_scores(candidate, fit, counts[number]) for number, fit in enumerate(fits.people) if fit}
    table = pd.DataFrame.from_dict(rows, orient="index")
    as_group = fits.group.by_fold if fits.group and len(counts) > 1 else np.full(len(counts), np.nan)
    return table.assign(
        **{LEVELS[1]: pooled[table.index], LEVELS[2]: as_group[table.index]},
        n_parameters=candidate.space.dimensions,
        method=candidate.method,
    )


def in_common(comparison: pd.DataFrame) -> pd.DataFrame:
    """The rows of the people whom every model fitted."""
    models = comparison.groupby("participant", dropna=False)["model"].transform("size")
    return comparison[models == comparison["model"].nunique()]


def summed_error(rows: pd.DataFrame, column: str) -> float:
    """Errors that people share may all lean one way, so they add. The rest are independent.

    The log of a stochastic learner's estimate may also be biased, by about half its variance, and those biases add too.
    """
    apart = column == "log_likelihood_error" and rows["method"].iloc[0] != EMULATED
    shared = 0 * rows["shared_error"] if apart else rows["shared_error"]
    variance = (rows[column] ** 2 - shared**2).clip(lower=0).sum()
    return float(np.sqrt(variance + (shared.sum() + variance / 2 * (rows["method"].iloc[0] == ONE_RUN)) ** 2))


def gain_over(rows: pd.DataFrame, reference: str, level: str = HELD_OUT) -> Gain:
    return Gain.of((rows[level] - rows[reference]).dropna().to_numpy(), summed_error(rows, "held_out_error"))


def lead(first: pd.DataFrame, second: pd.DataFrame) -> Gain:
    differences = first[HELD_OUT].to_numpy() - second[HELD_OUT].to_numpy()
    error = np.hypot(summed_error(first, "held_out_error"), summed_error(second, "held_out_error"))
    return Gain.of(differences, float(error) if differences.any() else 0.0)


def totals(comparison: pd.DataFrame) -> pd.DataFrame:
    """A row for each model, the best first. `comparison` must have the same people for all."""
    models = {str(name): rows for name, rows in comparison.groupby("model", sort=False)}
    scores = np.array([rows[HELD_OUT] for rows in models.values()])
    best, wins = list(models.values())[scores.sum(1).argmax()], np.bincount(scores.argmax(0), minlength=len(models))
    found = []
    for (name, rows), won in zip(models.items(), wins, strict=True):
        behind = lead(best, rows)
        found.append(
            {
                **rows.select_dtypes("number").sum(skipna=False),
                **rows[["n_parameters", "method"]].iloc[0],
                **{column: summed_error(rows, column) for column in ERRORS},
                **dict(zip(("behind_best_low", "behind_best_high"), behind.interval, strict=True)),
                "model": name,
                "n_participants": len(rows),
                "n_best": won,
                "behind_best": behind.total,
                "behind_best_error": behind.error,
                "person_error": rows["log_likelihood_error"].mean(),
            }
        )
    return pd.DataFrame(found).sort_values(HELD_OUT, ascending=False, kind="stable", ignore_index=True)


def reasons_to_withhold(models: pd.DataFrame) -> Sequence[str | None]:
    """For each model: why its AIC and BIC are not given, if its maxima are too uncertain for them."""
    reasons: list[str | None] = []
    for row in models.itertuples():
        gaps = (models[["aic", "bic"]] - [row.aic, row.bic]).abs().min(axis=1) / 2
        reach = ndtri(0.975) * np.hypot(models["log_likelihood_error"], row.log_likelihood_error)
        rivals = models["model"][(gaps < reach) & (gaps > 0)]
        reason = None
        if row.method != EXACT and row.person_error > LARGE_ERROR:
            reason = f"a person's log likelihood is uncertain by {row.person_error:,.1f} nats"
        elif row.method != EXACT and row.log_likelihood_error > LARGE_ERROR and len(rivals):
            reason = (
                f"the summed log likelihood is uncertain by {row.log_likelihood_error:,.1f} nats, "
                f"which could change its place against {rivals.iloc[0]}"
            )
        reasons.append(reason)
    return reasons

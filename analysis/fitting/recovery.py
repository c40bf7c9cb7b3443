"""Simulated participants: what they answer, and how well a fit finds their parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from thali.analysis.fitting.comparison import HELD_OUT, person_scores
from thali.analysis.fitting.emulation import Outputs
from thali.analysis.fitting.errors import Unfittable
from thali.analysis.fitting.estimates import LARGE_ERROR, WIDEST, people_table
from thali.analysis.fitting.evaluator import Evaluator
from thali.analysis.fitting.fitted import Fit, Fits
from thali.analysis.fitting.person import Person, people_of
from thali.analysis.fitting.pooling import pool
from thali.analysis.fitting.power import power_table
from thali.analysis.fitting.responder import Responder
from thali.analysis.fitting.responses import Responses
from thali.analysis.fitting.search import EXACT, Candidate, Point, Search
from thali.analysis.fitting.space import Values
from thali.analysis.fitting.stochastic import LearnerLikelihood
from thali.analysis.fitting.surface import Surface, evaluated
from thali.analysis.fitting.tables import RECOVERY_TABLES, gather
from thali.analysis.stats import correlation
from thali.analysis.stats.montecarlo import standard_error

WELL, POORLY = 0.7, 0.4  # rank correlations
ONLY_PRIOR = 0.85  # of the prior: a 95% interval that holds more is little but the prior's own
DIGITS = 7  # of a simulated response, so that its fit has one key on any machine


def simulate_people(search: Search, candidate: Candidate, blank: Responses, model: Evaluator | Outputs) -> Responses:
    """Each person is one run of the model at their true values. No emulator, which will fit them, has a part in it."""
    response, rng = np.empty(len(blank.table)), search.stream("simulate", candidate.identity or candidate.name)
    for point, person in zip(candidate.with_role("truth"), people_of(blank), strict=True):
        responder, predicted, rule = _predictions(candidate, blank, person, point, model, int(rng.integers(2**31)))
        if np.isnan(predicted).any():
            where = " ".join(f"{name}={value:g}" for name, value in point.values.items())
            raise Unfittable(
                f"{candidate.name} can't simulate a participant at {where}, where it is undefined. Narrow its bounds."
            )
        response[person.rows.row] = responder.simulate(predicted, rule, rng)[:, 0]
    decimals = DIGITS - int(np.log10(blank.scale.span))
    return replace(blank, rows=blank.rows._replace(response=response.round(decimals)))


def _predictions(
    candidate: Candidate, blank: Responses, person: Person, point: Point, model: Evaluator | Outputs, seed: int
) -> tuple[Responder, np.ndarray, Values]:
    unit = candidate.space.unit_of(point.values)
    if not isinstance(model, Mapping):
        if candidate.method == EXACT:
            return Surface(candidate, blank.scale, person, evaluated(model)).predictions(unit[None])
        return LearnerLikelihood(candidate, blank.scale, person, model).predictions(unit, 1, seed)
    if point.cell not in model:
        raise Unfittable(
            f"the tasks of some simulated participants of {candidate.name} are not finished. "
            "Repeat the recovery's command: it runs what is missing or has failed."
        )
    spans = blank.questions.spans
    own = np.concatenate([model[point.cell][spans[name]] for name in person.questions.starts])[:, None]
    return Surface(candidate, blank.scale, person, lambda responder, *_: responder.signals(own)).predictions(unit[None])


def recovery_tables(search: Search, blank: Responses, fits: Mapping[tuple[str, str], Fits]) -> dict[str, pd.DataFrame]:
    """`fits` are by the names of the model that was simulated and the one that was fitted."""
    parts, counts = [], np.bincount(blank.counted.person, blank.counted.weight)
    for source in search.candidates:
        own = fits[source.name, source.name].people
        if source.parameters and any(own):
            truths = zip(blank.people, source.with_role("truth"), strict=True)
            truth = [(name, key, value) for name, point in truths for key, value in point.values.items()]
            found = people_table(source, blank.people, own, pool(own)).assign(model=source.name)
            found = found.merge(pd.DataFrame(truth, columns=["participant", "parameter", "true"]))
            error = _scores(source, own, counts)["log_likelihood_error"].mean()
            parts.append({"recovery": found, "recovery_summary": _summary(source, found).assign(person_error=error)})
        if search.power and source.predictors and any(own):
            parts.append({"power": power_table(search, source, blank.table, own).assign(model=source.name)})
        if len(search.candidates) > 1 and not search.power:
            scores = [_scores(one, fits[source.name, one.name].people, counts) for one in search.candidates]
            parts.append({"confusion": _confusion(search.candidates, scores).assign(simulated=source.name)})
    if not any(len(table) for part in parts for table in part.values()):
        raise Unfittable("no simulated participant has a finished fit. Repeat the command: it runs what is missing.")
    return gather(RECOVERY_TABLES, parts)


def _scores(candidate: Candidate, fits: Sequence[Fit | None], counts: np.ndarray) -> pd.DataFrame:
    rows = [person_scores(candidate, fit, count) if fit else {} for fit, count in zip(fits, counts, strict=True)]
    return pd.DataFrame(rows, columns=[HELD_OUT, "aic", "bic", "log_likelihood_error"], dtype=float)


def _summary(candidate: Candidate, found: pd.DataFrame) -> pd.DataFrame:
    """Bias, error and width are shares of the range, and Pearson's r is on its scale, linear or logarithmic."""
    rows = []
    for key, bounds in candidate.parameters.items():
        own = found[found["parameter"] == key]
        true, estimate, low, high = (bounds.unit(own[name]) for name in ("true", "estimate", "low", "high"))
        rho, covered = float(correlation.spearman(estimate, true)), own["true"].between(own["low"], own["high"])
        pooled = own["true"].between(own["pooled_low"], own["pooled_high"]).mean() if "pooled_low" in own else np.nan
        informed = own["prior_share"] < ONLY_PRIOR
        rows.append(
            {
                "model": candidate.name,
                "method": candidate.method,
                "parameter": key,
                "n": len(own),
                "n_informed": informed.sum(),
                "bias": (estimate - true).mean(),
                "bias_se": float(standard_error(estimate - true)),
                "rmse": np.sqrt(((estimate - true) ** 2).mean()),
                "pearson_r": float(correlation.pearson(estimate, true)),
                "spearman_rho": rho,
                "coverage": covered.mean(),
                "informed_coverage": covered[informed].mean(),
                "prior_only_coverage": covered[~informed].mean(),
                "pooled_coverage": pooled,
                "width": np.median(high - low),
                "verdict": _verdict(rho, own["prior_share"].median(), (own["verdict"] == "unresolved").mean()),
            }
        )
    return pd.DataFrame(rows)


def _verdict(rho: float, prior_share: float, unresolved: float) -> str:
    narrow = prior_share <= WIDEST
    if prior_share < ONLY_PRIOR and rho >= (POORLY if narrow else WELL):
        return "recovered" if narrow and rho >= WELL else "weakly recovered"
    return "unresolved" if unresolved > 0.5 else "undetermined"


def _confusion(candidates: Sequence[Candidate], scores: list[pd.DataFrame]) -> pd.DataFrame:
    """Over the people whom every model fitted. Models that tie share the participant."""
    common = np.logical_and.reduce([own[HELD_OUT].notna() for own in scores])
    rough = any(
        candidate.method != EXACT and own["log_likelihood_error"].mean() > LARGE_ERROR
        for candidate, own in zip(candidates, scores, strict=True)
    )
    rows = []
    for criterion, column, sign in [("held_out", HELD_OUT, -1), ("aic", "aic", 1), ("bic", "bic", 1)][
        : 3 * common.any()
    ]:
        losses = np.array([sign * own[column][common] for own in scores]).round(6)
        wins = losses == losses.min(0)
        shares = (wins / wins.sum(0)).mean(1) * (np.nan if rough and criterion != "held_out" else 1)
        rows += [(criterion, own.name, common.sum(), share) for own, share in zip(candidates, shares, strict=True)]
    return pd.DataFrame(rows, columns=["criterion", "fitted", "n", "share"])

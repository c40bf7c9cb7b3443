"""A fit's tables, from each model's fits to the people."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from thali.analysis.fitting import comparison
from thali.analysis.fitting.checks import check_tables
from thali.analysis.fitting.coefficients import regressed
from thali.analysis.fitting.emulation import Emulation
from thali.analysis.fitting.errors import Unfittable
from thali.analysis.fitting.estimates import draws_table, group_table, people_table
from thali.analysis.fitting.fitted import Fit, Fits
from thali.analysis.fitting.person import Person, everybody, people_of
from thali.analysis.fitting.pooling import pool, pooled_scores
from thali.analysis.fitting.references import score_references
from thali.analysis.fitting.responses import Responses
from thali.analysis.fitting.search import EXACT, FRESH, Candidate, Search
from thali.analysis.fitting.selection import selection_tables
from thali.analysis.fitting.tables import FIT_TABLES, gather

Tables = dict[str, pd.DataFrame]


def fit_tables(
    search: Search,
    responses: Responses,
    fits: Mapping[str, Fits],
    emulations: Mapping[str, Emulation],
    verdicts: Mapping[int, str],
) -> Tables:
    """Both mappings are by a model's name. `verdicts` says, by cell, whether the chains at a fresh point converged."""
    people = people_of(responses)
    parts = [
        _of_model(search, own, responses, people, fits[own.name], emulations.get(own.name), verdicts)
        for own in search.candidates
        if any(fits[own.name].people)
    ]
    if not parts:
        raise Unfittable(
            "the finished tasks are too few to fit. Repeat the command: it runs what is missing or has failed."
        )
    references = score_references(search, responses, people).assign(participant=responses.people)
    scores = pd.concat([part.pop("comparison").join(references) for part in parts], ignore_index=True)
    if (common := comparison.in_common(scores)).empty:
        raise Unfittable("no participant has been fitted by every model. Repeat the command, or leave a model out.")
    models = comparison.totals(common).merge(pd.concat([part.pop("models") for part in parts]), on="model")
    models["withheld"] = comparison.reasons_to_withhold(models)
    withheld = models["withheld"].notna()
    scores.loc[scores["model"].isin(models["model"][withheld]), ["aic", "bic"]] = np.nan
    models.loc[withheld, ["aic", "bic", "group_aic", "group_bic"]] = np.nan
    frequencies, scores["posterior_probability"] = selection_tables(common, search.stream("selection"))
    return gather(FIT_TABLES, [*parts, {"comparison": scores, "models": models, "model_frequencies": frequencies}])


def _of_model(
    search: Search,
    candidate: Candidate,
    responses: Responses,
    people: Sequence[Person],
    fits: Fits,
    emulation: Emulation | None,
    verdicts: Mapping[int, str],
) -> Tables:
    population, names = pool(fits.people), responses.people
    counts = np.bincount(responses.counted.person, responses.counted.weight)
    group = fits.people[0] if len(people) == 1 else fits.group
    of_everybody = group.log_likelihood if group and not np.isnan(group.by_fold).any() else np.nan
    fresh = emulation.finished(*FRESH) if emulation else []
    whole = comparison.criteria(of_everybody, candidate.space.dimensions, counts.sum())
    described = {f"group_{name}": value for name, value in whole.items()} | {
        "emulation_error": emulation.emulator.error() if emulation else 0.0,
        "n_fresh_points": len(fresh),
        "verdict": next((verdicts[point.cell] for point in fresh if point.cell in verdicts), None),
        "undefined_share": np.mean([fit.impossible for fit in fits.people if fit]),
    }
    weights, tables = regressed(candidate, search, responses, fits.people)
    tables |= {
        "estimates": people_table(candidate, names, fits.people, population, weights),
        "draws": draws_table(candidate, names, fits.people),
        "group_estimates": group_table(candidate, group, population, len(people)),
        "comparison": comparison.scores_table(candidate, fits, counts, pooled_scores(fits.people)),
        "models": pd.DataFrame([described]),
        **check_tables(responses, [person.rows for person in people], fits.people),
    }
    if group:
        tables |= _search_tables(candidate, responses, group, emulation, verdicts)
    return {name: table.assign(model=candidate.name) for name, table in tables.items()}


def _search_tables(
    candidate: Candidate, responses: Responses, group: Fit, emulation: Emulation | None, verdicts: Mapping[int, str]
) -> Tables:
    def optimum(values: Mapping[str, float], **columns: object) -> pd.DataFrame:
        return pd.DataFrame([{"settings": " ".join(f"{key}={value:.4g}" for key, value in values.items()), **columns}])

    if emulation is None:
        exact = candidate.method == EXACT
        found = {"log_likelihood": group.log_likelihood, "mcse": 0.0 if exact else group.log_likelihood_error}
        return {
            "optima": optimum(candidate.space.setting(group.best), verdict="exact" if exact else "replicates", **found)
        }
    everyone = everybody(responses)
    tables = {"points": emulation.points_table(everyone, group.best)}
    for point in emulation.finished("repeat")[:1]:
        tables["optima"] = optimum(point.values, verdict=verdicts.get(point.cell), **emulation.optimum(everyone))
    return tables

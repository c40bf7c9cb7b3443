"""From a stored fit to one model's draws for ArviZ."""

from typing import TYPE_CHECKING

import pandas as pd

from thali.analysis.fitting.person import people_of
from thali.analysis.fitting.search import PEOPLE
from thali.pipeline.errors import InputError, listing, suggestion
from thali.pipeline.fitting.stored import StoredFits
from thali.pipeline.store.stored_run import StoredRun

if TYPE_CHECKING:
    import xarray


def fit_to_arviz(
    run: StoredRun, model: str | None, participant: str | None, log_likelihood: bool, coefficients: pd.DataFrame
) -> "xarray.DataTree":
    """`coefficients` is the table `coefficient_draws`."""
    from thali.analysis.fitting.posterior_tree import posterior_tree

    stored = StoredFits(run)
    candidates, responses = {own.name: own for own in stored.search.candidates}, stored.responses
    if model is None and len(candidates) > 1:
        raise InputError(f"this fit has the models {listing(candidates)}. Choose one, as in to_arviz(model=NAME).")
    if (candidate := candidates.get(next(iter(candidates)) if model is None else model)) is None:
        raise InputError(f"this fit has no model {model!r}. {suggestion(str(model), candidates)}")
    if participant is not None and str(participant) not in responses.people:
        hint = suggestion(str(participant), filter(None, responses.people))
        raise InputError(f"this fit has no participant {participant!r}. {hint}")
    fits = stored.fits(candidate, PEOPLE, responses)
    records = stored.records(candidate, fits, log_likelihood)
    chosen = [
        (person, fit, record)
        for name, person, fit, record in zip(responses.people, people_of(responses), fits.people, records, strict=True)
        if fit and (participant is None or name == str(participant))
    ]
    if not chosen:
        raise InputError(f"no fit by {candidate.name} is finished. Repeat the command: it runs what is missing.")
    pointwise = [record.pointwise for *_, record in chosen if record and len(record.pointwise) and log_likelihood]
    if log_likelihood and len(pointwise) < len(chosen):
        advice = "Fit again with fit.pointwise_draws above 0, or pass log_likelihood=False."
        raise InputError(f"this fit stored no pointwise log likelihoods. {advice}")
    own = coefficients[coefficients["model"] == candidate.name] if len(coefficients) else coefficients
    return posterior_tree(run.manifest.study, responses, candidate, [one[:2] for one in chosen], pointwise, own)

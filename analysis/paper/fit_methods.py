"""The methods of `thali fit` and `thali recover`, as docs/reference/fitting.md describes them."""

import re
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from thali.analysis.fitting.responses import Responses
from thali.analysis.fitting.search import EMULATED, EXACT, FRESH, ONE_RUN, SEARCHED, Candidate, Search
from thali.analysis.inputs import FALLING, RISING, SURPRISAL
from thali.analysis.paper.bibliography import Bibliography
from thali.analysis.paper.common_methods import (
    Randomness,
    about_model,
    about_sampler,
    about_software,
    about_study,
    equations,
    many,
    quoted,
    ranges,
    section_of,
    unusual_response,
    value_of,
)
from thali.analysis.paper.group_methods import about_power, about_regressions, about_selection
from thali.analysis.paper.paragraph import cite
from thali.analysis.paper.tex import one_line
from thali.analysis.report.fitting import Provenance, Tables
from thali.analysis.wording import listed

LIKELIHOODS = {
    "choice": f"Choices followed Luce's rule {cite('luce1959')} with the exponent gamma",
    "yes_no": "The probability of a yes was a logistic function of the model's evidence, with a slope and a criterion",
    "rating": "Ratings {scale} were normal about a linear function of the model's prediction, and rounded",
    "ordinal": "Ratings {scale} were normal about a linear function of the model's prediction, and cut at "
    "uneven thresholds",
    "continuous": "Responses were normal about a linear function of the model's prediction",
    "means": "Each mean was normal about a linear function of the model's prediction, and its variance was the sum of "
    "the squares of its standard error, where known, and of a noise parameter",
}
LINKS = {
    FALLING: "Its responses fell as its probabilities rose.",
    SURPRISAL: "Its prediction was a surprisal, the negative log of a probability.",
    "choices": "Its evidence was reversed, so that the less probable option was favoured.",
}
FOLDS = {"response": "random folds", "block": "folds of whole blocks", "session": "folds of whole sessions"}
FOLDS |= {"condition": "folds of whole conditions"}
BASELINES = {"baseline_usual": "usual", "baseline_last": "last", "baseline_recent": "recent"}


def fit_sentences(
    record: Provenance, search: Search, responses: Responses, tables: Tables, bibliography: Bibliography
) -> Iterator[str]:
    models = tables["models"]
    yield about_study(record.study, record.settings, bibliography)
    yield _about_data(responses)
    yield from _about_models(record, search, bibliography)
    yield _about_likelihood(search)
    if models["method"].notna().all():
        yield from _about_fitting(record, search, responses)
        yield from _about_group(tables, len(responses.people))
        yield from about_regressions(search, tables)
    else:
        yield from _about_first_release(search)
    yield from _about_scores(search, responses, models)
    yield from about_selection(tables)
    yield from _about_errors(search, tables["estimates"], models)
    yield from _about_missing_fits(search, responses, models)
    yield from about_software(search.seed, record.versions)


def recovery_sentences(
    record: Provenance, search: Search, blank: Responses, tables: Tables, bibliography: Bibliography
) -> Iterator[str]:
    several, summary = len(search.candidates) > 1, tables["recovery_summary"]
    yield about_study(record.study, record.settings, bibliography)
    yield from _about_models(record, search, bibliography)
    yield _about_likelihood(search)
    each = len(blank.counted.row) / search.participants
    yield (
        f"We simulated {many(search.participants, 'participant')}{' from each model' * several}, who gave {each:,.0f} "
        f"responses each{' on average' * (not each.is_integer())}, with true parameters {_truths(search)}."
    )
    if summary["method"].notna().all():
        yield from _about_fitting(record, search, blank)
    else:
        yield from _about_first_release(search)
    if len(summary):
        yield (
            "We judged the recovery of each parameter by its bias, its root mean square error, the rank correlation "
            "between estimates and true values, and the coverage of the 95% intervals."
        )
    if len(criteria := tables["confusion"].dropna(subset="share")["criterion"].unique()):
        names = listed("held-out likelihood" if name == "held_out" else name.upper() for name in criteria)
        yield f"Every model was fitted to every model's participants, and the best for each was chosen by {names}."
        yield _about_hold_out(search)
    yield from about_power(search, tables)
    yield from _about_errors(search, tables["recovery"], summary.groupby("model", as_index=False)["person_error"].max())
    yield from about_software(search.seed, record.versions)


def _truths(search: Search) -> str:
    if search.power:
        return "that were spread widely enough to hold each simulated effect"
    if search.spread == 1:
        return "that filled the prior evenly"
    return f"whose quantiles under the prior, as normal scores, had a standard deviation of {search.spread:g}"


def _about_data(responses: Responses) -> str:
    count, table = len(responses.counted.row), responses.table
    conditions = many(table["condition"].nunique(), "condition")
    if responses.people == [None]:
        return f"The data were {many(count, 'mean response')} in {conditions}."
    kind = "on trials of learning" if responses.questions.form == "trial" else f"to test items in {conditions}"
    return f"The data were {many(count, 'response')} by {many(len(responses.people), 'participant')}, given {kind}."


def _randomness(candidate: Candidate) -> Randomness:
    if candidate.exact:
        return "none"
    averaged = {**candidate.defaults, **candidate.settings}.get("response.runs") == "average"
    return "runs" if candidate.method == ONE_RUN or averaged else "chains"


def _about_models(record: Provenance, search: Search, bibliography: Bibliography) -> Iterator[str]:
    several = len(search.candidates) > 1
    if several:
        yield f"We compared {len(search.candidates)} models."
    for own in (candidate.undivided for candidate in search.candidates):
        given = {"chains": record.settings.get("chains", 1), **own.defaults, **own.settings}
        if given.get("model") == record.settings.get("model"):
            given.setdefault("model._target_", record.settings.get("model._target_", "thali."))
        whole = {re.sub(r"\[\d+]$", "", key) for key in own.parameters}
        partly = {key for key, value in own.settings.items() if isinstance(value, list | tuple) and any(value)}
        given = {key: value for key, value in given.items() if key not in whole - partly}
        yield f"The model {f'{quoted(own.name)} ' * several}was {about_model(given, bibliography)}."
        yield from about_sampler(given, _randomness(own), bibliography)
        if own.parameters:
            free = "parameters and their priors" if len(own.parameters) > 1 else "parameter and its prior"
            yield f"Its free {free} were {ranges(own.parameters, given)}."
        else:
            yield "It had no free parameter."
        if fixed := unusual_response(given) | section_of(own.fixed, "response"):
            yield f"Its fixed response settings were {equations(fixed)}."
        if own.link != RISING:
            yield LINKS["choices" if search.scale.categorical else own.link]


def _about_likelihood(search: Search) -> str:
    scale = search.scale
    if scale.likelihood not in LIKELIHOODS:
        return f"Responses were scored by the likelihood {quoted(scale.name)}."
    sentence = LIKELIHOODS[scale.likelihood].format(scale=f"from {value_of(scale.low)} to {value_of(scale.high)}")
    lapses = any("response.lapse" in own.response or own.fixed.get("response.lapse") for own in search.candidates)
    return sentence + ", and a response was uniformly random with the probability lapse" * lapses + "."


def _about_fitting(record: Provenance, search: Search, responses: Responses) -> Iterator[str]:
    whom = "the means" if responses.people == [None] else "each participant"
    yield (
        f"We fitted {'each' if len(search.candidates) > 1 else 'the'} model to {whom} by adaptive importance sampling "
        f"with mixtures of t distributions {cite('cappe2008')}, aiming for {search.draws:,} effective draws, and "
        "report posterior medians with central 95% intervals."
    )
    by_method = {name: [own for own in search.candidates if own.method == name] for name in (EXACT, ONE_RUN, EMULATED)}
    if exact := by_method[EXACT]:
        yield (
            f"The likelihood{_of(exact, search)} was computed exactly, and its maximum was sought twice, "
            f"by differential evolution {cite('storn1997')} followed by L-BFGS."
        )
    if random := by_method[ONE_RUN]:
        learners = record.settings.get("fit.learners")
        runs = f"up to {many(learners, 'run')} at each setting" if learners else "many runs"
        resampled = ", which were resampled on the person's responses" * (responses.questions.form == "trial")
        means = responses.people == [None]
        yield (
            f"{'A mean was taken to be that of many runs' if means else 'A person was taken to be one run'}"
            f"{_of(random, search) or ' of the model'}. That likelihood was estimated from {runs}{resampled}, and "
            "its maximum was measured again on fresh runs."
        )
    for own in by_method[EMULATED]:
        yield _about_emulator(record, own, search)


def _of(candidates: Sequence[Candidate], search: Search) -> str:
    return f" of {listed(quoted(own.name) for own in candidates)}" if len(search.candidates) > 1 else ""


def _about_emulator(record: Provenance, candidate: Candidate, search: Search) -> str:
    settings, fresh = len(candidate.with_role(*SEARCHED)), len(candidate.with_role(*FRESH))
    start = f"The predictions{_of([candidate], search)} were simulated at {many(settings, 'setting')}"
    if not candidate.exact:
        start += f", {many(candidate.settings.get('chains', record.settings.get('chains', 1)), 'time')} each"
    if not candidate.simulated:
        return f"{start}."
    tested = f", which was tested on {many(fresh, 'further simulation')}" * bool(fresh)
    return f"{start}, and interpolated by a Gaussian process {cite('rasmussen2006')}{tested}."


def _about_first_release(search: Search) -> Iterator[str]:
    """Its tables have no `method`, and were not made as those of today are."""
    for own in search.candidates:
        settings = many(len(own.with_role(*SEARCHED)), "simulated setting")
        yield f"The likelihood{_of([own], search)} was interpolated between {settings}."


def _about_group(tables: Tables, people: int) -> Iterator[str]:
    group = tables["group_estimates"]
    if people > 1 and group["estimate"].notna().any():
        yield "We also fitted one setting to all participants, and widened its intervals by a jackknife over them."
    if group["typical"].notna().any():
        yield (
            "For partial pooling, each parameter's quantile under its prior, as a standard normal score, was normal "
            "across participants, with a Laplace approximation to the posterior of its mean and spread."
        )


def _about_hold_out(search: Search) -> str:
    if search.hold_out == "past":
        return "Each response was predicted from that participant's earlier responses alone."
    folds = f"{search.folds} {FOLDS[search.hold_out]}"
    return f"Responses were dealt into {folds}, and each fold was predicted from the others."


def _about_scores(search: Search, responses: Responses, models: pd.DataFrame) -> Iterator[str]:
    first = models.iloc[0]
    references = ["chance"]
    if habits := [name for column, name in BASELINES.items() if pd.notna(first[column])]:
        whose = "the" if responses.people == [None] else "a participant's"
        references.append(f"a baseline that knows only {whose} {listed(habits, 'or')} responses")
    yield f"We scored the log likelihood of held-out responses, and compared it with {listed(references)}."
    yield _about_hold_out(search)
    if (responses.counted.weight < 1).any():
        yield "The points of a curve are not independent, so a curve scored the mean of its points and counted once."
    if len(models) > 1 and len(responses.people) > 1:
        yield "Intervals for the differences between models treat the participants as a sample."
    if models["aic"].notna().any():
        yield "AIC and BIC were computed from the maxima of the likelihood."
    if len(withheld := models["model"][models["withheld"].notna()]):
        yield f"AIC and BIC are withheld for {listed(map(quoted, withheld))}, because simulation error is too large."


def _about_errors(search: Search, estimates: pd.DataFrame, models: pd.DataFrame) -> Iterator[str]:
    draws = estimates.groupby(["model", "participant"], dropna=False)["effective_draws"].first().dropna()
    if len(draws) > 1:
        yield f"The median fit had {draws.median():,.0f} effective draws, and the poorest {draws.min():,.0f}."
    elif len(draws):
        yield f"The fit had {draws.iloc[0]:,.0f} effective draws."
    errors: Mapping[str, float] = models.set_index("model")["person_error"].dropna().to_dict()
    if errors:
        each = (
            f"{'under 0.01' if error < 0.005 else f'{error:,.2f}'} nats"
            + f" for {quoted(name)}" * (len(search.candidates) > 1)
            for name, error in errors.items()
        )
        yield f"The numerical error of one fit's maximum log likelihood was {listed(each)}."
    for name, verdict in zip(models["model"], models.get("verdict", []), strict=False):
        if pd.notna(verdict) and verdict not in ("exact", "replicates"):
            yield (
                f"By R-hat and the effective sample size {cite('vehtari2021')}, the verdict on the chains of "
                f"{quoted(name)} where the fit lies was “{one_line(verdict)}”."
            )


def _about_missing_fits(search: Search, responses: Responses, models: pd.DataFrame) -> Iterator[str]:
    if absent := [quoted(own.name) for own in search.candidates if own.name not in set(models["model"])]:
        yield f"No fit of {listed(absent)} was obtained."
    if (fitted := models["n_participants"].min()) < len(responses.people):
        yield f"The comparison rests on the {many(fitted, 'participant')} whom every remaining model could fit."

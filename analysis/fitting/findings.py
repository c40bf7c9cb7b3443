"""What a reader of a fit or a recovery should be told. Config keys and table names are in backticks.

A *warning* could change the conclusion, and stands at the top. A *note* is about one model's parameters.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import pandas as pd
from scipy.stats import binom

from thali.analysis.fitting.conclusion import conclude, most_frequent, power_found
from thali.analysis.fitting.estimates import AT_BOUND_IF_NOISY, FEWEST_DRAWS, LARGE_ERROR
from thali.analysis.fitting.recovery import ONLY_PRIOR
from thali.analysis.fitting.responses import Responses
from thali.analysis.fitting.search import EMULATED, EXACT, ONE_RUN, Candidate, Search
from thali.analysis.summary.findings import ADVICE, OTHER_LINKS
from thali.analysis.wording import listed

FEWEST_SIMULATED = 20
FEWEST_POOLED_DRAWS, FEWEST_REGRESSION_DRAWS = 15, 400
MOST_FROM_SIMULATION = 0.5
MOST_UNDEFINED = 0.02  # of the prior
HARDLY_ANY_DRAWS = 3
FEWEST_FOR_ANYBODY = 10  # effective draws, below which one person's error can change the order of models
MANY, SOME, A_FEW = 0.25, 0.1, 0.02  # of the participants
MOST_NAMED = 3
Tables = Mapping[str, pd.DataFrame]


class Findings(NamedTuple):
    conclusion: str
    warnings: Sequence[str]
    notes: Mapping[str, Sequence[str]]  # by model


def fit_findings(search: Search, responses: Responses, tables: Tables, unfinished: int) -> Findings:
    models = tables["models"]
    candidates = [own for own in search.candidates if own.name in set(models["model"])]
    own = {one.name: {name: table[table["model"] == one.name] for name, table in tables.items()} for one in candidates}
    warnings = [
        *_unfinished(unfinished),
        *_left_out(search, responses, tables),
        *_about_simulation(candidates, own),
        *_for_models(
            "The slope of the rating is at its least for {}, so responses may fall where the model's rise. "
            + OTHER_LINKS,
            {one.name: _flat(one, own[one.name]["estimates"]) for one in candidates if not search.scale.categorical},
        ),
        *_about_regressions(candidates, own),
        *_for_models(
            "The group's estimate sits on a bound for {}. Wider bounds may fit better.",
            {one.name: _keys(_pressed(one, own[one.name]["group_estimates"])["parameter"]) for one in candidates},
        ),
        *_for_models(
            "The likelihood is 0 or undefined in {}, which counts against a model's scores. Narrow the bounds.",
            {
                row.model: f"{row.undefined_share:.0%} of the prior"
                for row in models.itertuples()
                if row.undefined_share > MOST_UNDEFINED
            },
        ),
    ]
    notes = {one.name: list(_notes(one, own[one.name], len(responses.people))) for one in candidates}
    conclusion = [conclude(tables["comparison"], models), *most_frequent(tables["model_frequencies"])]
    return Findings(" ".join(conclusion), warnings, notes)


def recovery_findings(search: Search, tables: Tables, unfinished: int) -> Findings:
    summary, confusion, warnings = tables["recovery_summary"], tables["confusion"], list(_unfinished(unfinished))
    if search.participants < FEWEST_SIMULATED:
        warnings.append(
            f"{search.participants} simulated participants are too few for a verdict. Raise `recover.participants`."
        )
    notes = {}
    for candidate in search.candidates:
        rows = summary[summary["model"] == candidate.name]
        too_few = binom.cdf((rows["coverage"] * rows["n"]).round(), rows["n"], 0.95) < 0.005
        # Intervals need cover the truth so often only if the truth follows the prior.
        if (narrow := _keys(rows["parameter"][too_few])) and search.spread == 1 and not search.power:
            warnings.append(f"In {candidate.name}, the intervals of {narrow} miss too often. {_more(candidate)}")
        if (error := rows["person_error"].max()) > LARGE_ERROR and candidate.method != EXACT:
            withheld = ", so the models are not compared by AIC or BIC" if len(confusion) else ""
            warnings.append(
                f"In {candidate.name}, a person's log likelihood is uncertain by {error:,.1f} nats{withheld}. "
                + _more(candidate)
            )
        notes[candidate.name] = list(_about_verdicts(candidate, rows, "This design can't determine {}."))
    return Findings(
        " ".join([*power_found(tables["power"]), *_recovered(summary), *_identified(confusion)]), warnings, notes
    )


def _keys(names: Iterable[str]) -> str:
    return listed(f"`{name}`" for name in names)


def _for_models(sentence: str, parts: Mapping[str, str]) -> Iterator[str]:
    if named := [f"{part} of {model}" for model, part in parts.items() if part]:
        yield sentence.format(", and for ".join(named) if "for {}" in sentence else listed(named))


def _more(candidate: Candidate) -> str:
    """What would lessen this model's errors."""
    if candidate.method == EMULATED:
        return (
            "Raise `fit.points` or `fit.rounds`."
            if candidate.exact
            else "Raise `chains`, `fit.points` or `fit.rounds`."
        )
    return "Raise `fit.learners` or `fit.draws`." if candidate.method == ONE_RUN else "Raise `fit.draws`."


def _unfinished(tasks: int) -> Iterator[str]:
    if tasks:
        subject = "One task" if tasks == 1 else f"{tasks:,} tasks"
        yield f"{subject} failed or did not run, and the results rest on the others. `thali status` says why."


def _left_out(search: Search, responses: Responses, tables: Tables) -> Iterator[str]:
    fitted = tables["comparison"].groupby("participant")["model"].size()
    if absent := [own.name for own in search.candidates if own.name not in set(tables["models"]["model"])]:
        yield f"Nobody has a fit by {listed(absent)}, so the comparison is of the other models."
    if names := [name for name in responses.people if name and fitted.get(name, 0) < len(tables["models"])]:
        named = [*names[:MOST_NAMED], *[f"{len(names) - MOST_NAMED:,} more"] * (len(names) > MOST_NAMED)]
        yield f"The sums leave out the participants that some model could not fit: {listed(named)}."


def _about_simulation(candidates: Sequence[Candidate], own: Mapping[str, Tables]) -> Iterator[str]:
    """At most one for each model, and one for all whose chains are in doubt."""
    doubts: dict[str, str] = {}
    for candidate in candidates:
        tables = own[candidate.name]
        draws = tables["estimates"].groupby("participant", dropna=False)["effective_draws"].first()
        if pd.notna(reason := tables["models"]["withheld"].iloc[0]):
            yield f"AIC and BIC are withheld for {candidate.name}, because {reason}. {_more(candidate)}"
        elif (few := draws < FEWEST_DRAWS).mean() > SOME or draws.min() < FEWEST_FOR_ANYBODY:
            yield (
                f"For {candidate.name}, {few.sum():,} of {len(few):,} fits rest on fewer than {FEWEST_DRAWS} "
                f"effective draws, so their intervals and scores are rough. {_more(candidate)}"
            )
        elif candidate.method == EMULATED and not tables["models"]["n_fresh_points"].any() and not candidate.exact:
            yield f"The emulator of {candidate.name} has not been tested on fresh simulations. Repeat the command."
        for verdict in (verdict for verdict in tables["models"]["verdict"] if verdict in ADVICE):
            doubts[candidate.name] = verdict
    if doubts:
        advice = " ".join(dict.fromkeys(ADVICE[verdict] for verdict in doubts.values()))
        verdicts = listed(f"“{verdict}” for {name}" for name, verdict in doubts.items())
        yield f"Where the fit lies, the verdict on the chains is {verdicts}. {advice}"


def _about_regressions(candidates: Sequence[Candidate], own: Mapping[str, Tables]) -> Iterator[str]:
    for candidate in (one for one in candidates if one.predictors):
        name, tables = candidate.name, own[candidate.name]
        draws = tables["estimates"].groupby("participant")["pooled_effective_draws"].first()
        if tables["coefficients"].empty:
            yield f"Too few participants have a fit by {name} for its coefficients to be estimated."
        elif (few := draws < FEWEST_POOLED_DRAWS).mean() > SOME or (draws < HARDLY_ANY_DRAWS).mean() > A_FEW:
            lacking = ", or leave out those who lack some of the conditions" * bool(candidate.copies)
            yield (
                f"The coefficients of {name} are rough, because {few.sum():,} of {len(few):,} participants enter them "
                f"with fewer than {FEWEST_POOLED_DRAWS} effective draws. Raise `fit.draws`{lacking}."
            )
        elif (effective := tables["coefficients"]["effective_draws"].min()) < FEWEST_REGRESSION_DRAWS:
            yield (
                f"The intervals of the coefficients of {name} rest on only {effective:,.0f} effective draws. "
                "Give it fewer predictors, or fit fewer parameters."
            )


def _flat(candidate: Candidate, estimates: pd.DataFrame) -> str:
    """Who has the least slope that the bounds allow, if most do."""
    if not (bounds := candidate.response.get("response.slope")):
        return ""
    least = bounds.unit(estimates["maximum_likelihood"][estimates["parameter"] == "response.slope"]) < AT_BOUND_IF_NOISY
    return f"{least.mean():.0%} of the fits" if least.mean() > 0.5 else ""


def _pressed(candidate: Candidate, estimates: pd.DataFrame) -> pd.DataFrame:
    """A lapse rate or a share of 0 is an answer, and not a bound in the way."""
    natural = [
        name
        for name, bounds in candidate.parameters.items()
        if candidate.original(name) == "response.lapse" and bounds.low == 0
    ]
    shares = [name for name, bounds in candidate.parameters.items() if bounds.share]
    at_zero = estimates["parameter"].isin(natural) & (estimates["maximum_likelihood"] < estimates["estimate"])
    return estimates[(estimates["verdict"] == "on bound") & ~at_zero & ~estimates["parameter"].isin(shares)]


def _about_verdicts(candidate: Candidate, rows: pd.DataFrame, undetermined: str) -> Iterator[str]:
    if names := _keys(rows["parameter"][rows["verdict"] == "undetermined"]):
        yield undetermined.format(names)
    if names := _keys(rows["parameter"][rows["verdict"] == "unresolved"]):
        yield f"The simulations are too rough to say whether the data determine {names}. {_more(candidate)}"


def _notes(candidate: Candidate, tables: Tables, people: int) -> Iterator[str]:
    estimates = tables["estimates"]
    yield from _about_verdicts(candidate, tables["group_estimates"], "The data as a whole don't determine {}.")
    troubles = {
        "are undetermined": estimates[estimates["verdict"] == "undetermined"],
        "are left open by simulation error": estimates[estimates["verdict"] == "unresolved"],
        "sit on a bound": _pressed(candidate, estimates),
    }
    for trouble, rows in troubles.items() if people > 1 else ():
        shares = rows.groupby("parameter", sort=False).size() / estimates["participant"].nunique()
        if named := [f"`{name}` ({share:.0%})" for name, share in shares[shares >= MANY].items()]:
            yield f"Many participants' own estimates {trouble}: {', '.join(named)}."
    shares = estimates.groupby("parameter", sort=False)["simulation_share"].median()
    if names := _keys(shares.index[shares > MOST_FROM_SIMULATION]):
        yield f"Simulation, more than the data, limits the intervals of {names}. {_more(candidate)}"
    if few := estimates["participant"][estimates["pooled_effective_draws"] < FEWEST_POOLED_DRAWS].nunique():
        yield (
            f"The pooled intervals of {few:,} of {people:,} participants rest on fewer than {FEWEST_POOLED_DRAWS} "
            "effective draws, and may be too narrow. Raise `fit.draws`."
        )


def _recovered(summary: pd.DataFrame) -> Iterator[str]:
    if summary.empty:
        return
    names = "`" + summary["parameter"] + "`" + (" of " + summary["model"] if summary["model"].nunique() > 1 else "")
    recovered, count = names[summary["verdict"] == "recovered"], len(summary)
    found = f"{len(recovered)} of {count} parameters" if len(recovered) > MOST_NAMED else listed(recovered)
    informed = summary["n_informed"].sum()
    covered = (summary["informed_coverage"] * summary["n_informed"]).sum() / max(informed, 1)
    coverage = f", and {covered:.0%} of the {informed:,} intervals that are narrower than the prior's cover the truth"
    opening = "every parameter" if len(recovered) == count else found or "no parameter"
    ending = coverage if informed else f", as every interval holds over {ONLY_PRIOR:.0%} of the prior"
    yield f"This design recovers {opening}{ending}."


def _identified(confusion: pd.DataFrame) -> Iterator[str]:
    own = confusion[(confusion["criterion"] == "held_out") & (confusion["simulated"] == confusion["fitted"])]
    if len(own):
        worst = own.loc[own["share"].idxmin()]
        if worst["share"] <= 0.5:
            yield f"It seldom identifies {worst['fitted']}, which wins for {worst['share']:.0%} of its own people."
        else:
            yield f"Each model wins on held-out responses for at least {worst['share']:.0%} of its own people."

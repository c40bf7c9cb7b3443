"""The methods of regressions on covariates, of model selection across people, and of power."""

from collections.abc import Iterator

from thali.analysis.fitting.search import Candidate, Search
from thali.analysis.paper.common_methods import many, quoted, value_of
from thali.analysis.paper.paragraph import cite
from thali.analysis.paper.tex import one_line
from thali.analysis.report.fitting import Tables
from thali.analysis.wording import listed


def _formulas(candidate: Candidate) -> str:
    return "; ".join(
        f"{one_line(key.partition('.')[2])} on {listed(quoted(term) for term in terms)}"
        for key, terms in candidate.predictors.items()
    )


def about_regressions(search: Search, tables: Tables) -> Iterator[str]:
    """In a recovery they are those of each simulated experiment."""
    if not any(own.predictors for own in search.candidates):
        return
    found = tables["power" if search.power else "coefficients"]
    for own in (own for own in search.candidates if own.name in set(found["model"])):
        model = f" of {quoted(own.name)}" * (len(search.candidates) > 1)
        people = found["n_participants"][found["model"] == own.name].iloc[0] if "n_participants" in found else 0
        among = f", over {many(people, 'participant')}" if people else ""
        yield f"In one hierarchical model{model}{among}, we regressed {_formulas(own)}."
        if divided := dict.fromkeys(one_line(copy.of.partition(".")[2]) for copy in own.copies.values()):
            yield f"Each person had their own {listed(divided)} in each condition, and shared any other parameter."
    if len(found):
        yield (
            "The regression was on each parameter's quantile under its prior, as a standard normal score. Covariates "
            "were centred, differences between levels and slopes per standard deviation had standard normal priors, "
            "and the log of each spread among people was normal about log 0.7, with a standard deviation of 0.7. "
            "People's parameters were summed out by reweighting their posterior draws."
        )


def about_selection(tables: Tables) -> Iterator[str]:
    if len(tables.get("model_frequencies", ())):
        yield (
            "We estimated the models' frequencies and protected exceedance probabilities from each participant's log "
            f"evidence, by random-effects model selection {cite('stephan2009', 'rigoux2014')}, with a uniform prior "
            "on the frequencies, and with their posterior sampled rather than approximated variationally."
        )


def about_power(search: Search, tables: Tables) -> Iterator[str]:
    if not (power := search.power) or tables["power"].empty:
        return
    yield (
        f"From those participants we drew {many(power.experiments, 'experiment')} of "
        f"{listed(map(value_of, power.sizes))} people for each effect size ({listed(map(value_of, power.effects))}) "
        f"on each term in turn. Like people's true parameters had {value_of(search.spread)} times the prior's spread"
        + f", and a person's conditions correlated at {value_of(power.correlation)}" * bool(search.within)
        + "."
    )
    yield from about_regressions(search, tables)
    yield "Power is the share of experiments in which the term's 95% interval excluded zero."

"""The sentences about chains that did more than plain sweeps: more passes, the evidence, and further rounds."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from thali.analysis.paper.common_methods import many


def about_effort(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    chains = tables["chains"].reindex(columns=["replicas", "passes"]).dropna().astype(int)
    if len(busy := chains[chains.prod(axis=1) > 1]):
        which = "each chain" if len(busy) == len(chains) else f"{len(busy):,} of the {len(chains):,} chains"
        replicas, passes = map(int, busy.max())
        exchange = f", in each of up to {replicas:,} replicas that swapped states between temperatures" * (replicas > 1)
        yield f"In {which}, a sweep made up to {passes:,} pass{'es' * (passes > 1)} over the variables{exchange}."
    if estimated := tables["posterior"].query("quantity == 'log_evidence_gap'")["n_chains"].sum():
        # The posterior table leaves out the chains that serve only an effect, so it can't speak for those.
        own = tables["chains"].loc[chains.index, "variant"] == ""
        which = "Each chain" if estimated == own.sum() else f"Of the {own.sum():,} chains, {estimated:,}"
        apart = "" if own.all() else ", not counting any that served only an effect,"
        yield (
            f"{which}{apart} estimated the log evidence as the midpoint of the bounds that annealed importance "
            "sampling gives, from the posterior to the prior and back."
        )


def about_extending(settings: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    budget, r_hat, ess = (settings.get(f"extend.{name}") for name in ("most_sweeps", "r_hat", "ess"))
    if budget is None or (sweeps := tables["chains"]["sweeps"].dropna().astype(int)).empty:
        return
    misses = [f"an R-hat above {r_hat:g}"] if r_hat else []
    misses += [f"a bulk effective sample size under {ess:,g}"] if ess else []
    stricter = f", or had {' or '.join(misses)}" if misses else ""
    yield (
        f"Where the chains of a condition had not converged{stricter}, and longer chains could help, they were "
        "continued from their last states in rounds, each twice as long as the one before, within a budget of "
        f"{many(budget, 'sweep')} for each chain. The draws of a round replaced all earlier ones, which served as "
        "further burn-in."
    )
    span = many(sweeps.max(), "sweep")
    span = span if sweeps.nunique() == 1 else f"from {sweeps.min():,} to {span}"
    spent, cells = tables["cells"]["budget_spent"].sum(), len(tables["cells"])
    where = f" in {spent:,} of the {cells:,} cells" if cells > 1 else ""
    yield f"In all, the chains had {span} each" + f", and some spent the budget{where}" * bool(spent) + "."
    yield "Since chains stopped when their diagnostics first passed, those diagnostics are slightly optimistic."

"""The `forms` and `graphs` tables: how probable each structural form is, and its best structure."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import softmax

from thali.analysis.schemas import Columns, stack
from thali.analysis.stats.montecarlo import error_of_log_mean, log_mean_exp, standard_error
from thali.analysis.summary.layout import BatchLayout, numbers

PROBABILITY, EVIDENCE, GAP = "form ", "log_evidence ", "log_evidence_gap "  # before a form's name, in a quantity's
HARMLESS_ERROR = 0.5  # nats: with less, a close call is the posterior's own
MISSED_BY = 3.0  # nats: a chain whose bounds are both so far below the pooled lower bound missed the main mode
SHAKES = 4000  # normal errors of the log evidences, from which the probabilities' errors are found


def compare_forms(layout: BatchLayout, draws: pa.Table) -> pd.DataFrame:
    """From each chain's bounds on the log evidence of each form."""
    draws = draws.filter(pc.field("estimate") & pc.starts_with(pc.field("quantity").cast(pa.string()), "log_evidence"))
    member, row = layout.join(draws, variants=True)
    values = numbers(pc.list_element(draws["values"], 0))[row]
    chains = pd.DataFrame({"member": member, "quantity": draws["quantity"].take(row).to_pylist(), "value": values})
    chains = chains.set_index(["member", "quantity"])["value"].unstack()
    forms = [name.removeprefix(GAP) for name in chains if name.startswith(GAP)]
    tables = []
    for group, own in chains.groupby(layout.members["group"]) if forms else ():
        pairs = {form: own.reindex(columns=[EVIDENCE + form, GAP + form]).dropna() for form in forms}
        if pooled := [{"form": form} | _pool(*pair.to_numpy().T) for form, pair in pairs.items() if len(pair)]:
            tables.append(_compare(pd.DataFrame(pooled)).assign(group=group))
    return layout.describe(stack(tables, ["group", "form"], ["group", "form"]))


def _pool(middles: np.ndarray, gaps: np.ndarray) -> dict[str, float]:
    """Lower bounds are averaged as evidences, since it is only their logs that are low on average."""
    lower, upper = middles - gaps / 2, middles + gaps / 2
    reached = np.maximum(lower, upper) >= log_mean_exp(lower) - MISSED_BY
    lower, upper = lower[reached], upper[reached]
    spread = np.hypot(error_of_log_mean(lower[:, None], "particles"), standard_error(upper)) / 2
    gap = upper.mean() - log_mean_exp(lower)
    return {
        "log_evidence": upper.mean() - gap / 2,
        "mcse": np.hypot(np.nan_to_num(spread), gap / 2),
        "gap": gap,
        "n_chains": len(middles),
        "n_missed": (~reached).sum(),
    }


def _compare(table: pd.DataFrame) -> pd.DataFrame:
    evidence, errors = table["log_evidence"].to_numpy(), table["mcse"].to_numpy()
    shaken = evidence + errors * np.random.default_rng(0).standard_normal((SHAKES, len(table)))
    is_best, behind = table.index == evidence.argmax(), evidence.max() - evidence
    apart = np.where(is_best, 0, np.hypot(errors, errors[is_best]))
    found_once = (table["n_missed"] > 0) & (table["n_missed"] == table["n_chains"] - 1)
    return table.assign(
        probability=softmax(evidence),
        probability_mcse=np.sqrt(((softmax(shaken, axis=1) - softmax(evidence)) ** 2).mean(0)),
        behind=behind,
        behind_mcse=apart,
        in_doubt=np.where(is_best, found_once, (behind < 2 * apart) & (apart > HARMLESS_ERROR)),
    )


def with_pooled_forms(posterior: pd.DataFrame, forms: pd.DataFrame) -> pd.DataFrame:
    """The plain means of the chains' own figures would count a chain that missed a mode as much as the others."""
    if not len(forms):
        return posterior
    figures = {PROBABILITY: ("probability", "probability_mcse"), EVIDENCE: ("log_evidence", "mcse")}
    pooled = [
        forms[["group"]].assign(quantity=prefix + forms["form"], mean=forms[mean], mcse=forms[error])
        for prefix, (mean, error) in figures.items()
    ]
    own = posterior[["group", "quantity"]].join(
        pd.concat(pooled).set_index(["group", "quantity"]), ["group", "quantity"]
    )
    return posterior.assign(**{name: own[name].fillna(posterior[name]) for name in ("mean", "mcse")})


def quantities_of(forms: pd.DataFrame) -> list[str]:
    """Those that these rows of the table repeat."""
    return [prefix + form for form in forms["form"] for prefix in (PROBABILITY, EVIDENCE, GAP)]


def best_graphs(layout: BatchLayout, graphs: pa.Table) -> Columns:
    """Of each form, the one with the highest log joint in any chain."""
    member, row = layout.join(graphs)
    found = pd.DataFrame(
        {
            "group": layout.members["group"].to_numpy()[member],
            "form": graphs["form"].take(row).to_pylist(),
            "log_joint": numbers(graphs["log_joint"])[row],
        }
    )
    best = found.sort_values("log_joint", ascending=False, kind="stable").groupby(["group", "form"]).head(1)
    kept = best.sort_values(["group", "form"]).index.to_numpy()
    stored = {name: graphs[name].take(row[kept]) for name in graphs.column_names}
    return stored | {name: layout.members[name].iloc[member[kept]] for name in ("row", "condition", "chain")}

"""What a reader should know first: the best cells, and what not to trust."""

import pandas as pd

from thali.analysis.inputs import Run
from thali.analysis.stats.correlation import FEWEST_ITEMS
from thali.analysis.stats.verdicts import SOUND, VERDICTS
from thali.analysis.summary.arguments import judges_only_arguments, mean_correlations
from thali.analysis.summary.control import FAILED
from thali.analysis.summary.effects import UNKNOWN_ERROR
from thali.analysis.summary.evidence import (
    FEW_PARTICLES,
    FEWEST_PARTICLES,
    REPLICATES_APART,
    WAYS_APART,
    WIDEST_GAP,
    WIDEST_SPREAD,
)
from thali.analysis.summary.human import item_responses
from thali.analysis.wording import first_few, listed

OTHER_LINKS = (
    "For judgements such as novelty or complexity, use `response=falling` or `response=surprisal`, and otherwise "
    "`response=luce`."
)
ADVICE = {
    "one chain": "Raise `chains` to 4 or more.",
    "same start": (
        "Start them apart, with `sampler.init=prior` or `sampler.init=search`. If a kernel of your own starts at "
        "random, give it `random_start = True`."
    ),
    "too short": "Lengthen the stored chains with `extend.most_sweeps`, or raise `sampler.sweeps`.",
    "frozen": "See whether another `sampler` or `sampler.init` leads to the same state.",
    "not converged": "Lengthen the stored chains with `extend.most_sweeps`, or raise `sampler.sweeps`.",
    "stuck apart": "Much longer chains (`extend.most_sweeps`), annealing or another sampler may help.",
    "duplicated": "The model may not be using the random generator that it is given.",
    "not finite": "The model may give these data no probability at these settings.",
}
_FOR_FILTERS = "A chain gives the log evidence with `sampler=mcmc sampler.evidence=20000`."
DOUBTS = {
    FEW_PARTICLES: (
        f"a filter's log evidence may be far too low: at some object, its weights were worth under {FEWEST_PARTICLES} "
        f"particles. That is no fault in a model of a learner. {_FOR_FILTERS}"
    ),
    REPLICATES_APART: (
        f"a filter's log evidence may be too low: the replicates differ by over {WIDEST_SPREAD:g} nat. Raise "
        f"`sampler.particles`. {_FOR_FILTERS}"
    ),
    WAYS_APART: (
        f"the log evidence is rough: its upper and lower bounds are over {WIDEST_GAP:g} nats apart, which its error "
        "includes. Raise `sampler.evidence`."
    ),
}


def rank_cells(run: Run) -> pd.DataFrame:
    """The cells that have a fit, with their verdicts: complete ones first, then by Spearman, then by Pearson.

    Where people judged only arguments, the mean Pearson r of their kinds takes the place of those two.
    """
    verdicts = run.table("cells", None)[["cell", "verdict"]]
    fit = run.table("fit", None).dropna(subset="spearman_rho").merge(verdicts, on="cell")
    order = fit[["complete", "spearman_rho", "pearson_r"]].round(12)
    if judges_only_arguments(run.study):
        order = fit[["complete"]].assign(mean=fit["cell"].map(mean_correlations(run)).astype(float).round(12))
    return fit.loc[order.sort_values(list(order), ascending=False, kind="stable").index].reset_index(drop=True)


def best_cells(run: Run, count: int = 5) -> pd.DataFrame:
    return rank_cells(run)[["cell", *run.axes, "spearman_rho", "pearson_r", "rmse", "verdict"]].head(count)


def list_warnings(run: Run) -> list[str]:
    """Plain sentences, the gravest first. Config keys and table names are in backticks."""
    cells, fit, effects = (run.table(name, None) for name in ("cells", "fit", "effects"))

    def where(chosen: pd.Series) -> str:
        if len(cells) == 1:
            return "In this run"
        ids = chosen.unique().tolist()
        if len(ids) == len(cells):
            return f"In all {len(cells):,} cells"
        return f"In {len(ids):,} of {len(cells):,} cells ({'cell' if len(ids) == 1 else 'cells'} {first_few(ids)})"

    warnings = []
    if not cells["complete"].all():
        n_failed, missing, done = (cells[f"n_{status}"].sum() for status in ("failed", "missing", "done"))
        lost = [f"{count:,} {fate}" for count, fate in [(n_failed, "failed"), (missing, "did not run")] if count]
        warnings.append(
            f"{where(cells['cell'][~cells['complete']])}, results are incomplete: of {n_failed + missing + done:,} "
            f"tasks, {' and '.join(lost)}. Figures there rest on the tasks that finished."
        )
    for verdict, advice in reversed(ADVICE.items()):
        if len(chosen := cells["cell"][cells["verdict"] == verdict]):
            warnings.append(f"{where(chosen)}, the verdict is “{verdict}”: {VERDICTS[verdict]}. {advice}")
    if len(chosen := cells["cell"][cells["stray_chain"]]):
        warnings.append(
            f"{where(chosen)}, one chain dominates a prediction, and leaving it out would move the responses. "
            "`chain_fit` has each chain's own fit. Raise `predict.draws`, `sampler.sweeps` or `chains`."
        )
    for doubt, explanation in DOUBTS.items():
        if len(chosen := cells["cell"][cells["evidence_doubt"].isin([doubt])]):
            warnings.append(f"{where(chosen)}, {explanation}")
    if len(chosen := (forms := run.table("forms", None))["cell"][forms["in_doubt"].eq(True)]):
        warnings.append(
            f"{where(chosen)}, the most probable form is in doubt: its log evidence leads another's by less than two "
            "Monte Carlo errors, or only one chain found its best structures. Raise `sampler.evidence`."
        )
    if len(unsupported := effects[effects["reason"].isin(ADVICE)]):
        warnings.append(f"{where(unsupported['cell'])}, {_describe_unsupported(unsupported, cells)}")
    if len(chosen := effects["cell"][_lacks_error(effects) & effects["complete"]]):
        warnings.append(
            f"{where(chosen)}, an effect can't be judged: its Monte Carlo error is unknown. Raise `chains`."
        )
    unmeasured = effects[effects["value"].isna() & effects["cell"].isin(cells["cell"][cells["complete"]])]
    for name, rows in unmeasured.groupby("effect"):
        if not len(chosen := _not_skipped(run, str(name), rows["cell"])):
            continue
        warnings.append(
            f"{where(chosen)}, the effect “{name}” has no value. Check that the model gives what it measures: "
            "a `quantity` of the `posterior` table, features, forecasts, means, or a `partition` of that name."
        )
    if len(failed := effects[effects["control_reason"].astype("string").str.startswith(FAILED, na=False)]):
        warnings.append(
            f"{where(failed['cell'])}, the control {failed['control_reason'].iloc[0].rstrip('.')}. The model's own "
            "results do not depend on it, and `control=none` leaves it out."
        )
    human, scored = run.study.human, item_responses(run.study.human)
    if human is not None and (left := human["item"].isna().sum()):
        warnings.append(
            f"{left:,} of the {len(human):,} responses are not to single test items, so "
            f"{'there is no fit here' if scored is None else 'the fit here leaves them out'}. `thali fit` scores them."
        )
    arguing = judges_only_arguments(run.study)
    apart, items = (run.table("argument_fit", None), "arguments of any one kind") if arguing else (fit, "items")
    correlated = fit["cell"].isin(apart["cell"][apart["spearman_rho"].notna()])
    if len(apart) and apart["n_items"].max() < FEWEST_ITEMS:
        warnings.append(f"People judged fewer than {FEWEST_ITEMS} {items}, which is too few to measure a fit.")
    elif len(chosen := fit["cell"][~correlated & fit["complete"]]):
        warnings.append(
            f"{where(chosen)}, there is no correlation to report: the model's responses, or people's, are the same "
            "for every item. If its probabilities differ but are all tiny, lower `response.gamma`."
        )
    if len(correlations := apart["pearson_r"][apart["n_items"] > FEWEST_ITEMS].dropna()) and correlations.max() < 0:
        warnings.append(f"People's means fall as the model's responses rise, so the best line is flat. {OTHER_LINKS}")
    best = best_cells(run, 1)
    if len(best) and best["verdict"][0] not in SOUND and cells["verdict"].nunique() > 1:
        warnings.append(
            f"The best-fitting cell, {best['cell'][0]}, is “{best['verdict'][0]}”, so its fit may not be real."
        )
    return warnings


def _lacks_error(effects: pd.DataFrame) -> pd.Series:
    """An earlier release's table gives no reasons."""
    return effects["holds"].isna() & (effects["reason"].isna() | (effects["reason"] == UNKNOWN_ERROR))


def _describe_unsupported(effects: pd.DataFrame, cells: pd.DataFrame) -> str:
    """With the advice that no cell's verdict has brought, as when the chains serve only one side of an effect."""
    verdicts = [verdict for verdict in reversed(ADVICE) if verdict in set(effects["reason"])]
    advice = [ADVICE[verdict] for verdict in verdicts if verdict not in set(cells["verdict"])]
    named = listed(f"“{verdict}”" for verdict in verdicts)
    found = f"an effect is not judged, because the chains behind it can't support it ({named})."
    return " ".join([found, "In `effects`, `reason` and `reason_where` say which.", *advice])


def _not_skipped(run: Run, effect: str, cells: pd.Series) -> pd.Series:
    """A cell whose model lacks a key that the effect sets has no tasks for it, and the study has a note."""
    variants = {side.variant for side in run.study.effects[effect].measures()} - {""}
    if not variants:
        return cells
    planned = run.table("chains", cells.tolist()).groupby("cell")["variant"].agg(lambda own: variants <= set(own))
    return cells[cells.map(planned).astype(bool)]

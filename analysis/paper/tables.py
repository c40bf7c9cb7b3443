"""The main tables of each command, with their captions, headings and digits. One without rows is left out."""

from collections.abc import Mapping, Sequence

import pandas as pd

from thali.analysis.inputs import Run
from thali.analysis.paper.tabular import (
    Layout,
    as_latex,
    estimate,
    interval,
    layout,
    names,
    number,
    settings,
    share,
    words,
)
from thali.analysis.report.focus import choose_focus, choose_other_models
from thali.analysis.response import TIED_DECIMALS
from thali.analysis.summary.arguments import judges_only_arguments, leading
from thali.analysis.summary.findings import rank_cells

MOST_BEST = 10
MOST_CELLS_WITH_EFFECTS = 24
Tables = Mapping[str, pd.DataFrame]

OF_FITS = {
    "models": layout(
        "Comparison of the models. Log likelihoods are in nats, and are summed over participants, as are AIC and BIC.",
        names("model"),
        number("n_parameters", "Parameters", 0),
        number("held_out_log_likelihood", "Held-out LL", 1),
        interval("behind_best", "Behind the best", 1),
        number("n_best", "Best for", 0),
        number("log_likelihood", "Maximum LL", 1),
        number("aic", "AIC", 1),
        number("bic", "BIC", 1),
    ),
    "group_estimates": layout(
        "Posterior medians of the parameters. Where there are several participants, the estimate gives them all one "
        "setting, and the typical person's is from partial pooling.",
        names("model", "parameter"),
        estimate(),
        interval("typical", "Typical person"),
        words("verdict"),
    ),
    "coefficients": layout(
        "Coefficients of the covariates, in standard deviations of the prior. That of a number is per unit.",
        names("model", "parameter", "term"),
        estimate(),
    ),
    "parameter_contrasts": layout(
        "Differences between typical people, on each parameter's own scale.",
        names("model", "parameter", "contrast"),
        estimate(),
    ),
    "model_frequencies": layout(
        "Random-effects model selection: each model's frequency in the population, its exceedance probability (EP) and "
        "its protected exceedance probability (PEP).",
        names("model"),
        estimate("frequency", "Frequency", 2),
        number("exceedance", "EP", 3),
        number("protected_exceedance", "PEP", 3),
    ),
}
OF_RECOVERIES = {
    "recovery_summary": layout(
        "Recovery of simulated participants' parameters. Bias and RMSE are shares of a parameter's range, on its "
        "linear or log scale. Coverage is the share of 95% intervals that hold the true value.",
        names("model", "parameter"),
        number("n", "Participants", 0),
        number("bias", "Bias", 3),
        number("rmse", "RMSE", 2),
        number("spearman_rho", "Spearman ρ", 2),
        share("coverage", "Coverage"),
        words("verdict"),
    ),
    "confusion": layout(
        "Model recovery: the share of the participants simulated from one model for whom each model fitted best.",
        names("simulated", "fitted"),
        share("held_out", "By held-out likelihood"),
        share("aic", "By AIC"),
        share("bic", "By BIC"),
    ),
    "power": layout(
        "Power to detect an effect, in simulated experiments.",
        names("model", "parameter", "term", "effect"),
        number("participants", "Participants", 0),
        number("experiments", "Experiments", 0),
        estimate("power", "Power", 2),
    ),
}
OF_SWEEPS = {
    "fit": layout(
        "Fit to people's mean responses, the best cell first. The intervals treat the items as a sample.",
        interval("spearman_rho", "Spearman ρ", 2),
        interval("pearson_r", "Pearson r", 2),
        number("rmse", "RMSE"),
        words("verdict"),
    ),
    "argument_fit": layout(
        "Fit to people's mean strengths of each kind of argument. The intervals treat the arguments as a sample.",
        names("condition", "arguments"),
        interval("pearson_r", "Pearson r", 2),
        interval("spearman_rho", "Spearman ρ", 2),
        number("n_items", "Number", 0),
    ),
    "effects": layout(
        "Each effect's size, with its Monte Carlo error. An effect holds if its whole interval is above zero, and "
        "above any least size.",
        names("effect"),
        estimate("value", "Difference"),
        number("least_size", "Least size"),
        words("holds"),
        words("reason", "Not judged"),
        number("control_value", "Control"),
        words("control_holds", "Holds for it"),
    ),
    "predictions": layout(
        "Predictions for the test items, with their Monte Carlo standard errors (MCSE).",
        names("condition", "item"),
        number("log_predictive", "Log probability", 2),
        number("mcse", "MCSE", 2),
        number("predicted", "Response"),
        number("predicted_mcse", "MCSE"),
    ),
    "choices": layout(
        "The share of choices for the first of two displays, and the mean log ratio of their probabilities, with Monte "
        "Carlo standard errors (MCSE).",
        names("condition", "item"),
        number("log_ratio", "Log ratio", 2),
        number("log_ratio_mcse", "MCSE", 2),
        number("predicted", "Share", 3),
        number("predicted_mcse", "MCSE", 3),
    ),
    "posterior": layout(
        "Posterior means, with the central 95% of the draws and the diagnostics of convergence.",
        names("condition", "quantity"),
        estimate("mean", "Mean"),
        number("ess_bulk", "Bulk ESS", 0),
        number("r_hat", "R-hat", 3),
        words("verdict"),
    ),
    "held_out": layout(
        "Mean log probability of a held-out observation, in nats, and its gain over a baseline that knows only each "
        "column's or relation's distribution.",
        names("condition"),
        number("log_probability", "Log probability", 3),
        number("se", "SE", 3),
        number("gain", "Gain", 3),
        number("gain_se", "SE", 3),
        number("auc", "AUC", 3),
    ),
    "evidence": layout(
        "Log evidence of the training data in nats, and its distance from the best cell's, with Monte Carlo errors.",
        names("condition"),
        number("log_evidence", "Log evidence", 1),
        number("mcse", "MCSE", 1),
        number("behind", "Behind the best", 1),
        number("behind_mcse", "MCSE", 1),
    ),
    "forms": layout(
        "The posterior probability of each structural form, and its log evidence in nats, with Monte Carlo errors.",
        names("condition", "form"),
        number("probability", "Probability", 3),
        number("probability_mcse", "MCSE", 3),
        number("log_evidence", "Log evidence", 1),
        number("mcse", "MCSE", 1),
    ),
}
OF_SENSITIVITY = {
    "sobol": layout(
        "Sobol indices, as shares of the variance that is left when sampling noise is taken out.",
        names("output", "parameter"),
        interval("first_order", "First order", 2),
        interval("total", "Total", 2),
    ),
    "morris": layout(
        "Morris's elementary effects, in each output's units: their mean size μ* and their spread σ.",
        names("output", "parameter"),
        interval("mu_star", "μ*"),
        number("sigma", "σ"),
    ),
    "regions": layout(
        "The share of the parameter space in which each effect holds beyond Monte Carlo error, or is reversed.",
        names("effect"),
        estimate("share", "Holds", 2),
        number("reversed", "Reversed", 2),
        number("n_points", "Points", 0),
    ),
}


def latex_of_fit(tables: Tables) -> dict[str, str]:
    models = tables["models"]
    behind = {name: models[name].mask(models.index == 0) for name in models.filter(like="behind_best")}
    return _set(OF_FITS, tables, models=models.assign(**behind))


def latex_of_recovery(tables: Tables) -> dict[str, str]:
    shares = tables["confusion"].pivot_table("share", ["simulated", "fitted"], "criterion", sort=False)
    return _set(OF_RECOVERIES, tables, confusion=shares.reset_index())


def latex_of_sweep(run: Run, tables: Tables) -> dict[str, str]:
    """What is long is given for the cells that the report draws in full."""
    cells, effects, ranked = run.table("cells", None), run.table("effects", None), rank_cells(run)
    effects = effects.round(dict.fromkeys(["value", "low", "high", "control_value"], TIED_DECIMALS))
    if not effects["least_size"].any():
        effects = effects.drop(columns="least_size")
    focus = choose_focus(run, cells, ranked, effects)
    drawn = [own.cell for own in focus + choose_other_models(run, cells, ranked, effects, focus)]
    best = ranked[(ranked.index < MOST_BEST) | ranked["cell"].isin(drawn)]
    arguing = leading(ranked, 2 * MOST_BEST)[["cell"]]
    return _set(
        OF_SWEEPS,
        tables,
        run.axes,
        fit=best.head(0) if judges_only_arguments(run.study) else best,
        argument_fit=arguing.merge(run.table("argument_fit", arguing["cell"].tolist())),
        effects=effects if len(cells) <= MOST_CELLS_WITH_EFFECTS else effects[effects["cell"].isin(drawn)],
        predictions=run.table("predictions", drawn),
        choices=run.table("choices", drawn),
        posterior=run.table("posterior", drawn),
    )


def latex_of_sensitivity(tables: Tables) -> dict[str, str]:
    indices, regions = tables["sensitivity"], tables["regions"]
    return _set(
        OF_SENSITIVITY,
        tables,
        list(indices.columns[: indices.columns.get_loc("output")]),
        sobol=indices.dropna(subset="total"),
        morris=indices.dropna(subset="mu_star").round(TIED_DECIMALS),
        regions=regions[regions["parameter"].isna()],
    )


def _set(layouts: Mapping[str, Layout], stored: Tables, swept: Sequence[str] = (), **chosen: pd.DataFrame) -> dict:
    """`chosen` stand in for the stored tables of their names."""
    found = {name: chosen[name] if name in chosen else stored[name] for name in layouts if name in {*chosen, *stored}}
    return {
        name: as_latex(name, table, layout(layouts[name].caption, settings(swept), layouts[name].columns))
        for name, table in found.items()
        if len(table)
    }

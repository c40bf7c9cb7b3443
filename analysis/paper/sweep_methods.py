"""The methods of `thali run` and `thali sensitivity`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from thali.analysis.inputs import FALLING, SURPRISAL, Run
from thali.analysis.paper.bibliography import Bibliography
from thali.analysis.paper.common_methods import (
    Randomness,
    Swept,
    about_model,
    about_sampler,
    about_software,
    about_study,
    in_brackets,
    many,
    quoted,
    ranges,
    unusual_response,
    with_settings,
)
from thali.analysis.paper.extension_methods import about_effort, about_extending
from thali.analysis.paper.paragraph import cite
from thali.analysis.report.text import as_typed, setting
from thali.analysis.sensitivity.design import LEVELS, Design
from thali.analysis.sensitivity.indices import RESAMPLES
from thali.analysis.stats.verdicts import HIGHEST_R_HAT, LOWEST_ESS
from thali.analysis.summary.arguments import judges_only_arguments
from thali.analysis.summary.human import item_responses
from thali.analysis.wording import listed

GROUPS = ("model", "model._target_", "sampler")
NOT_OF_CHAINS = ("exact", "replicates", "incomplete")
Tables = Mapping[str, pd.DataFrame]
Choices = Sequence[Mapping[str, Any]]  # where groups are swept: each combination, with the settings that only it has


def sweep_sentences(run: Run, tables: Tables, choices: Choices, bibliography: Bibliography) -> Iterator[str]:
    cells = tables["cells"]
    yield from _about_study(run, bibliography)
    if len(cells) > 1:
        yield f"We ran {len(cells):,} combinations of the settings below, which we call cells."
    yield from _about_models(run, cells, choices, (), bibliography)
    yield from about_effort(tables)
    yield from about_extending(run.settings, tables)
    yield from _about_responses(run, cells)
    yield from _about_people(run, tables)
    yield from _about_held_out(run)
    yield from _about_effects(run)
    yield from _about_convergence(cells)
    yield from about_software(_values(cells, ["seed"]).get("seed", run.settings.get("seed", 0)), run.versions)


def sensitivity_sentences(
    run: Run, tables: Tables, choices: Choices, design: Design, bibliography: Bibliography
) -> Iterator[str]:
    cells = tables["cells"]
    yield from _about_study(run, bibliography)
    yield from _about_models(run, cells, choices, list(design.parameters), bibliography)
    yield from about_extending(run.settings, tables)
    yield from _about_responses(run, cells.drop(columns=list(design.parameters)))
    grids = len(cells) // design.size
    each = f" for each of {grids:,} combinations of the other settings" * (grids > 1)
    yield (
        f"In a global sensitivity analysis with SALib {cite('herman2017')}, we varied {ranges(design.parameters)}, "
        f"and ran {design.size:,} settings (cells){each}."
    )
    if "sobol" in design.methods:
        yield (
            f"First-order and total Sobol indices {cite('saltelli2010')} were estimated from {design.samples:,} base "
            f"samples, with 95% intervals from {RESAMPLES:,} bootstrap resamples. The share of the variance that is "
            "sampling noise was measured by repeating points with another seed, and taken out of the indices."
        )
    if "morris" in design.methods:
        yield (
            f"Elementary effects {cite('morris1991')} were estimated from {design.trajectories:,} trajectories on a "
            f"lattice of {LEVELS} levels."
        )
    yield from _about_effects(run)
    yield from _about_convergence(cells)
    yield from about_software(int(cells["seed"].min()), run.versions)


def _about_study(run: Run, bibliography: Bibliography) -> Iterator[str]:
    yield about_study(run.study, run.settings, bibliography)
    conditions = {own.fold_of or own.replicate_of or name: own for name, own in run.study.conditions.items()}
    whole = [own for own in run.study.conditions.values() if not own.fold_of]
    sizes = ""
    if len(whole) == len(run.study.conditions):
        nouns = {"images": "training image", "relation": "observation", "function": "training point"}
        nouns["similarity"] = "rated object"
        training = _span([len(own.train) for own in whole], nouns.get(run.study.kind, "training object"))
        tested = [len(own.test_names) for own in whole]
        sizes = f", {'each ' * (len(conditions) > 1)}with {training}" + f" and {_span(tested, 'test item')}" * any(
            tested
        )
    yield f"It has {many(len(conditions), 'condition')}{sizes}."
    if replicates := sum(bool(own.replicate_of) for own in whole) // len(conditions):
        afresh = f", with shapes and scenes drawn afresh for each of {replicates:,} replicates" * (replicates > 1)
        yield f"The scenes were generated from an inventory of chunks{afresh}."


def _span(counts: Sequence[int], noun: str) -> str:
    return many(counts[0], noun) if min(counts) == max(counts) else f"{min(counts):,} to {many(max(counts), noun)}"


def _values(cells: pd.DataFrame, keys: Sequence[str]) -> dict[str, Any]:
    """Of those keys that these cells have."""
    found = {key: cells[key].dropna().drop_duplicates().tolist() for key in keys if key in cells}
    found = {key: [int(v) if isinstance(v, float) and v.is_integer() else v for v in own] for key, own in found.items()}
    return {key: own[0] if len(own) == 1 else Swept(own) for key, own in found.items() if own}


def _about_models(
    run: Run, cells: pd.DataFrame, choices: Choices, varied: Sequence[str], bibliography: Bibliography
) -> Iterator[str]:
    groups = [key for key in GROUPS if key in run.axes]
    typed = as_typed(cells, groups)
    # A parameter may be inferred in some cells, and fixed in others.
    by = [typed[key] for key in groups] + [cells[key].isna() for key in run.axes if key.endswith("_prior")]
    parts = [own for _, own in cells.groupby(by, sort=False)] if by else [cells]
    several = any(typed[key].nunique() > 1 for key in groups if key != "sampler")
    last, last_said = "", ""
    for own in parts:
        swept = _values(own, [key for key in run.axes if key not in varied])
        settings = {**run.settings, **_of_choices(choices, swept, groups), **swept}
        settings = {key: value for key, value in settings.items() if key not in varied}
        if (model := about_model(settings, bibliography)) != last:
            opening = "Another model" if last else "One model" if several else "The model"
            yield f"{opening} was {model}."
        randomness = _randomness(own)
        said = " ".join(about_sampler(settings, randomness, bibliography))
        if said and (model != last or said != last_said):
            yield f"In other cells, i{said[1:]}" if model == last else said
        if randomness == "runs" and "chains" in settings:
            yield f"Each condition had {many(settings['chains'], 'independent run')}."
        last, last_said = model, said


def _of_choices(choices: Choices, swept: Mapping[str, Any], groups: Sequence[str]) -> dict[str, Any]:
    """Several match where further groups, such as `anneal`, are swept."""
    matching = [own for own in choices if all(own.get(key) == swept.get(key) for key in groups if key in swept)]
    values: dict[str, dict[str, Any]] = {}
    for key, value in (pair for own in matching for pair in own.items() if pair[1] is not None):
        values.setdefault(key, {})[setting(value)] = value
    return {key: Swept(list(own.values())) if len(own) > 1 else own.popitem()[1] for key, own in values.items()}


def _randomness(cells: pd.DataFrame) -> Randomness:
    verdicts = set(cells["verdict"]) - {"incomplete"}
    if not verdicts or verdicts == {"exact"}:
        return "none" if verdicts else "unknown"
    return "runs" if "replicates" in verdicts else "chains"


def _about_responses(run: Run, cells: pd.DataFrame) -> Iterator[str]:
    if not any(own.test_names for own in run.study.conditions.values()):
        return
    settings = {key: value for key, value in run.settings.items() if key not in run.axes} | _values(cells, run.axes)
    if not cells["verdict"].isin(NOT_OF_CHAINS).all() and "predict.draws" in settings:
        yield f"Predictions pooled the chains, and used up to {many(settings['predict.draws'], 'draw')} from each."
    asked = any(len(own.test_names) > own.held_out for own in run.study.conditions.values())
    if not asked or any(
        own.train.columns[at].type == "continuous" for own in run.study.conditions.values() for at in own.train.targets
    ):
        return  # the response to a continuous target is its expected value
    rule = unusual_response(settings)
    if run.study.choices:
        rule = {key: value for key, value in rule.items() if key not in ("denominator", "reference")}
        yield (
            f"The model chose between two displays by Luce's choice rule {cite('luce1959')}{with_settings(rule)}, and "
            "we averaged its shares over the pairs of each test."
        )
        return
    if "response" in run.axes:
        rule = {"rule": settings["response"], **rule}
    if rule.keys() <= {"gamma", "runs"}:
        yield f"The model's responses followed Luce's choice rule {cite('luce1959')}{with_settings(rule)}."
    else:
        yield f"The model's responses were a power of its probabilities{in_brackets(rule)}."
    if changed := {FALLING: "1 minus", SURPRISAL: "the negative log of"}.get(str(rule.get("link"))):
        yield f"We took {changed} that as the predicted judgement."


def _about_people(run: Run, tables: Tables) -> Iterator[str]:
    fit, human = tables["fit"].dropna(subset="spearman_rho"), item_responses(run.study.human)
    if human is None or fit.empty:
        return
    means = f"{int(fit['n_items'].iloc[0]):,} mean human responses"
    if "participant" in human:
        means += f" (from {many(len(human), 'response')} by {many(human['participant'].nunique(), 'participant')})"
    if judges_only_arguments(run.study):
        yield (
            f"We compared the model's responses with {means} by Pearson's and Spearman's correlations, separately for "
            "each condition and for specific and general arguments."
        )
        if len(fit) > 1:
            yield "The best cell was chosen by its mean Pearson correlation on those data, so its fit is optimistic."
        return
    yield (
        f"We compared the model's responses with {means} by Spearman's and Pearson's correlations, and by the root "
        "mean square error about a fitted straight line."
    )
    if len(fit) > 1:
        yield "The best cell was chosen by Spearman's correlation on those same data, so its fit is optimistic."
    if "leave_one_out" in tables:
        chosen = "a cell and a line that were chosen" if len(fit) > 1 else "a line that was fitted"
        yield f"We also predicted each mean from {chosen} without it."


def _about_held_out(run: Run) -> Iterator[str]:
    if folds := [own for own in run.study.conditions.values() if own.held_out]:
        yield (
            f"In {many(len(folds), 'fold')}, we hid {many(sum(own.held_out for own in folds), 'observation')} from "
            "training, and scored their mean log probability against a baseline that knows only the distribution of "
            "each column or relation."
        )


def _about_effects(run: Run) -> Iterator[str]:
    if not run.study.effects:
        return
    sizes = sorted({effect.least_size for effect in run.study.effects.values()})
    span = setting(sizes[0]) + f" to {setting(sizes[-1])}" * (len(sizes) > 1)
    bound = f"the least size that was set for it ({span}, in its own units)" if any(sizes) else "zero"
    yield (
        f"We tested {many(len(run.study.effects), 'effect')}, and counted an effect as holding only if its 95% "
        f"interval for Monte Carlo error lay above {bound}."
    )
    effects = run.table("effects", None)
    if run.study.control and (tried := effects["effect"][effects["control_value"].notna()].nunique()):
        yield f"We tried {tried:,} of them in the same way on a control{in_brackets(run.study.control.overrides)}."
    if effects["reason_where"].notna().any():
        yield "We left an effect unjudged where the chains behind it had not begun apart and come to agree."


def _about_convergence(cells: pd.DataFrame) -> Iterator[str]:
    chains = cells[~cells["verdict"].isin(NOT_OF_CHAINS)]
    if len(chains):
        counts = chains["verdict"].value_counts()
        verdicts = listed(quoted(name) + f" in {count:,}" * (len(counts) > 1) for name, count in counts.items())
        where = "" if len(cells) == 1 else f"Markov chains ran in {many(len(chains), 'cell')}, where "
        measured = chains[["max_r_hat", "min_ess_bulk"]].dropna()
        extremes = (
            f"; the largest R-hat was {measured['max_r_hat'].max():.3f}, and the smallest effective sample size "
            f"{measured['min_ess_bulk'].min():,.0f}"
        )
        yield (
            f"Chains counted as converged only if every quantity that varied had a rank-normalised R-hat of at most "
            f"{HIGHEST_R_HAT} and a bulk effective sample size of at least {LOWEST_ESS} {cite('vehtari2021')}."
        )
        yield f"{where}{'the' if where else 'The'} verdict was {verdicts}{extremes if len(measured) else ''}."
    if incomplete := (~cells["complete"]).sum():
        where = "" if len(cells) == 1 else f" in {incomplete:,} of the {len(cells):,} cells"
        yield f"Some simulations{where} failed or had not run, and the results rest on the others."

"""Turns a batch of cells into its rows of every summary table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from thali.analysis.inputs import Batch, Response
from thali.analysis.schemas import SCHEMAS, Columns, as_table
from thali.analysis.stats.verdicts import worst
from thali.analysis.summary.choices import Choices, pool_choices
from thali.analysis.summary.control import WITHOUT_CONTROL, beside_control
from thali.analysis.summary.effects import judge_effects
from thali.analysis.summary.features import best_features, pool_features
from thali.analysis.summary.fit import fit_cells
from thali.analysis.summary.forecasts import pool_expectations, pool_forecasts, pool_inner
from thali.analysis.summary.forms import best_graphs
from thali.analysis.summary.human import item_responses, summarise_people
from thali.analysis.summary.layout import BatchLayout, numbers
from thali.analysis.summary.lengths import cell_lengths, chain_lengths, efforts
from thali.analysis.summary.measures import Measures
from thali.analysis.summary.partitions import Agreement, best_partitions
from thali.analysis.summary.patterns import Patterns
from thali.analysis.summary.posterior import Quantities, summarise_quantities
from thali.analysis.summary.predictions import FINAL, pool_predictions, respond
from thali.analysis.summary.variants import control_alone, without_control
from thali.core.study import Study

TIMES = ("sampling_seconds", "predicting_seconds")


class _Pooled(NamedTuple):
    layout: BatchLayout
    quantities: Quantities
    measures: Measures
    responses: tuple[pd.DataFrame, ...]  # the final ones, those of each chain, and the curves
    choices: Choices | None


def _pool(batch: Batch, study: Study) -> _Pooled:
    layout = BatchLayout(batch)
    quantities = summarise_quantities(layout, batch.draws, batch.steps)
    pools = pool_predictions(layout, batch.predictions)
    expectations = _name_items(pool_expectations(layout, batch.expectations), study)

    def rules_under(overrides: Mapping[str, Any]) -> Sequence[Response]:
        return [replace(rule, **overrides) for rule in batch.responses] if overrides else batch.responses

    def choices_under(overrides: Mapping[str, Any]) -> Choices | None:
        return pool_choices(layout, pools, rules_under(overrides), study.conditions) if study.choices else None

    def shares_under(overrides: Mapping[str, Any]) -> pd.DataFrame | None:
        found = choices_under(overrides) if overrides else choices
        return found.pooled if found else None

    def responses_under(overrides: Mapping[str, Any]) -> tuple[pd.DataFrame, ...]:
        rules = rules_under(overrides)
        pooled, by_chain = (_name_items(frame, study) for frame in respond(layout, pools, rules, study.conditions))
        final, by_chain = _with_expectations(pooled[pooled["seen"] == FINAL], by_chain, expectations)
        return final, by_chain, pooled[pooled["seen"] != FINAL]

    responses, choices = responses_under({}), choices_under({})
    measures = Measures(
        n_cells=len(batch.cells),
        posterior=quantities.posterior,
        predictions=lambda overrides: responses_under(overrides)[0] if overrides else responses[0],
        expectations=expectations,
        forecasts=pool_forecasts(layout, batch.forecasts),
        patterns=Patterns(layout, batch.features, study.patterns),
        agreement=Agreement(layout, batch.partitions, study),
        objections=quantities.objections,
        choices=shares_under,
    )
    return _Pooled(layout, quantities, measures, responses, choices)


def summarise(whole: Batch, study: Study) -> dict[str, pa.Table]:
    """Every table of SCHEMAS. A cell's rows don't depend on which cells share its batch."""
    batch = without_control(whole)
    layout, quantities, measures, (final, by_chain, curves), choices = _pool(batch, study)
    lengths = chain_lengths(layout, batch.members)
    tables: dict[str, Columns] = {
        "cells": _cells(layout, _own(quantities.posterior), _own(final)).join(cell_lengths(layout, lengths)),
        "chains": {
            **_chains(layout, batch.members, quantities.n_features_mean),
            **lengths,
            **efforts(layout, batch.efforts),
        },
        "posterior": _own(quantities.posterior),
        "features": best_features(layout, batch.features),
        "predictions": _own(final),
        "choices": _own(choices.pooled) if choices else {},
        "moves": _moves(layout, batch.moves),
        "steps": _steps(layout, batch.steps),
        "curves": _own(curves),
        "feature_counts": _own(quantities.feature_counts),
        "patterns": _own(measures.patterns.table()),
        "partitions": best_partitions(layout, batch.partitions),
        "agreement": _own(measures.agreement.table()),
        "forms": _own(quantities.forms) if len(quantities.forms) else {},
        "graphs": {} if batch.graphs is None else best_graphs(layout, batch.graphs),
        "forecasts": _own(measures.forecasts),
        "expectations": _own(measures.expectations),
        "inner": {} if batch.inner is None else _own(pool_inner(layout, batch.inner)),
    }
    tables["effects"], tables["contrasts"] = _effects(whole, study, measures)
    tables["matched_features"], tables["sharing"] = pool_features(layout, batch.features, study)
    if (human := item_responses(study.human)) is not None:
        judged, of_chains = map(_own, choices or (final, by_chain))
        tables |= fit_cells(summarise_people(human), judged, of_chains, layout.complete, study.conditions)
    return {name: as_table(name, batch.cells, tables.get(name, {})) for name in SCHEMAS}


def _effects(whole: Batch, study: Study, measures: Measures) -> tuple[pd.DataFrame, pd.DataFrame]:
    effects, contrasts = judge_effects(study.effects, measures)
    if not (study.control and study.effects):
        return effects.assign(**WITHOUT_CONTROL), contrasts.assign(**WITHOUT_CONTROL)
    changes: Mapping[str, Any] = study.control.response_overrides
    rules = [replace(rule, **changes) for rule in whole.responses] if changes else whole.responses
    batch = replace(control_alone(whole), responses=rules)
    control = _pool(batch, study)
    errors = batch.members["error"].take(control.layout.members["planned"].to_numpy()).to_pylist()
    members = control.layout.members.assign(error=errors)
    return beside_control((effects, contrasts), study.effects, study.control, control.measures, members)


def _own(frame: pd.DataFrame) -> pd.DataFrame:
    """Without the tasks that serve only one side of an effect."""
    return frame[frame["variant"] == ""]


def _name_items(frame: pd.DataFrame, study: Study) -> pd.DataFrame:
    names = np.empty(len(frame), object)
    for condition, rows in frame.groupby("condition").indices.items():
        names[rows] = np.array(study.conditions[condition].test_names, object)[frame["position"].to_numpy()[rows]]
    return frame.assign(item=names)


def _with_expectations(
    final: pd.DataFrame, by_chain: pd.DataFrame, expectations: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The response to a continuous target is its predictive mean, which is pooled only."""
    if not len(expectations):
        return final, by_chain
    own = final[["group", "position"]].join(expectations.set_index(["group", "position"]), on=["group", "position"])
    other = own["mean"].isna()
    final = final.assign(
        predicted=final["predicted"].where(other, own["mean"]),
        predicted_mcse=final["predicted_mcse"].where(other, own["mean_mcse"]),
        stray=final["stray"] & other,
    )
    return final, by_chain[~by_chain["group"].isin(expectations["group"])]


def _cells(layout: BatchLayout, posterior: pd.DataFrame, predictions: pd.DataFrame) -> pd.DataFrame:
    members = layout.members.assign(**{name: numbers(layout.tasks[name]) for name in TIMES})
    members = members.assign(failed=members["status"] == "failed")
    counts = members.assign(missing=~members["done"] & ~members["failed"]).groupby("row")[["done", "failed", "missing"]]
    cells = counts.sum().add_prefix("n_").reindex(layout.complete.index, fill_value=0)
    # A model that traces nothing is judged by its method alone.
    methods = layout.methods.groupby(members["row"]).first()
    untraced = methods.map({"exact": "exact", "particles": "replicates", "chain": "too short"})
    cells["verdict"] = worst(posterior["verdict"], posterior["row"]).combine_first(untraced)
    return cells.join(_own(members).groupby("row")[list(TIMES)].mean()).assign(
        row=cells.index,
        verdict=cells["verdict"].astype(object).replace("constant", "converged").where(layout.complete, "incomplete"),
        complete=layout.complete,
        stray_chain=cells.index.isin(predictions["row"][predictions["stray"].astype(bool)]),
        max_r_hat=posterior["r_hat"].mask(posterior["verdict"] == "constant", 1.0).groupby(posterior["row"]).max(),
        evidence_doubt=posterior.groupby("row")["doubt"].first(),
        min_ess_bulk=posterior.groupby("row")["ess_bulk"].min(),
    )


def _chains(layout: BatchLayout, planned: pa.Table, n_features_mean: np.ndarray) -> Columns:
    return {
        **{name: layout.members[name] for name in ("row", "condition", "chain", "variant", "status")},
        **{name: planned[name].take(layout.members["planned"].to_numpy()) for name in ("task_seed", "error")},
        **{name: layout.tasks[name] for name in (*TIMES, "best_log_joint")},
        "n_features_mean": n_features_mean,
    }


def _moves(layout: BatchLayout, moves: pa.Table) -> Columns:
    member, row = layout.join(moves)
    counts = moves.select(["move", "proposed", "accepted"]).take(row).to_pandas()
    counts["group"] = layout.members["group"].to_numpy()[member]
    totals = counts.groupby(["group", "move"], as_index=False, observed=True).sum()
    return layout.describe(totals.assign(acceptance_rate=totals["accepted"] / totals["proposed"]))


def _steps(layout: BatchLayout, steps: pa.Table) -> Columns:
    steps = steps.sort_by("step")
    member, row = layout.join(steps)
    stored = {name: steps[name].take(row) for name in ("step", "object", "ess", "resampled", "log_evidence")}
    return stored | {name: layout.members[name].iloc[member] for name in ("row", "condition", "chain")}

"""Chooses the pictures of a study's data, and of the structure found in them, from what there is to draw."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from thali.analysis.inputs import Run
from thali.analysis.report import matrices, targets
from thali.analysis.report.canvas import Drawing, ReportFigure, embed
from thali.analysis.report.focus import Focus, shown_conditions
from thali.analysis.report.learned import MOST_FEATURES, clustered_images
from thali.analysis.report.matrices import MatrixAxis, column_names, shades
from thali.analysis.report.pictures import Strip
from thali.analysis.report.text import percent
from thali.analysis.report.trees import MOST_OF_A_LABEL, tree
from thali.analysis.report.twins import sheet
from thali.core.objects import Objects
from thali.core.study import Condition

SHADING = "Dark is 1, or a column's highest value. Each level of a category has a colour, and cream is missing."


class Chart(NamedTuple):
    picture: Drawing
    caption: str


class _Drawn(NamedTuple):
    subject: str
    figure: ReportFigure | None
    caption: str


def _named(drawn: Iterable[_Drawn], *where: str) -> list[Chart]:
    return [Chart(embed(own.figure, own.subject, *where), own.caption) for own in drawn if own.figure]


def data(run: Run) -> dict[str, Chart]:
    """The training data of a study that is not of images, by condition."""
    if run.study.kind == "images":
        return {}
    return {
        name: chart for name in shown_conditions(run) for chart in _named([_data(run.study.conditions[name])], name)
    }


def _data(stimuli: Condition) -> _Drawn:
    if stimuli.train.relations:
        return _Drawn(
            "training", matrices.relations(stimuli, {}), "Dark is a link, white is none, and cream was not observed."
        )
    if stimuli.train.kind == "similarity":
        values, names = stimuli.train.values, MatrixAxis(stimuli.train.names)
        picture = matrices.matrix((values - values.min()) / (np.ptp(values) or 1), names, names)
        return _Drawn("training", picture, "Dark is the highest similarity, and white the lowest.")
    if targets.is_curve(stimuli.train):
        return _Drawn("training", targets.curve(stimuli), "")
    return _Drawn(
        "training",
        matrices.matrix(
            shades(stimuli.train), MatrixAxis(stimuli.train.names), MatrixAxis(column_names(stimuli.train))
        ),
        SHADING,
    )


def structure(run: Run, cell: Focus) -> list[dict[str, Any]]:
    """For each condition in which the model has partitions, forecasts, means, or the features of a table."""
    found = []
    for condition in shown_conditions(run):
        stimuli, partitions = run.study.conditions[condition], _best_partitions(cell, condition)
        charts = _named(_charts(run, stimuli, cell, condition, partitions), cell.name, condition)
        clusters: dict[str, Strip] = {}
        if run.study.kind == "images" and "objects" in partitions:
            strips = clustered_images(stimuli.train, partitions["objects"])
            clusters = {f"cluster {number}": strip for number, strip in enumerate(strips, 1)}
        if charts or clusters:
            agreement = cell.rows("agreement", condition).to_dict("records")
            members = {"clusters": clusters, "sheet": sheet(clusters, "clusters", cell.name, condition, captions=False)}
            found.append({"condition": condition, "charts": charts, "agreement": agreement, **members})
    return found


def _best_partitions(cell: Focus, condition: str) -> dict[str, np.ndarray]:
    """Those of the most probable draw of any chain."""
    rows, chains = cell.rows("partitions", condition), cell.rows("chains", condition).query("variant == ''")
    best = chains[chains["chain"].isin(rows["chain"])].sort_values("best_log_joint", ascending=False, kind="stable")
    rows = rows[rows["chain"].isin(best["chain"].head(1))]
    return dict(zip(rows["partition"], rows["clusters"], strict=True))


def _labelled(train: Objects) -> dict[str, np.ndarray]:
    """The objects that have each label."""
    own = targets.outcomes(train)
    return {} if own is None else {name: np.flatnonzero(own == n) for n, name in enumerate(train.target_levels)}


def _charts(
    run: Run, stimuli: Condition, cell: Focus, condition: str, partitions: dict[str, np.ndarray]
) -> Iterator[_Drawn]:
    forecasts, expectations = (cell.rows(name, condition) for name in ("forecasts", "expectations"))
    clusters = partitions.get("objects")
    levels = sorted((int(match[1]), name) for name in partitions if (match := re.fullmatch(r"level (\d+)", name)))
    if stimuli.train.relations:
        if partitions:
            yield _Drawn(
                "blocks",
                matrices.relations(stimuli, partitions),
                "Entities sorted by cluster. Orange lines bound the blocks; a coloured strip gives any true groups.",
            )
        return
    if len(forecasts):
        caption = "The forecast before each trial's feedback, with one Monte Carlo error."
        yield _Drawn("forecasts", targets.over_trials(stimuli.train, forecasts, clusters), caption)
    if len(expectations) and targets.is_curve(stimuli.train):
        caption = "The predictive mean, with two standard deviations."
        coloured = "" if clusters is None else " Training points are coloured by cluster."
        yield _Drawn("function", targets.curve(stimuli, expectations, clusters), caption + coloured)
        return
    if len(expectations):
        yield _Drawn("expectations", targets.intervals(expectations), "Predictive means, with two standard deviations.")
    if levels:
        caption = "The tree, with the number of objects at each leaf and their names."
        if stimuli.train.target_levels:
            caption += f" A label stands at the deepest node that holds {percent(MOST_OF_A_LABEL)} of its objects."
        yield _Drawn(
            "tree",
            tree([partitions[name] for _, name in levels], stimuli.train.names, _labelled(stimuli.train)),
            caption,
        )
    elif "columns" in partitions:
        yield _Drawn(
            "views",
            matrices.views(stimuli.train, partitions),
            "The largest views, each with its own clusters of the objects.",
        )
    elif clusters is not None and stimuli.train.columns:
        sides = MatrixAxis(stimuli.train.names, clusters), MatrixAxis(column_names(stimuli.train))
        yield _Drawn(
            "clusters", matrices.matrix(shades(stimuli.train), *sides), "Objects sorted by cluster, the largest first."
        )
    if run.study.kind != "images" and len(matched := cell.rows("matched_features", condition).head(MOST_FEATURES)):
        images = np.stack(matched["image"].tolist()).astype(float)
        owned = zip(matched["owners"], matched["frequency"], strict=True)
        rows = MatrixAxis([f"{owners.sum():,.0f} objects, {percent(share)}" for owners, share in owned])
        picture = matrices.matrix(abs(images) / (abs(images).max() or 1), rows, MatrixAxis(column_names(stimuli.train)))
        yield _Drawn(
            "features", picture, "The size of each feature in each column, with its owners and its share of the draws."
        )

"""Pictures of the stimuli, and of what was learned from them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from thali.analysis.inputs import Run
from thali.analysis.report import twins
from thali.analysis.report.canvas import Drawing
from thali.analysis.report.focus import Focus, shown_conditions
from thali.analysis.report.pictures import Strip, centred, picture
from thali.analysis.report.text import percent, settings_of
from thali.core.objects import Objects

MOST_OBJECTS = 32
MOST_FEATURES = 24
MOST_CHAINS = 8
MOST_COUNTS = 8
MOST_CLUSTERS = 12
MOST_GALLERY_CELLS = 36
MOST_GALLERY_FEATURES = 8
USUAL = 0.25  # share of the draws


def object_strip(
    images: np.ndarray, names: Sequence[str], labels: np.ndarray | None = None, categories: Sequence[str] = ()
) -> Strip:
    if labels is not None:
        names = [f"{name}\n{categories[own]}" if own >= 0 else name for name, own in zip(names, labels, strict=True)]
    shown = zip(images[:MOST_OBJECTS], names, strict=False)
    return Strip([(picture(image), name) for image, name in shown], max(0, len(images) - MOST_OBJECTS))


def clustered_images(train: Objects, clusters: np.ndarray) -> list[Strip]:
    """The members of the largest clusters."""
    largest = pd.Series(clusters).value_counts().index[:MOST_CLUSTERS]
    return [object_strip(train.values[clusters == c], np.array(train.names)[clusters == c].tolist()) for c in largest]


def stimuli(run: Run) -> list[tuple[str, Strip, Drawing | None]]:
    """Each under its heading. Test items that all conditions share are shown once."""
    conditions, strips, tests = shown_conditions(run), [], {}

    def add(heading: str, strip: Strip, *words: str) -> None:
        strips.append((heading, strip, twins.sheet({"": strip}, *words)))

    for name in conditions:
        train, test = run.study.conditions[name].train, run.study.conditions[name].test
        strip = object_strip(train.values, train.names, train.labels, train.categories)
        add(f"Training objects: {name}", strip, "training", name)
        if test is not None:
            tests[name] = object_strip(test.values, test.names, test.labels, train.categories)
    if patterns := run.study.patterns:
        strip = object_strip(np.array(list(patterns.values())), list(patterns))
        add("Reference patterns, which no model sees", strip, "patterns")
    first = next(iter(tests.values()), None)
    if first is not None and len(tests) == len(conditions) and all(strip == first for strip in tests.values()):
        add("Test items", first, "test_items")
    else:
        for name, strip in tests.items():
            add(f"Test items: {name}", strip, "test_items", name)
    return strips


def _features(rows: pd.DataFrame, train: np.ndarray, shifts: str, most: int, side: int) -> Strip:
    pictures = []
    for row in rows.head(most).to_dict("records"):
        image = centred(np.reshape(row["image"], train.shape[1:]), train, shifts)
        caption = f"in {np.sum(row['owners']):,.0f} of {len(train):,} objects"
        if "frequency" in row:
            caption = f"{percent(row['frequency'])} of draws\n{caption}"
        pictures.append((picture(image, side), caption))
    return Strip(pictures, max(0, len(rows) - most))


def learned(run: Run, cell: Focus) -> list[dict[str, Any]]:
    """For each condition in which the model has features, or counts them."""
    found = []
    for condition in shown_conditions(run):
        train, best = run.study.conditions[condition].train.values, cell.rows("features", condition)
        counts, matched = cell.rows("feature_counts", condition), cell.rows("matched_features", condition)
        if not len(counts) and not len(best):
            continue
        chains = cell.rows("chains", condition).query("status == 'done' and variant == ''")["chain"].head(MOST_CHAINS)
        shared = next((matrix for matrix in cell.rows("sharing", condition)["shared"] if len(matrix) > 1), None)
        usual, where = _features(matched, train, cell.shifts, MOST_FEATURES, 76), (cell.name, condition)
        by_chain = {
            f"chain {c}": _features(best[best["chain"] == c], train, cell.shifts, MOST_FEATURES // 2, 52)
            for c in chains
        }
        likeliest = counts.nlargest(MOST_COUNTS, "probability").sort_values("n_features").to_dict("records")
        bars = Drawing(("feature_counts", *where), partial(twins.feature_counts, likeliest))
        found.append(
            {
                "condition": condition,
                "matched": usual,
                "matched_sheet": twins.sheet({"": usual}, "features", *where),
                "counts": likeliest,
                "bars": bars if likeliest else None,
                "chains": by_chain,
                "chains_sheet": twins.sheet(by_chain, "best_draws", *where),
                "any_best": len(best) > 0,
                "sharing": None if shared is None else _sharing(shared, where),
            }
        )
    return found


def _sharing(shared: np.ndarray, where: tuple[str, str]) -> dict[str, Any]:
    """The matrix and its highest value, with no picture if it would be all one shade."""
    most, matrix = float(shared.max()), shared.reshape(round(np.sqrt(len(shared))), -1)
    if np.ptp(shared) < 0.05:
        return {"most": most, "picture": None}
    drawing = Drawing(("shared_features", *where), partial(twins.sharing, matrix))
    return {"most": most, "picture": picture(matrix / most, 100), "drawing": drawing}


def gallery(run: Run, cells: pd.DataFrame, shifts: str) -> dict[str, Any]:
    """The usual features of cells spread evenly over the grid."""
    chosen = cells.iloc[np.unique(np.linspace(0, len(cells) - 1, MOST_GALLERY_CELLS).round().astype(int))]
    matched = run.table("matched_features", chosen["cell"].tolist())
    usual = matched[matched["frequency"] >= USUAL]
    if len(chosen) < 2 or not len(usual):
        return {}
    rows = []
    for cell in chosen.to_dict("records"):
        own, strips = usual[usual["cell"] == cell["cell"]], []
        for name in shown_conditions(run):
            train = run.study.conditions[name].train.values
            strips.append(_features(own[own["condition"] == name], train, shifts, MOST_GALLERY_FEATURES, 40))
        rows.append(cell | {"settings": settings_of(cell, run.axes), "strips": strips})
    sheets = [
        twins.sheet({row["settings"]: row["strips"][place] for row in rows}, "gallery", name, captions=False)
        for place, name in enumerate(shown_conditions(run))
    ]
    return {"rows": rows, "sheets": sheets}

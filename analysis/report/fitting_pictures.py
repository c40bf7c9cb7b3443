"""The pictures of a fit to images: some conditions' examples, the features learned from them, and the test items."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from thali.analysis.report import twins
from thali.analysis.report.focus import MOST_CONDITIONS, MOST_MODELS
from thali.analysis.report.learned import MOST_FEATURES, MOST_OBJECTS, object_strip
from thali.analysis.report.pictures import Strip, centred, picture
from thali.analysis.report.sections import Section
from thali.analysis.report.text import figure, fixed, label
from thali.core.objects import Objects
from thali.core.study import Condition, Study

LONGEST_NAME = 12


def picture_sections(
    study: Study, judged: Sequence[str], tables: Mapping[str, pd.DataFrame], order: Sequence[str], quantity: str
) -> list[Section]:
    """`judged` are the conditions with responses, and `order` has the models from the best on."""
    if study.kind != "images":
        return []
    means = tables["item_means"]
    # The folders of earlier releases lack this table.
    features = tables.get("fitted_features", pd.DataFrame(columns=["model", "condition"]))
    places = np.unique(np.linspace(0, len(judged) - 1, MOST_CONDITIONS).round().astype(int))
    shown = [
        _of_condition(name, study.conditions[name], _rows(means, name), _rows(features, name), order[:MOST_MODELS])
        for name in (judged[place] for place in places)
    ]
    values = {"shown": shown, "judged": len(judged), "quantity": quantity, "has_features": len(features) > 0}
    return [Section("fit_pictures", "Stimuli and responses", values)]


def _rows(table: pd.DataFrame, condition: str) -> pd.DataFrame:
    return table[table["condition"] == condition]


def _of_condition(
    name: str, stimuli: Condition, means: pd.DataFrame, features: pd.DataFrame, models: Sequence[str]
) -> dict[str, Any]:
    train = stimuli.train
    strips = {"Examples": object_strip(train.values, train.names, train.labels, train.categories)}
    for model in models:
        if len(own := features[features["model"] == model]):
            strips[f"Features: {model}"] = _features(own, train)
    if stimuli.test is not None and len(asked := means[means["item"].isin(stimuli.test_names)]):
        strips["Test items"] = _items(stimuli.test, asked, models)
    return {"name": name, "strips": strips, "sheet": twins.sheet(strips, "stimuli", name)}


def _features(rows: pd.DataFrame, train: Objects) -> Strip:
    pictures = []
    for row in rows.head(MOST_FEATURES).to_dict("records"):
        image = centred(np.reshape(row["image"], train.values.shape[1:]), train.values, row["shifts"] or "none")
        pictures.append((picture(image), f"in {row['n_owners']:,.0f} of {len(train):,}"))
    return Strip(pictures, len(rows) - len(pictures))


def _items(test: Objects, means: pd.DataFrame, models: Sequence[str]) -> Strip:
    """From people's highest mean to their lowest."""
    people = means.sort_values("n", ascending=False, kind="stable").drop_duplicates("item")
    predicted, pictures = means.set_index(["model", "item"])["predicted"], []
    for row in people.sort_values("observed", ascending=False, kind="stable").head(MOST_OBJECTS).to_dict("records"):
        values = [("people", row["observed"]), *((model, predicted.get((model, row["item"]))) for model in models)]
        lines = (f"{label(who, LONGEST_NAME)} {_mean(value)}" for who, value in values)
        pictures.append((picture(test.values[test.names.index(row["item"])]), "\n".join([label(row["item"]), *lines])))
    return Strip(pictures, len(people) - len(pictures))


def _mean(value: float | None) -> str:
    return fixed(value) if value is None or abs(value) < 10 else figure(value)

"""Category labels on images."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from thali.core.objects import Objects
from thali.pipeline.errors import listing, suggestion
from thali.pipeline.study.fields import Field
from thali.pipeline.study.tables.values import clean, natural_key

LABEL_KEYS = ("label", "labels", "label_column")
Label = str | None  # empty for an image that has none, and None for one that is asked about with every category


def by_subfolder(given: Mapping[str, Field]) -> bool:
    if "labels" not in given or not isinstance(given["labels"].value, str):
        return False
    return given["labels"].choice(("subfolders", "each")) == "subfolders"


def written_labels(given: Mapping[str, Field], names: Sequence[str], found: Sequence[Label]) -> list[Label]:
    """Those that a source gives its images, or else those `found` in its folders and files."""
    if len(keys := [key for key in LABEL_KEYS if key in given]) > 1:
        raise given[keys[1]].error(f"give `{keys[0]}` or `{keys[1]}`, not both")
    if "label" in given:
        return [clean(given["label"].text())] * len(names)
    if "labels" not in given or by_subfolder(given):
        return list(found)
    field = given["labels"]
    if isinstance(field.value, str):
        return [None] * len(names)
    if isinstance(field.value, list):
        if len(field.value) != len(names):
            raise field.error(f"{len(field.value)} labels for {len(names)} images")
        return list(map(clean, field.texts()))
    labels = {clean(name): clean(label.text()) for name, label in field.mapping().items()}
    for name in labels:
        if name not in names:
            raise field.error(f"no image is called {name!r}. {suggestion(name, names)}")
    return [labels.get(name, "") for name in names]


def categories_of(field: Field, labels: Sequence[Label], declared: Sequence[str]) -> tuple[str, ...]:
    if None in labels:
        raise field.error("`labels: each` is for test items")
    return tuple(declared or sorted({label for label in labels if label}, key=natural_key))


def with_labels(field: Field, images: Objects, labels: Sequence[Label], categories: tuple[str, ...]) -> Objects:
    if not categories:
        if any(label != "" for label in labels):
            raise field.error("a test item has a label, but none of its condition's training images has one")
        return images
    for label in labels:
        if label and label not in categories:
            raise field.error(f"the label {label!r} is not one of the condition's categories: {listing(categories)}")
    items = [
        (index, f"{name}:{category}" if label is None else name, categories.index(category) if category else -1)
        for index, (name, label) in enumerate(zip(images.names, labels, strict=True))
        for category in (categories if label is None else [label])
    ]
    indices, names, codes = zip(*items, strict=True)
    values = images.values[list(indices)]
    return replace(images, values=values, names=names, labels=np.array(codes, np.int64), categories=categories)

"""The conditions of a study of `kind: images`."""

from collections.abc import Sequence

from thali.core.objects import Objects
from thali.core.study import Condition
from thali.pipeline.study.fields import Field
from thali.pipeline.study.stimuli.design import Built, ConditionSpec
from thali.pipeline.study.stimuli.image_sets import read_images
from thali.pipeline.study.stimuli.labels import categories_of, with_labels
from thali.pipeline.study.tables.records import Sources
from thali.pipeline.study.tables.values import clean


def read_image_conditions(
    designs: Sequence[ConditionSpec], patterns: Field | None, settings: Field, sources: Sources
) -> tuple[list[Built], Objects | None]:
    """The conditions, and the study's patterns, which are read with the same threshold and polarity."""
    for design in designs:
        if design.for_each:
            raise design.train.error("`for_each` is for studies of tables, relations and functions")
    others = {id(field): field for field in (*(design.test for design in designs), patterns) if field}
    sets = read_images([design.train for design in designs], list(others.values()), settings, sources)
    shared = dict(zip(others, sets[len(designs) :], strict=True))
    listed = settings.mapping().get("categories")
    declared = list(dict.fromkeys(map(clean, listed.texts()))) if listed and listed.value else []
    built = []
    for design, train in zip(designs, sets, strict=False):
        categories = categories_of(design.train, train.labels, declared)
        test = with_labels(design.test, *shared[id(design.test)], categories) if design.test else None
        built.append(Built(design, Condition(with_labels(design.train, *train, categories), test)))
    return built, shared[id(patterns)].images if patterns else None

"""The conditions of a study of `kind: images`."""

from collections.abc import Sequence

from thali.core.objects import Objects
from thali.core.study import Condition
from thali.pipeline.study.fields import Field
from thali.pipeline.study.stimuli.design import Built, ConditionSpec
from thali.pipeline.study.stimuli.image_sets import read_images
from thali.pipeline.study.stimuli.labels import categories_of, with_labels
from thali.pipeline.study.stimuli.look_up import Chosen, expand, looks_up
from thali.pipeline.study.tables.records import Sources
from thali.pipeline.study.tables.values import clean


def read_image_conditions(
    designs: Sequence[ConditionSpec], patterns: Field | None, settings: Field, sources: Sources
) -> tuple[list[Built], Objects | None]:
    """The conditions, and the study's patterns, which are read with the same threshold and polarity."""
    expanded = expand(designs, sources)
    for design, _, tested in expanded:
        if tested and not tested.rows and all(map(looks_up, tested.field.each())):
            raise tested.field.error(
                f"there are training rows, but no test items, where {design.for_each} is {design.name!r}"
            )
    others = {_identity(own): own for own in (*(one.test for one in expanded), patterns and Chosen(patterns)) if own}
    sets = read_images([one.train for one in expanded], list(others.values()), settings, sources)
    shared = dict(zip(others, sets[len(expanded) :], strict=True))
    listed = settings.mapping().get("categories")
    declared = list(dict.fromkeys(map(clean, listed.texts()))) if listed and listed.value else []
    built = []
    for (design, _, tested), train in zip(expanded, sets, strict=False):
        categories = categories_of(design.train, train.labels, declared)
        test = with_labels(tested.field, *shared[_identity(tested)], categories) if tested else None
        built.append(Built(design, Condition(with_labels(design.train, *train, categories), test)))
    return built, shared[_identity(Chosen(patterns))].images if patterns else None


def _identity(chosen: Chosen) -> tuple[int, ...]:
    """Test items that conditions share are read once."""
    return id(chosen.field), *map(id, chosen.rows or ())

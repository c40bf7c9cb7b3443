"""Mappings whose keys are names that the user chose, such as those of conditions, effects and chunks."""

from thali.pipeline.study.fields import Field
from thali.pipeline.study.tables.values import clean


def by_name(field: Field) -> dict[str, Field]:
    named: dict[str, Field] = {}
    for name, inner in field.mapping().items():
        if not clean(name) or clean(name) in named:
            raise inner.error("the name is empty, or is given twice")
        named[clean(name)] = inner
    return named

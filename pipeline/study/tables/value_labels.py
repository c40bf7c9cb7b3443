"""SPSS and Stata store a category as a number with a label. Which of the two a column is read by."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

from thali.pipeline.study.tables.codes import Codes
from thali.pipeline.study.tables.source import TableSource
from thali.pipeline.study.tables.table import Table
from thali.pipeline.study.tables.values import fold_name, is_missing, is_number, is_word


class Vocabulary(NamedTuple):
    """What a study says before a table is read."""

    names: Codes  # of its items, conditions and levels
    is_open: Callable[[str], bool] = lambda _: False  # whether a column's names or levels are left to the file


def chosen_labels(table: Table, source: TableSource, vocabulary: Vocabulary) -> dict[int, Mapping[str, str]]:
    """By position, the columns whose labels the study uses, and those that it leaves open if every value has one."""
    chosen: dict[int, Mapping[str, str]] = {}
    missing = Codes(code for codes in source.missing.values() for code in codes)
    for index, title in enumerate(table.names):
        if labels := {old: new for old, new in table.sheet.labels.get(title, {}).items() if not missing.has(old)}:
            own = _declared_for(title, source)
            if any(vocabulary.names.has(label) or own.has(label) for label in labels.values()):
                chosen[index] = labels
            elif (vocabulary.is_open(title) or all(map(is_number, labels.values()))) and not any(map(own.has, labels)):
                entries = {row.entries[index] for row in table.body(Counter())}
                if all(entry in labels or is_missing(entry) or missing.has(entry) for entry in entries):
                    chosen[index] = labels
    return chosen


def missing_labels(table: Table, source: TableSource) -> dict[int, dict[str, str]]:
    """By position, the labels that say that a number is no value. Those entries are read by them in any column."""
    missing = Codes(["missing", "NA", "N/A", *(code for codes in source.missing.values() for code in codes)])
    found = {
        index: {old: new for old, new in table.sheet.labels.get(title, {}).items() if is_word(new) and missing.has(new)}
        for index, title in enumerate(table.names)
    }
    return {index: labels for index, labels in found.items() if labels}


def _declared_for(title: str, source: TableSource) -> Codes:
    listed = [*source.keep.items(), *source.drop.items()]
    listed += [(rule.inputs[0], own.declared) for rule in source.derive.values() if rule.inputs for own in rule.lookups]
    return Codes(value for name, values in listed if fold_name(name) == fold_name(title) for value in values)

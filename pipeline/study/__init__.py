"""Studies: stimuli, human responses and effects, read from files. A study file never runs code.

Start with `loader`. It reads the YAML through `fields`, which remember their lines for messages, and then calls on
`stimuli`, `human`, `effects` and `references` (the patterns and groupings with which learned ones are compared).
`scenes` generates stimuli from an inventory of chunks, `choices` pairs test items, and `naming` checks users' names.
`tables` turns files into rows for all of them, and `slips` marks the notes that are warnings. `from_python` makes
fields of a dict, in which DataFrames and arrays are `held` in place of files' names.
The types that come out are defined in `thali.core.study`.
"""

from thali.core.study import Condition, Effect, Side, Study
from thali.pipeline.study.loader import builtin_studies, load_study
from thali.pipeline.study.tables.source import HumanSource, TableSource

__all__ = ["Condition", "Effect", "HumanSource", "Side", "Study", "TableSource", "builtin_studies", "load_study"]

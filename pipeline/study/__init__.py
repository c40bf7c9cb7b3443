"""Studies: stimuli, human responses and effects, read from files. A study file never runs code."""

from thali.core.study import Condition, Effect, Side, Study
from thali.pipeline.study.loader import builtin_studies, load_study
from thali.pipeline.study.tables.source import HumanSource, TableSource

__all__ = ["Condition", "Effect", "HumanSource", "Side", "Study", "TableSource", "builtin_studies", "load_study"]

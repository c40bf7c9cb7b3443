"""Studies: stimuli, human responses and effects, read from files. A study file never runs code."""

from thali.pipeline.study.loader import builtin_studies, load_study
from thali.pipeline.study.source import HumanSource, TableSource
from thali.pipeline.study.types import Condition, Effect, Side, Study

__all__ = ["Condition", "Effect", "HumanSource", "Side", "Study", "TableSource", "builtin_studies", "load_study"]

"""Relational structure: the infinite relational model. Importing this compiles nothing."""

from thali.model.relations.irm import IRM

__all__ = ["IRM"]

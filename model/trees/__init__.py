"""Hierarchies: the nested Chinese restaurant process. Importing this compiles nothing."""

from thali.model.trees.ncrp import NestedCRP

__all__ = ["NestedCRP"]

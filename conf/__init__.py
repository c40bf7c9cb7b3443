"""Hydra's config groups, and the shipped experiments and studies.

`schema` declares the keys that belong to no group, and `catalogue` describes every key for `--help` and the reference.
"""

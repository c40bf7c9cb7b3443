"""Hydra's config groups, the shipped experiments and studies, and in `schema` the keys that belong to no group."""

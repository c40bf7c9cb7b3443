"""Reading `fit.predictors`: on which covariates each fitted key depends."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from thali.analysis.fitting.predictors import covariates_in, factors_of, varied_by, with_lower_terms
from thali.analysis.fitting.search import Candidate
from thali.analysis.fitting.space import key_of
from thali.core.study import BETWEEN, WITHIN
from thali.pipeline.errors import InputError, suggestion
from thali.pipeline.study.tables.values import fold_name


def with_predictors(candidates: Sequence[Candidate], given: Mapping[str, Any], table: pd.DataFrame) -> list[Candidate]:
    """Each key's terms apply to every model that fits it."""
    known = {fold_name(name): name for start in (BETWEEN, WITHIN) for name in covariates_in(table[:0], start)}
    free = [list(dict.fromkeys(map(key_of, own.parameters))) for own in candidates]
    terms = {key: _terms(f"fit.predictors.{key}", own, known) for key, own in given.items() if own not in (None, [])}
    for key in (key for key in terms if not any(key in own for own in free)):
        hint = suggestion(key, dict.fromkeys(key for own in free for key in own))
        raise InputError(f"fit.predictors.{key}: no model fits this key, so it can't depend on anything. {hint}")
    return [
        replace(candidate, predictors={key: terms[key] for key in keys if key in terms})
        for candidate, keys in zip(candidates, free, strict=True)
    ]


def _terms(place: str, given: Any, known: Mapping[str, str]) -> tuple[str, ...]:
    terms = []
    for term in given if isinstance(given, list) else [given]:
        if isinstance(term, list) or not all(names := factors_of(str(term))):
            raise InputError(f"{place} takes a list of covariates and interactions, such as [arm,age,arm:age]")
        for name in (name for name in names if fold_name(name) not in known):
            advice = "List its column in human.covariates, or in human.within if it changes within a person."
            hint = f" {suggestion(name, known.values())}" if known else ""
            raise InputError(f"{place}: there is no covariate {name!r}.{hint} {advice}")
        terms.append([known[fold_name(name)] for name in names])
    return with_lower_terms(terms)


def within_factors(candidates: Sequence[Candidate], table: pd.DataFrame, *but: str) -> tuple[str, ...]:
    """The conditions within a person on which any key depends, but for the keys that begin so."""
    factors = list(covariates_in(table[:0], WITHIN))
    keys = ((own, key) for own in candidates for key in own.predictors if not key.startswith(but))
    used = {name for own, key in keys for name in varied_by(own, key, factors)}
    return tuple(name for name in factors if name in used)

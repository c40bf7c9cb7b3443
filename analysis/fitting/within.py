"""Parameters that differ between the conditions within a person.

An *occasion* is one combination of the levels of such factors. A parameter that depends on some of them is fitted as
several copies, such as `model.rate@drug` and `model.rate@placebo`, while the person's other parameters serve them all.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.errors import Unfittable
from thali.analysis.fitting.predictors import covariates_in, varied_by
from thali.analysis.fitting.search import Candidate, Copy
from thali.analysis.fitting.space import key_of
from thali.core.study import WITHIN, Study

MOST_OCCASIONS = 12
_NO_BRACKETS = str.maketrans("[]", "()")  # they would pass for an element of a vector


def occasions_of(table: pd.DataFrame, factors: Sequence[str]) -> tuple[pd.DataFrame, np.ndarray]:
    """The levels of each occasion, and each row's occasion. With no factors there is one."""
    if not factors:
        return pd.DataFrame(index=[0]), np.zeros(len(table), int)
    levels = covariates_in(table, WITHIN)[list(factors)]
    numbers = levels.groupby(list(factors), observed=True).ngroup().to_numpy()
    if numbers.max() >= MOST_OCCASIONS:
        raise Unfittable(
            f"{' and '.join(factors)} make {numbers.max() + 1:,} conditions within a person, and a parameter can "
            f"differ among at most {MOST_OCCASIONS}"
        )
    return levels.iloc[np.unique(numbers, return_index=True)[1]].reset_index(drop=True), numbers


def labels(levels: pd.DataFrame) -> list[str]:
    texts = levels.astype(object).map(lambda level: level if isinstance(level, str) else f"{level:.12g}")
    return [",".join(row) for row in texts.to_numpy()]


def with_copies(candidate: Candidate, occasions: pd.DataFrame) -> Candidate:
    copies: dict[str, Copy] = {}

    def divided(parameters: Mapping[str, Bounds]) -> dict[str, Bounds]:
        found: dict[str, Bounds] = {}
        for key in dict.fromkeys(map(key_of, parameters)):
            names = [name for name in parameters if key_of(name) == key]
            if not (factors := varied_by(candidate, key, list(occasions))):
                found |= {name: parameters[name] for name in names}
                continue
            for own in sorted(occasions.groupby(factors, observed=True).indices.values(), key=min):
                label = labels(occasions[factors])[own[0]].translate(_NO_BRACKETS)
                for name in names:
                    copy = f"{key}@{label}{name.removeprefix(key)}"
                    found[copy], copies[copy] = parameters[name], Copy(name, tuple(own.tolist()))
        return found

    simulated, response = divided(candidate.simulated), divided(candidate.response)
    return replace(candidate, simulated=simulated, response=response, copies=copies)


def with_conditions_by_level(study: Study, factors: Sequence[str]) -> Study:
    """A model has one setting in a condition, so a condition that was seen at several levels gets a copy for each."""
    if not factors:
        return study
    assert study.human is not None
    table = study.human
    levels, occasion = occasions_of(table, factors)
    if "trial" in table and table["trial"].notna().any():
        _require_whole_sessions(table, occasion, factors)
    shared = pd.Series(occasion).groupby(table["condition"].to_numpy()).transform("nunique").to_numpy() > 1
    seen = table["condition"].astype(str).to_numpy(object)
    names = np.where(shared, seen + "@" + np.array(labels(levels), object)[occasion], seen)
    copies = {name: study.conditions[old] for name, old in dict(zip(names, seen, strict=True)).items()}
    return replace(study, conditions=study.conditions | copies, human=table.assign(condition=names))


def _require_whole_sessions(table: pd.DataFrame, occasion: np.ndarray, factors: Sequence[str]) -> None:
    keys = [table[name] for name in ("participant", "condition", "session") if name in table]
    changing = pd.Series(occasion, table.index).groupby(keys, observed=True).transform("nunique") > 1
    if changing.any():
        raise Unfittable(
            f"{' or '.join(factors)} changes within a run of trials by {table['participant'][changing].iat[0]}, and a "
            "model has one setting throughout a run. If learning begins afresh there, name the column that says so "
            "in human.columns.session. Otherwise only response parameters can depend on it; or make it a cue, and "
            "give your model a parameter for each of its levels."
        )

"""Sets the control's result beside the model's, for each effect and each of its comparisons."""

from collections.abc import Mapping

import pandas as pd

from thali.analysis.summary.effects import NO_VALUE, judge_effects
from thali.analysis.summary.measures import Measures
from thali.core.study import Control, Effect, Side

UNTRIED, FAILED, NOT_RUN = "cannot be tried: ", "failed: ", "not run"
SHOWN = ["value", "low", "high", "holds", "reason"]
WITHOUT_CONTROL = dict.fromkeys(["control", *(f"control_{name}" for name in SHOWN)])


def beside_control(
    judged: tuple[pd.DataFrame, pd.DataFrame],
    effects: Mapping[str, Effect],
    control: Control,
    measures: Measures,
    members: pd.DataFrame,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`effects` and `contrasts`. The `measures` and the `members`, with their `row`, are the control's."""
    reasons = {name: _why_no_value(name, effect, control, measures, members) for name, effect in effects.items()}
    about_others = [name for name, effect in effects.items() if effect.names_its_models]
    tables = []
    for own, other, keys in zip(judged, judge_effects(effects, measures), ([], ["contrast"]), strict=True):
        other = other.set_index(["effect", "row", *keys])[SHOWN]
        other = other.drop(about_others, level="effect").reindex(other.index)
        explained = pd.concat(reasons).reindex(other.index.droplevel(keys)).to_numpy()
        other["reason"] = other["reason"].mask(other["value"].isna(), explained)
        tables.append(own.join(other.add_prefix("control_"), on=other.index.names).assign(control=control.name))
    return tables[0], tables[1]


def _why_no_value(name: str, effect: Effect, control: Control, measures: Measures, members: pd.DataFrame) -> pd.Series:
    """For each cell, what is to be said if the control has no value for this effect there."""
    reasons = pd.Series(None, range(measures.n_cells), object)
    if effect.names_its_models:
        return reasons.fillna(f"{UNTRIED}each side names a model of its own")
    for side in {repr(side): side for side in effect.measures()}.values():
        if not (absent := measures.of(side)["value"].isna() & reasons.isna()).any():
            continue
        own = members[members["condition"].isin(side.conditions) & (members["variant"] == side.variant)]
        found = pd.Series(UNTRIED + control.untried.get(name, "it was not planned"), reasons.index, object)
        found[own["row"].unique()] = NOT_RUN
        errors = own[own["status"] == "failed"].drop_duplicates("row")
        found[errors["row"].to_numpy()] = (FAILED + errors["error"].astype(object)).to_numpy()
        found[own["row"][own["done"]].unique()] = UNTRIED + _lacked(side)
        reasons = reasons.mask(absent, found)
    return reasons.fillna(NO_VALUE)


def _lacked(side: Side) -> str:
    if side.pattern is not None:
        return "it learns no features"
    if side.truth is not None:
        return "it learns no such grouping"
    return f"it gives no {side.quantity}"

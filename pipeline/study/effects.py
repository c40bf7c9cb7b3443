"""The `effects:` of a study file."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

from thali.core.study import NO_CONTROL, Condition, Control, Effect, Side, replicates_by_condition
from thali.pipeline.errors import suggestion
from thali.pipeline.study.fields import Field
from thali.pipeline.study.tables.values import clean

# By the key that says what is measured: its quantities, the default first, and the keys that only it takes.
QUANTITIES = {
    "item": ("log_predictive", "probability", "predicted", "mean", "sd"),
    "choice": ("share", "log_ratio"),
    "trial": ("forecast",),
    "pattern": ("found", "overlap"),
    "truth": ("adjusted_rand", "recovered"),
}
OPTIONS = {"level": "trial", "match": "pattern", "ignore": "pattern", "partition": "truth"}
OPERATIONS = ("difference", "average")
ABOUT_AN_EFFECT = ("description", "least_size", "by_construction")
MOST_COMPARISONS = 1000


def read_effect(
    field: Field, conditions: Mapping[str, Condition], patterns: Collection[str] = (), least_size: float = 0.0
) -> Effect:
    """`least_size` is the study's, for an effect that has none of its own."""
    given = field.keys(("greater", "than", "all", *ABOUT_AN_EFFECT))
    if "all" in given and given.keys() & {"greater", "than"}:
        raise field.error("has `all`, so `greater` and `than` belong in its list")
    claims = given["all"].listed() if "all" in given else [field]
    known = ("greater", "than") if "all" in given else ("greater", "than", *ABOUT_AN_EFFECT)
    reader, compared = _EffectReader(conditions, patterns), []
    for claim in claims:
        sides = claim.keys(known, required=("greater", "than"))
        for greater, than in _combinations(claim, [reader.sides(sides["greater"]), reader.sides(sides["than"])]):
            if greater == than:
                raise claim.error("both sides are the same")
            compared.append(Effect(greater, than))
            if not any(compared[-1].measures()):
                raise claim.error("both sides are constants")
    return replace(
        compared[0],
        description=given["description"].text().strip() if "description" in given else "",
        also=tuple(compared[1:]),
        least_size=read_least_size(given["least_size"]) if "least_size" in given else least_size,
        by_construction=_read_reason(given["by_construction"]) if "by_construction" in given else "",
    )


def read_control(field: Field) -> Control | None:
    """A model's name, or overrides like those of a side."""
    if isinstance(field.value, list):
        raise field.error("expected one model's name, or settings such as {model: exemplar}")
    if isinstance(field.value, str) and field.text().lower() in (NO_CONTROL, "false"):
        return None
    settings = overrides(field) if isinstance(field.value, dict) else {"model": field.text()}
    if not settings:
        raise field.error("name a model or give a setting, or leave the key out")
    return Control(settings, place=f"{field.place}: {field.key}")


def read_least_size(field: Field) -> float:
    if (size := field.number()) < 0:
        raise field.error(f"must be 0 or more, not {field.text()}")
    return float(size)


def _read_reason(field: Field) -> str:
    if (reason := field.text().strip()).lower() in ("", "true", "false", "yes", "no", "0", "1"):
        raise field.error("give the reason in words, or leave the key out")
    return reason


def overrides(field: Field, prefix: str = "") -> dict[str, object]:
    """Config values by dotted key, whether they were written dotted or nested."""
    flat: dict[str, object] = {}
    for key, inner in field.mapping().items():
        new = overrides(inner, f"{prefix}{key}.") if isinstance(inner.value, dict) else {prefix + key: inner.typed()}
        if twice := flat.keys() & new.keys():
            raise inner.error(f"{twice.pop()} is given twice")
        flat |= new
    return flat


def _combinations(field: Field, lists: list[list[Any]]) -> Iterator[tuple[Any, ...]]:
    if prod(map(len, lists)) > MOST_COMPARISONS:
        raise field.error(f"the lists make more than {MOST_COMPARISONS:,} combinations")
    return product(*lists)


def _one_of(field: Field, known: Collection[str], absence: str) -> str:
    if (name := clean(field.text())) not in known:
        raise field.error(f"{absence} {name!r}. {suggestion(name, known)}".strip())
    return name


@dataclass(frozen=True)
class _EffectReader:
    conditions: Mapping[str, Condition]
    patterns: Collection[str]

    def sides(self, field: Field) -> list[Side]:
        """Every side that this stands for, once its lists are spelled out."""
        if isinstance(field.value, list):
            return [side for inner in field.listed() for side in self.sides(inner)]
        if not isinstance(field.value, dict):
            return [Side("", quantity="constant", constant=float(field.number()))]
        given = field.keys(("condition", *QUANTITIES, "quantity", *OPTIONS, "with", *OPERATIONS))
        if not given.keys() & set(OPERATIONS):
            return self._measures(field, given)
        operation = next(name for name in OPERATIONS if name in given)
        if len(given) > 1:
            raise field.error(f"`{operation}` stands alone: the other keys belong in its sides")
        if operation == "average":
            return [Side("", quantity=operation, parts=tuple(self.sides(given[operation])))]
        operands = [self.sides(inner) for inner in given[operation].each()]
        if len(operands) != 2:
            raise given[operation].error(f"expected a list of two sides, not {len(operands)}")
        return [Side("", quantity=operation, parts=pair) for pair in _combinations(field, operands)]

    def _measures(self, field: Field, given: Mapping[str, Field]) -> list[Side]:
        known = replicates_by_condition(self.conditions) if "choice" in given else self.conditions
        if "condition" not in given and len(known) > 1:
            raise field.error("`condition` is missing")
        conditions = list(known)
        if "condition" in given:
            conditions = [_one_of(name, known, "no condition") for name in given["condition"].listed()]
        subjects = [key for key in QUANTITIES if key in given]
        if len(subjects) > 1:
            raise field.error(f"has both `{subjects[0]}` and `{subjects[1]}`, and can measure only one")
        for option, subject in OPTIONS.items():
            if option in given and subject not in given:
                raise given[option].error(f"goes only with `{subject}`")
        changes = overrides(given["with"]) if "with" in given else {}
        if not subjects:
            if "quantity" not in given or any(given["quantity"].text() in own for own in QUANTITIES.values()):
                raise field.error("needs an `item`, `trial`, `pattern` or `truth`, or a `quantity` such as n_features")
            return [Side(condition, None, given["quantity"].text(), changes) for condition in conditions]
        (subject,) = subjects
        quantity = given["quantity"].choice(QUANTITIES[subject]) if "quantity" in given else QUANTITIES[subject][0]
        return [
            Side(condition, quantity=quantity, overrides=changes, **self._subject(subject, name, condition, given))
            for condition, name in _combinations(field, [conditions, given[subject].listed()])
        ]

    def _subject(self, subject: str, field: Field, name: str, given: Mapping[str, Field]) -> dict[str, Any]:
        if subject == "choice":
            replicates = tuple(replicates_by_condition(self.conditions)[name])
            choices = self.conditions[replicates[0]].choices
            return {"item": _one_of(field, choices, f"condition {name!r} has no choice"), "replicates": replicates}
        condition = self.conditions[name]
        if subject == "item":
            items = condition.test.names if condition.test else ()
            return {"item": _one_of(field, items, f"condition {name!r} has no test item")}
        if subject == "truth":
            truth = _one_of(field, condition.truth, f"condition {name!r} has no true grouping")
            return {"truth": truth, "partition": clean(given["partition"].text()) if "partition" in given else None}
        if subject == "trial":
            return _trial(field, given.get("level"), name, condition)
        found: dict[str, Any] = {"pattern": _one_of(field, self.patterns, "the study has no pattern")}
        if "ignore" in given:
            found["ignore"] = _one_of(given["ignore"], self.patterns, "the study has no pattern")
        if "match" in given:
            found["match"] = float(given["match"].number())
            if not 0 < found["match"] <= 1:
                raise given["match"].error("must be above 0 and at most 1")
        return found


def _trial(field: Field, level: Field | None, name: str, condition: Condition) -> dict[str, int]:
    trial, train = field.number(), condition.train
    if trial not in range(len(train)):
        raise field.error(f"condition {name!r} has trials 0 to {len(train) - 1}, and no trial {field.text()}")
    levels = train.target_levels
    if not levels:
        raise field.error(f"condition {name!r} has no labels or discrete target to forecast")
    chosen = _one_of(level, levels, "the target has no level") if level else levels[-1]
    return {"trial": int(trial), "level": levels.index(chosen)}

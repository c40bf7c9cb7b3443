"""The `effects:` of a study file."""

from collections.abc import Mapping

from thali.pipeline.errors import suggestion
from thali.pipeline.study.cells import clean
from thali.pipeline.study.fields import Field
from thali.pipeline.study.types import Condition, Effect, Side

ITEM_QUANTITIES = ("log_predictive", "predicted")


def read_effect(field: Field, conditions: Mapping[str, Condition]) -> Effect:
    given = field.keys(("greater", "than", "description"), required=("greater", "than"))
    greater, than = _side(given["greater"], conditions), _side(given["than"], conditions)
    if greater == than:
        raise field.error("both sides are the same")
    return Effect(greater, than, given["description"].text().strip() if "description" in given else "")


def overrides(field: Field, prefix: str = "") -> dict[str, object]:
    """Config values by dotted key, whether they were written dotted or nested."""
    flat: dict[str, object] = {}
    for key, inner in field.entries().items():
        new = overrides(inner, f"{prefix}{key}.") if isinstance(inner.value, dict) else {prefix + key: inner.typed()}
        if twice := flat.keys() & new.keys():
            raise inner.error(f"{twice.pop()} is given twice")
        flat |= new
    return flat


def _side(field: Field, conditions: Mapping[str, Condition]) -> Side:
    given = field.keys(("condition", "item", "quantity", "with"), () if len(conditions) == 1 else ("condition",))
    condition = clean(given["condition"].text()) if "condition" in given else next(iter(conditions))
    if condition not in conditions:
        raise given["condition"].error(f"no condition {condition!r}. {suggestion(condition, conditions)}")
    changes = overrides(given["with"]) if "with" in given else {}
    if "item" not in given:
        if "quantity" not in given or given["quantity"].text() in ITEM_QUANTITIES:
            raise field.error("needs an `item`, or a `quantity` of the posterior such as n_features")
        return Side(condition, None, given["quantity"].text(), changes)
    item, test = clean(given["item"].text()), conditions[condition].test
    if item not in (items := test.names if test else ()):
        raise given["item"].error(f"condition {condition!r} has no test item {item!r}. {suggestion(item, items)}")
    quantity = given["quantity"].choice(ITEM_QUANTITIES) if "quantity" in given else ITEM_QUANTITIES[0]
    return Side(condition, item, quantity, changes)

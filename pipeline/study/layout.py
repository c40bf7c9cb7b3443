"""Which columns of a table of human data hold what: long or wide, trials or means."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from thali.pipeline.errors import InputError, listing
from thali.pipeline.study.cells import fold_name
from thali.pipeline.study.names import Names
from thali.pipeline.study.source import ROLES, HumanSource
from thali.pipeline.study.table import Column, Table

# Other headers that can only mean these roles. Anything less certain has to be mapped.
_ALSO_CALLED = {"se": ("sem", "stderr", "std_err", "standard_error")}


@dataclass(frozen=True)
class Slot:
    """Where a row keeps one observation. A long table has one slot, and a wide table has one for each item."""

    item: Column
    condition: Column | None
    numbers: dict[str, Column]  # the response; or the mean, perhaps with se and n


@dataclass(frozen=True)
class Layout:
    slots: list[Slot]
    participant: Column | None
    means: bool = False
    wide: bool = False


def expected_columns(source: HumanSource) -> set[str]:
    """The folded names by which the header is known."""
    mapped = [source.columns.get(role, role) for role in ROLES]
    return {fold_name(name) for name in (*mapped, *source.keep, *source.drop, *source.recode.get("item", ()))}


def find_layout(table: Table, source: HumanSource, names: Names, named_by_file: bool) -> Layout:
    taken = {fold_name(name) for name in source.columns.values()}

    def column(role: str) -> Column | None:
        if role in source.columns:
            return table.require(source.columns[role], f"(human.columns.{role})")
        titles = [title for title in (role, *_ALSO_CALLED.get(role, ())) if title not in taken]
        return next(filter(None, map(table.column, titles)), None)

    def lacks(role: str, advice: str = "") -> InputError:
        return InputError(
            f"{table.sheet.place()}: no column {role!r} among {listing(filter(None, table.names))}. "
            f"Name the file's own with human.columns.{role}{advice}."
        )

    participant, condition, item = column("participant"), column("condition"), column("item")
    if item is None:
        # Beside a column of responses, headers that happen to be item names don't make a table wide.
        long = "response" in source.columns or "mean" in source.columns
        if not long and (slots := _wide_slots(table, source, names, condition, taken)):
            return Layout(slots, participant, wide=True)
        raise lacks(
            "item", ", give each test item a column, or name the columns of a file with no header in human.header"
        )
    response = None if "mean" in source.columns else column("response")
    if response:
        if participant is None and not named_by_file:
            raise lacks("participant", ", or give a folder with a file for each participant")
        return Layout([Slot(item, condition, {"response": response})], participant)
    numbers = {role: found for role in ("mean", "se", "n") if (found := column(role))}
    if "mean" not in numbers:
        raise lacks("response", ", or with human.columns.mean for published means")
    return Layout([Slot(item, condition, numbers)], None, means=True)


def _wide_slots(
    table: Table, source: HumanSource, names: Names, condition: Column | None, taken: set[str]
) -> list[Slot]:
    recoded = list(source.recode.get("item", ()))
    if not any(map(table.column, recoded)):
        recoded = []
    taken = taken | {fold_name(title) for title in recoded}
    titles = [title for title in table.names if title and fold_name(title) not in taken and names.is_item(title)]
    slots = []
    for title in (*recoded, *titles):
        response = table.require(title, "(human.recode.item)")
        # With no column of conditions, human.recode.condition can give each column its own.
        own = _constant(title) if names.recoded("condition", title) != title else None
        slots.append(Slot(_constant(title), condition or own, {"response": response}))
    return slots


def _constant(text: str) -> Callable[[Sequence[str]], str]:
    return lambda _: text

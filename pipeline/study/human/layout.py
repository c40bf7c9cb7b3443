"""Which columns of a table of human data hold what: long or wide, trials or means."""

from collections import Counter
from dataclasses import dataclass, field

from thali.pipeline.errors import InputError, listing
from thali.pipeline.study.human.names import Names
from thali.pipeline.study.tables.source import MAPPED_ROLES, ROLES, HumanSource
from thali.pipeline.study.tables.table import Column, MissingColumn, Table
from thali.pipeline.study.tables.values import clean, fold_name, number_of

# Other headers that can only mean these roles. Anything less certain has to be mapped.
_ALSO_CALLED = {"se": ("sem", "stderr", "std_err", "standard_error")}


@dataclass(frozen=True)
class Slot:
    """Where a row keeps one observation. A long table has one slot, and a wide table has one for each item."""

    item: Column | None  # None for a choice among options, or a point of a curve
    condition: Column | None
    numbers: dict[str, Column]  # the response, perhaps with x and block; or the mean, perhaps with se and n
    options: dict[str, Column] = field(default_factory=dict)  # by title


@dataclass(frozen=True)
class ColumnRoles:
    slots: list[Slot]
    participant: Column | None
    means: bool = False
    wide: bool = False
    group: Column | None = None
    has_row_names: bool = False

    @property
    def roles(self) -> set[str]:
        """Those that are read."""
        own = {"participant": self.participant, "group": self.group, "condition": self.slots[0].condition}
        own["item"] = self.slots[0].item
        return {role for role, column in own.items() if column} | set(self.slots[0].numbers)


def expected_columns(source: HumanSource) -> set[str]:
    """The folded names by which the header is known."""
    mapped = [source.columns.get(role, role) for role in ROLES if role in source.columns or role not in MAPPED_ROLES]
    others = (*source.options, *source.order, *source.named_columns(), *source.recode.get("item", ()))
    return set(map(fold_name, (*mapped, *others)))


def role_column(table: Table, source: HumanSource, role: str) -> Column | None:
    if role in source.columns:
        return table.require(source.columns[role], f"(human.columns.{role})")
    taken = {*map(fold_name, source.columns.values()), *MAPPED_ROLES}
    titles = [title for title in (role, *_ALSO_CALLED.get(role, ())) if title not in taken]
    return next(filter(None, map(table.column, titles)), None)


def lacks(table: Table, role: str, advice: str = "") -> InputError:
    return MissingColumn(
        f"{table.sheet.place()}: no column {role!r} among {listing(filter(None, table.names))}. "
        f"Name the file's own with human.columns.{role}{advice}."
    )


def find_layout(table: Table, source: HumanSource, names: Names, named_by_file: bool) -> ColumnRoles:
    def columns(*roles: str) -> dict[str, Column]:
        return {role: found for role in roles if (found := role_column(table, source, role))}

    participant, condition, group = (role_column(table, source, role) for role in ("participant", "condition", "group"))
    options = {title: table.require(title, "(human.options)") for title in source.options}
    by_item, beside = not options and "x" not in source.columns, columns("x", "block")
    item = role_column(table, source, "item") if by_item else None
    if by_item and item is None:
        if titles := _item_columns(table, source, names, has_participants=participant is not None):
            slots = [_wide_slot(table, title, names, condition, beside) for title in titles]
            return ColumnRoles(
                slots, participant, wide=True, group=group, has_row_names=not participant and _has_row_names(table)
            )
        advice = ", give each test item a column, or name the columns of a file with no header in human.header"
        raise lacks(table, "item", advice)
    if response := {} if "mean" in source.columns else columns("response"):
        if participant is None and not named_by_file:
            raise lacks(table, "participant", ", or give a folder with a file for each participant")
        return ColumnRoles([Slot(item, condition, response | beside, options)], participant, group=group)
    if not by_item:
        raise lacks(table, "response")
    if "mean" not in (numbers := columns("mean", "se", "n")):
        raise lacks(table, "response", ", or with human.columns.mean for published means")
    return ColumnRoles([Slot(item, condition, numbers)], None, means=True)


def _item_columns(table: Table, source: HumanSource, names: Names, has_participants: bool) -> list[str]:
    """The headers that stand for test items, in the study's order. There are none unless the table is surely wide."""
    if "response" in source.columns or "mean" in source.columns:
        return []
    recoded = list(source.recode.get("item", ()))
    if not any(map(table.column, recoded)):
        recoded = []
    taken = {fold_name(title) for title in (*recoded, *source.columns.values())}
    found = {title: item for title in table.names if fold_name(title) not in taken and (item := names.item(title))}
    # The first row of a long table with no header also holds an item's name, or several where items are numbered.
    complete = any(items and set(items) <= set(found.values()) for items in names.items.values())
    if not (recoded or complete or has_participants):
        return []
    return [*recoded, *sorted(found, key=lambda title: names.all_items.index(found[title]))]


def _has_row_names(table: Table) -> bool:
    """R and pandas leave their column without a title. Plain numbers there only count the rows."""
    if (own := table.body_of or table).names[0]:
        return False
    names = [clean(row.entries[0]) for row in own.body(Counter())]
    return all(names) and len(set(names)) == len(names) and any(number_of(name) is None for name in names)


def _wide_slot(table: Table, title: str, names: Names, condition: Column | None, beside: dict[str, Column]) -> Slot:
    # With no column of conditions, human.recode.condition can give each column its own.
    own = _constant(title) if names.recoded("condition", title) != title else None
    return Slot(_constant(title), condition or own, {"response": table.require(title, "(human.recode.item)")} | beside)


def _constant(text: str) -> Column:
    return lambda _: text

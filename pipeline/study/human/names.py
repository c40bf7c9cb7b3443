"""Which condition and test item a row of human data is about."""

import functools
from collections.abc import Collection, Mapping

from thali.core.study import Condition
from thali.pipeline.errors import InputError, listing, suggestion
from thali.pipeline.study.tables.codes import CodeBook, Codes
from thali.pipeline.study.tables.values import clean, fold_name, is_number, picture_name


class Names:
    def __init__(
        self, conditions: Mapping[str, Condition], recode: Mapping[str, Mapping[str, str]], book: CodeBook
    ) -> None:
        self.items = {name: c.test.names if c.test else () for name, c in conditions.items()}
        self.all_items = list(dict.fromkeys(item for items in self.items.values() for item in items))
        self.item_set = set(self.all_items)
        self.are_inputs = any(c.train.kind == "function" for c in conditions.values())  # the items are x's
        self._conditions = _Spellings(self.items)
        self._items = {condition: _Spellings(items) for condition, items in self.items.items()}
        self._new = {role: recode.get(role, {}) for role in ("condition", "item")}
        self._codes = {role: book.of(f"human.recode.{role}", new) for role, new in self._new.items()}
        self.condition = functools.cache(self._condition)
        self._resolved: dict[tuple[str | None, str], tuple[str, str]] = {}

    def recoded(self, role: str, text: str) -> str:
        code = self._codes[role].find(text) if self._codes[role] else None
        return text if code is None else self._new[role][code]

    def item(self, text: str) -> str | None:
        """The test item, of any condition, that this text names."""
        return next(filter(None, (items.find(text) for items in self._items.values())), None)

    def resolve(self, condition: str | None, item: str) -> tuple[str, str]:
        """The study's own names. With no condition given, the item must belong to just one."""
        if (condition, item) not in self._resolved:
            self._resolved[condition, item] = self._resolve(condition, self.recoded("item", item))
        return self._resolved[condition, item]

    def _resolve(self, condition: str | None, item: str) -> tuple[str, str]:
        candidates = list(self.items) if condition is None else [self.condition(condition)]
        found = [(name, match) for name in candidates if (match := self._items[name].find(item)) is not None]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                f"no condition is given, and {listing(name for name, _ in found)} all have the item {clean(item)!r}. "
                "Name the column of conditions with human.columns.condition."
            )
        known = dict.fromkeys(known for name in candidates for known in self.items[name])
        where = "" if condition is None else f" of condition {candidates[0]!r}"
        raise _unknown("item", item, f"test item{where}", known)

    def _condition(self, text: str | None) -> str:
        if text is None:
            if len(self.items) > 1:
                raise InputError("no condition is given. Name the column of conditions with human.columns.condition.")
            return next(iter(self.items))
        text = self.recoded("condition", text)
        if (found := self._conditions.find(text)) is None:
            raise _unknown("condition", text, "condition of the study", self.items)
        return found


class _Spellings:
    """Finds a name as it is, or in another case if only one name could be meant, or as a stimulus file's path."""

    def __init__(self, names: Collection[str]) -> None:
        self.exact, self.numbers = set(names), Codes(filter(is_number, names))
        self.folded: dict[str, str | None] = {}
        for name in names:
            self.folded[fold_name(name)] = None if fold_name(name) in self.folded else name

    def find(self, text: str) -> str | None:
        for spelling in (clean(text), picture_name(text)):
            if found := spelling if spelling in self.exact else self.folded.get(fold_name(spelling)):
                return found
        return self.numbers.find(text)


def _unknown(role: str, text: str, what: str, known: Collection[str]) -> InputError:
    if not clean(text):
        return InputError(f"there is a response but no {role}. Leave out such rows with human.keep or human.drop.")
    return InputError(
        f"the {role} {clean(text)[:60]!r} is not a {what}. {suggestion(clean(text), known)} "
        f"Rename values with human.recode.{role}, or leave out rows with human.keep or human.drop."
    )

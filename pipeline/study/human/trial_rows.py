"""The rows of files of trials, as one frame with whose they are, what was answered, and what may order them."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from thali.pipeline.errors import InputError
from thali.pipeline.study.human import doubts
from thali.pipeline.study.human.copies import row_hashes
from thali.pipeline.study.human.covariates import covariate_columns, names_groups
from thali.pipeline.study.human.files import HumanFiles
from thali.pipeline.study.human.layout import lacks, role_column
from thali.pipeline.study.human.names import Names
from thali.pipeline.study.human.sequences import ORDER, UNUSED
from thali.pipeline.study.tables.codes import Codes
from thali.pipeline.study.tables.records import Records
from thali.pipeline.study.tables.selection import Selection
from thali.pipeline.study.tables.sheet import Row
from thali.pipeline.study.tables.values import clean, fold_name, is_missing

if TYPE_CHECKING:
    import pandas as pd

TRIAL_ROLES = ("participant", "condition", "response", "trial", "session", "group", "block")


class TrialRows:
    """`shown` are the columns of what people saw, and `words` the levels and other names that the study declares."""

    def __init__(
        self, files: HumanFiles, shown: Sequence[str], words: Collection[str], names: Names | None = None
    ) -> None:
        self.files, self.source, self.tables = files, files.source, list[Records]()
        self._shown, self._words, self._names = shown, Codes(words), names
        self._parts: list[pd.DataFrame] = []
        self.unmapped: dict[str, str] = {}

    def read(self, is_open: Callable[[str], bool] = lambda _: False, targets: Sequence[str] = ()) -> "pd.DataFrame":
        """Every trial, answered or not. Ratings are numbers, and choices still text."""
        import pandas as pd

        shown, response = set(map(fold_name, self._shown)), fold_name(self.source.columns.get("response", "response"))
        # Where the file names the target's levels, it names the choices too.
        by_label = self.source.trials == "choices" and not self.source.recode.get("response")

        def has_open_levels(title: str) -> bool:
            if fold_name(title) == response:
                return by_label and any(map(is_open, targets))
            return names_groups(self.source, title) or (fold_name(title) in shown and is_open(title))

        self.files.read(self._add, self._shown, self._words.declared, has_open_levels)
        self.files.require_responses(len(self._parts))
        return pd.concat(self._parts, ignore_index=True)

    def _add(self, selection: Selection, label: str | None) -> int:
        import pandas as pd

        table, source, answers = selection.table, self.source, self.files.answers
        found = {role: column for role in TRIAL_ROLES if (column := role_column(table, source, role))}
        for role in ("response", *(("participant",) if label is None else ())):
            if role not in found:
                raise lacks(table, role)
        if not self._names and "condition" not in source.columns:
            found.pop("condition", None)
        rows, given = self._trials(selection, found)
        entries = {role: [column(row.entries) for row in rows] for role, column in found.items()}
        part: dict[str, Any] = {"sheet": table.sheet, "table": table.sheet.title, "row": [row.number for row in rows]}
        part |= {"answer": given, "whole": row_hashes(rows), "has_ids": "participant" in found}
        for role in entries.keys() & {"trial", "block"}:
            part[role] = np.array(answers.numbers(selection, part["row"], entries[role], role), int)
        if source.trials == "ratings":
            part["response"] = answers.numbers(selection, part["row"], given, "response")
        part |= {role: list(map(clean, entries[role])) for role in entries.keys() & {"session", "group"}}
        readers: dict[str, Any] = {"participant": functools.partial(self.files.participant, label=label)}
        if self._names:
            readers["condition"] = self._names.condition
        elif "condition" in entries:
            part["stated"] = list(map(clean, entries["condition"]))
        for role, read in readers.items():
            texts: Sequence[str | None] = entries.get(role) or [None] * len(rows)
            known = {}
            for text in dict.fromkeys(texts):
                try:
                    known[text] = read(text)
                except InputError as error:
                    raise InputError(f"{table.sheet.place(rows[texts.index(text)].number)}: {error}") from None
            part[role] = [known[text] for text in texts]
        records = Records(table, rows, source, {}, Codes(()), answers.missing)
        roles = [role for role in doubts.PLAIN_TITLES if role not in found and not (role == "trial" and source.order)]
        unmapped = doubts.unmapped(table, source, roles, [*self._shown, *found])
        part |= {UNUSED + title: records.names(title) for title in unmapped if table.names.count(title) == 1}
        for name, column in covariate_columns(table, source).items():
            part[name] = [clean(column(row.entries)) for row in rows]
        part |= {ORDER + title: records.names(title, "(human.order)") for title in source.order}
        if rows:
            self.unmapped |= {title: role for title, role in unmapped.items() if UNUSED + title in part}
            self._parts.append(pd.DataFrame(part))
            self.tables.append(records)
        return sum(map(bool, given))

    def _trials(
        self, selection: Selection, found: Mapping[str, Callable[[Sequence[str]], str]]
    ) -> tuple[list[Row], list[str]]:
        """The rows that are trials, and their answers. A screen of instructions shows nothing, and asks nothing."""
        table, answer = selection.table, self.files.answers.reader(selection)
        signs = [table.require(title, "(table.columns)") for title in self._shown]
        if not signs:  # on the study's own trials, only a row's place among the others may make it one
            signs = [table.require(title, "(human.order)") for title in self.source.order]
            signs += [found["trial"]] if "trial" in found else []
        is_empty = functools.cache(lambda text: is_missing(text) and not self._words.has(text))
        rows, given = [], []
        for row in selection.rows(self.files.skipped):
            text = answer(found["response"](row.entries))
            if signs and is_empty(text) and all(is_empty(sign(row.entries)) for sign in signs):
                self.files.skipped["with no stimulus and no response"] += 1
            else:
                rows.append(row)
                given.append(text)
        return rows, given

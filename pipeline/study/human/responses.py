"""Human responses to test items, from files as people have them to one tidy table with nothing else in it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from thali.core.study import Condition
from thali.pipeline.errors import InputError, listing
from thali.pipeline.study.human import doubts
from thali.pipeline.study.human.copies import copies, row_hashes
from thali.pipeline.study.human.covariates import covariate_columns, names_groups, typed_covariates
from thali.pipeline.study.human.curves import on_curves
from thali.pipeline.study.human.files import HumanFiles
from thali.pipeline.study.human.layout import ColumnRoles, Slot, find_layout
from thali.pipeline.study.human.names import Names
from thali.pipeline.study.tables.selection import Selection
from thali.pipeline.study.tables.sheet import Row, require_rows
from thali.pipeline.study.tables.source import HumanSource
from thali.pipeline.study.tables.values import clean, fold_name, is_missing, is_summary

if TYPE_CHECKING:
    import pandas as pd

_ORDER = ("participant", "condition", "item", "response", "mean", "se", "n", "options", "x", "group", "block")
_ASKED = ("condition", "item", "options", "x")
_is_missing = lru_cache(100_000)(is_missing)


class _Observation(NamedTuple):
    row: Row
    names: dict[str, Any]  # whose it is, and what it is about
    numbers: dict[str, str]


def read_human(
    source: HumanSource, folder: Path, conditions: Mapping[str, Condition], notes: list[str]
) -> "pd.DataFrame":
    """Responses or means, as Study.human holds them. A relative path starts at `folder`."""
    import pandas as pd

    assert source.path
    if not any(condition.test_names for condition in conditions.values()):
        raise InputError(f"{folder / source.path}: there are human data, but the study has no test items")
    files = HumanFiles(source, folder, notes)
    names = Names(conditions, source.recode, files.codes)
    reader = _ResponseReader(files, names)
    files.read(
        reader.add, names.all_items, [*names.all_items, *conditions, *source.options], partial(names_groups, source)
    )
    files.require_responses(len(reader.columns["condition"]))
    whole = pd.DataFrame(reader.columns)
    frame = whole[[name for name in _ORDER if name in whole]].assign(**typed_covariates(whole, source, notes))
    if "block" in frame:
        frame = frame.astype({"block": int})
    if "x" in frame:
        frame = on_curves(frame, conditions, files)
    files.describe(frame, f" Other entries with no response: {reader.empty_entries:,}." if reader.empty_entries else "")
    notes += [*_unanswered(frame, names), *reader.doubts(whole)]
    return frame


class _ResponseReader:
    def __init__(self, files: HumanFiles, names: Names) -> None:
        self.files, self.names = files, names
        self.columns: dict[str, list[Any]] = defaultdict(list)
        self.empty_entries = 0
        self.unnamed_rows = 0
        self.mean_rows: dict[tuple[str, str], str] = {}
        self.means: bool | None = None
        self.roles: set[str] = set()
        self.unmapped: dict[str, str] = {}
        self.other_ids: dict[str, list[tuple[str, str]]] = defaultdict(list)

    def add(self, selection: Selection, label: str | None) -> int:
        sheet = selection.table.sheet
        layout = find_layout(selection.table, self.files.source, self.names, named_by_file=label is not None)
        if self.means not in (None, layout.means):
            raise InputError(f"{sheet.path}: some of the files hold trials and others hold means")
        observations = list(self._observations(selection, layout, label))
        self.means = layout.means
        self.roles |= layout.roles
        require_rows(sheet.path, len(observations) + len(self.columns["condition"]))
        for role in observations[0].names if observations else ():
            self.columns[role] += [observation.names[role] for observation in observations]
        rows = [observation.row.number for observation in observations]
        for role in ("mean", "se", "n") if layout.means else layout.slots[0].numbers:
            texts = [observation.numbers.get(role, "") for observation in observations]
            self.columns[role] += self.files.answers.numbers(selection, rows, texts, role)
        for name, column in covariate_columns(selection.table, self.files.source).items():
            if layout.means:
                raise InputError(f"{sheet.path}: these are means, and covariates need participants' own responses")
            self.columns[name] += [clean(column(observation.row.entries)) for observation in observations]
        self.columns["row"] += rows
        self.columns["sheet"] += [sheet] * len(rows)
        self.columns["table"] += [sheet.title] * len(rows)
        self.columns["whole"] += row_hashes(observation.row for observation in observations)
        roles = () if layout.means else ("block", "group", *(() if layout.participant else ("participant",)))
        for title, role in doubts.unmapped(selection.table, self.files.source, roles, self.names.all_items).items():
            self.unmapped[title], index = role, selection.table.names.index(title)
            if role == "participant":
                self.other_ids[title] += [(clean(one.row.entries[index]), one.names[role]) for one in observations]
        return len(rows)

    def doubts(self, frame: "pd.DataFrame") -> Iterator[str]:
        if "options" not in frame:
            yield from doubts.off_the_scale(frame, "mean" if self.means else "response")
        if not self.means:
            about = [frame[name].map(tuple) if name == "options" else frame[name] for name in _ASKED if name in frame]
            asked = frame.groupby(about, dropna=False, sort=False).ngroup().to_numpy()
            yield from copies(frame, asked, frame["response"].factorize()[0])
            yield from doubts.short_sessions(frame["participant"]) if "x" not in frame else ()
        yield from doubts.mapped_in_vain(self.files.source, self.roles)
        for title, role in self.unmapped.items():
            pairs = self.other_ids[title]
            yield doubts.other_people(title, *zip(*pairs, strict=True)) if pairs else doubts.not_used(title, role)

    def _observations(self, selection: Selection, layout: ColumnRoles, label: str | None) -> Iterator[_Observation]:
        main, sheet = "mean" if layout.means else "response", selection.table.sheet
        answer = self.files.answers.reader(selection, main)
        for row in selection.rows(self.files.skipped):
            entries = [
                (slot, {role: pick(row.entries) for role, pick in slot.numbers.items()}) for slot in layout.slots
            ]
            given = [(slot, own | {main: answer(own[main])}) for slot, own in entries]
            given = [(slot, own) for slot, own in given if self._is_answer(own[main], slot)]
            if not given:
                self.files.skipped[f"with no {main}"] += 1
                continue
            self.empty_entries += len(entries) - len(given)
            try:
                whose = {} if layout.means else {"participant": self._participant(row, layout, label)}
                if layout.group:
                    whose["group"] = clean(layout.group(row.entries))
                for slot, numbers in given:
                    about = self._choice(row, slot, numbers) if slot.options else self._subject(row, slot)
                    if layout.means:
                        self._require_first_mean(about["condition"], about["item"], sheet.place(row.number))
                    yield _Observation(row, whose | about, numbers)
            except InputError as error:
                raise InputError(f"{sheet.place(row.number)}: {error}") from None

    def _is_answer(self, text: str, slot: Slot) -> bool:
        """A word that usually means none is an answer if an option is spelled just so."""
        return not _is_missing(text) or (bool(slot.options) and (text in slot.options or text in self.names.item_set))

    def _is_offered(self, entry: str) -> bool:
        declared = clean(self.names.recoded("item", entry)) in self.names.item_set
        return declared or not (_is_missing(entry) or self.files.answers.missing.has(entry))

    def _subject(self, row: Row, slot: Slot) -> dict[str, Any]:
        stated = slot.condition(row.entries) if slot.condition else None
        if slot.item is None:
            return {"condition": self.names.condition(stated), "item": None}
        condition, item = self.names.resolve(stated, slot.item(row.entries))
        return {"condition": condition, "item": item}

    def _choice(self, row: Row, slot: Slot, numbers: dict[str, str]) -> dict[str, Any]:
        """The response names an option, or the column that holds one. It becomes that option's position."""
        stated = slot.condition(row.entries) if slot.condition else None
        entries = {title: column(row.entries) for title, column in slot.options.items()}
        offered = {
            title: self.names.resolve(stated, entry) for title, entry in entries.items() if self._is_offered(entry)
        }
        options = [item for _, item in offered.values()]
        if len(set(options)) < max(len(options), 2) or len({condition for condition, _ in offered.values()}) > 1:
            raise InputError(f"expected two or more different options of one condition, not {listing(options)}")
        answer = numbers["response"]
        named = self.names.item(self.names.recoded("item", answer))
        chosen = [
            position
            for position, (title, item) in enumerate(zip(offered, options, strict=True))
            if item == named or fold_name(title) == fold_name(answer)
        ]
        if len(chosen) != 1:
            raise InputError(
                f"the response {clean(answer)[:60]!r} must name one of the options {listing(options)}, or one of "
                f"their columns {listing(offered)}. Map codes to those with human.recode.response."
            )
        numbers["response"] = str(chosen[0])
        return {"condition": next(iter(offered.values()))[0], "item": None, "options": options}

    def _participant(self, row: Row, layout: ColumnRoles, label: str | None) -> str:
        entry = layout.participant(row.entries) if layout.participant else None
        if not layout.wide:
            return self.files.participant(entry, label)
        name = clean(next(filter(None, row.entries)) if entry is None else entry)
        if is_summary(name) and name not in self.names.items:
            raise InputError(f"{name!r} looks like a summary, not a participant. Leave it out with human.drop.")
        if entry is not None:
            return self.files.participant(entry, label)
        if layout.has_row_names:
            self.files.remarks["There is no column of participants, so the row names were taken for them."] = None
            return clean(row.entries[0])
        self.files.remarks["There is no column of participants, so each row is one participant."] = None
        self.unnamed_rows += 1
        return str(self.unnamed_rows)

    def _require_first_mean(self, condition: str, item: str, place: str) -> None:
        if earlier := self.mean_rows.get((condition, item)):
            raise InputError(
                f"a second mean for the item {item!r} of condition {condition!r}; the first is in {earlier}"
            )
        self.mean_rows[condition, item] = place


def _unanswered(frame: "pd.DataFrame", names: Names) -> Iterator[str]:
    if names.are_inputs:
        if absent := [name for name in names.items if not (frame["condition"] == name).any()]:
            yield f"These conditions have no human data: {listing(absent, 5)}."
        return
    asked = frame[["condition", "options"]].explode("options") if "options" in frame else frame[["condition", "item"]]
    rated = set(asked.itertuples(index=False, name=None))
    for condition, items in names.items.items():
        if unrated := [item for item in items if (condition, item) not in rated]:
            yield f"Condition {condition!r} has no human data for {listing(unrated, 5)}."

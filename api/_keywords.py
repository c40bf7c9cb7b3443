"""Short keywords for the common case, as the study and the keys that they stand for."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from thali.conf.schema import Config
from thali.pipeline.errors import InputError, listing, suggestion
from thali.pipeline.study.from_python import as_pandas, described, hold_table, is_table
from thali.pipeline.study.tables.frames import columns_of, entries_of, title_of
from thali.pipeline.study.tables.values import bit_of, fold_name, is_missing, is_word

ROLES = ("participant", "response", "trial", "session", "block", "group")
_DESIGN = ("cues", "outcome")
_COVARIATES = ("covariates", "within")
_OF_A_FIT = ("parameters", "models", "predictors", "likelihood")
KEYWORDS = (*_DESIGN, *ROLES, *_COVARIATES, "scale", "participants", *_OF_A_FIT)
_ALSO_CALLED = {
    **dict.fromkeys(("subject", "subj", "id", "person"), "participant"),
    **dict.fromkeys(("features", "stimuli", "stimulus", "inputs"), "cues"),
    **dict.fromkeys(("target", "feedback", "label", "category"), "outcome"),
    **dict.fromkeys(("choice", "choices", "rating", "ratings"), "response"),
    **dict.fromkeys(("bounds", "params", "priors"), "parameters"),
    **dict.fromkeys(("df", "frame"), "data"),
}
Settings = dict[str, Any]


def refuse_misspelt(keywords: Mapping[str, Any]) -> None:
    known = (*KEYWORDS, *Config.__annotations__, "experiment", "config_dir")
    for name in (name for name in keywords if name not in known and "." not in name):
        if meant := _ALSO_CALLED.get(name) or next(iter(get_close_matches(name, known, 1, 0.8)), None):
            raise InputError(f"unknown keyword {name}=. Did you mean {meant}=?")


def study_settings(keywords: Settings, has_study: bool, verb: str | None, terms: list[str]) -> Settings:
    """Takes its own out of `keywords`. `terms` are the predictors' columns, which must be read."""
    has_design = any(name in keywords for name in _DESIGN)
    if has_design and has_study:
        raise InputError("cues= and outcome= make a study of data=, so leave out either them or the study")
    settings: Settings = {}
    if verb in ("recover", None) and _are_counts(keywords.get("participants")):
        settings["recover.participants"] = keywords.pop("participants")
    if (scale := keywords.pop("scale", None)) is not None and verb not in ("run", "sensitivity"):
        settings["fit.scale"] = scale
    if has_design or (not has_study and keywords.get("data") is not None):
        return settings | _own_trials(keywords, terms) | {"human.trials": "choices" if scale is None else "ratings"}
    trials = _Table(keywords.get("human"), "human")
    # Beside a study, `response` has always chosen the response rule.
    roles = [role for role in ROLES if role != "response" or trials.has(keywords.get(role))]
    people = _People(keywords, trials, roles)
    people.add([name for name in terms if trials.has(name) or people.table.has(name)])
    return settings | people.settings("participant")


class _Table:
    """What is known of a table before it is read. Nothing is, of a file."""

    def __init__(self, given: Any, keyword: str) -> None:
        self.keyword, self.columns = keyword, dict[str, Any]()
        if is_table(given) and (frame := as_pandas(given)).ndim == 2:
            self.columns = {title: column for title, column in columns_of(frame) if title}

    def find(self, name: Any) -> "pd.Series | pd.Index | None":
        if not isinstance(name, str):
            return None
        folded = {fold_name(title): column for title, column in self.columns.items()}
        return self.columns[name] if name in self.columns else folded.get(fold_name(name))

    def has(self, name: Any) -> bool:
        return self.find(name) is not None


class _People:
    """The keywords that name columns of the responses, and the table of participants. They become `human.*` keys."""

    def __init__(self, keywords: Settings, trials: _Table, roles: Sequence[str]) -> None:
        given = {name: keywords.pop(name, None) for name in (*roles, *_COVARIATES)}
        self.kinds = {name: _typed_columns(name, given[name]) for name in _COVARIATES if given[name] is not None}
        self.named = {role: _names(role, given[role]) for role in roles if given[role] is not None}
        self.named |= {name: list(kinds) for name, kinds in self.kinds.items()}
        for role in (role for role in roles if role != "trial" and len(self.named.get(role, [""])) != 1):
            raise InputError(f"{role}= names one column, not {listing(self.named[role])}")
        self.trials, self.ids = trials, self.named.get("participant", ["participant"])[0]
        self.joined = keywords.pop("participants", None)
        self.table = _Table(self.joined, "participants")
        if not (self.joined is None or _is_file(self.joined) or self.table.columns):
            wanted = "a DataFrame with a row for each person, or a file's name"
            raise InputError(f"participants= is {wanted}, not {described(self.joined)}")

    def require(self, named: Mapping[str, Iterable[str]]) -> None:
        """That the columns which these keywords name are there, if all tables are at hand."""
        if not self.trials.columns or _is_file(self.joined):
            return
        tables = [table for table in (self.trials, self.table) if table.columns]
        for keyword, name in ((keyword, name) for keyword, names in named.items() for name in names):
            if not any(table.has(name) or table.has(name.rpartition(".")[0]) for table in tables):
                hint = suggestion(name, [title for table in tables for title in table.columns])
                where = " or ".join(f"{table.keyword}=" for table in tables)
                raise InputError(f"{keyword}= names {name!r}, which is no column of {where}. {hint}")

    def add(self, columns: Iterable[str]) -> None:
        """Those that are not listed, as covariates or as conditions within a person."""
        listed = {fold_name(name) for keyword in _COVARIATES for name in self.named.get(keyword, ())}
        for name in (name for name in columns if fold_name(name) not in listed):
            self.named.setdefault("within" if self._varies(name) else "covariates", []).append(name)

    def _varies(self, name: str) -> bool:
        column, ids = self.trials.find(name), self.trials.find(self.ids)
        if column is None or ids is None:
            return False
        pairs = {pair for pair in zip(entries_of(ids), entries_of(column), strict=True) if not is_missing(pair[1])}
        return len(pairs) > len({person for person, _ in pairs})

    def settings(self, key: str) -> Settings:
        """`key` is the column of the responses by which the participants' table is joined."""
        found: Settings = {} if self.joined is None else {"human.join": [self._join(key)]}
        for keyword, names in self.named.items():
            if keyword in _COVARIATES:
                found[f"human.{keyword}"] = dict.fromkeys(names) | self.kinds.get(keyword, {})
            else:
                found |= {f"human.columns.{keyword}": names[0]} if len(names) == 1 else {"human.order": names}
        return found

    def _join(self, key: str) -> Settings:
        if not self.table.columns:
            return {"path": self.joined, "by": {key: self.ids}}
        theirs = next((name for name in (self.ids, "participant") if self.table.has(name)), self.ids)
        if not self.table.has(theirs) and as_pandas(self.joined).index.dtype.kind in "iu":
            raise InputError(
                f"participants= needs a column of ids, {self.ids!r}. It has {listing(self.table.columns)}."
            )
        return {"path": hold_table(self.joined, "participants"), "by": {key: theirs}}


def _own_trials(keywords: Settings, terms: list[str]) -> Settings:
    data = keywords.pop("data", None)
    if data is None:
        raise InputError("cues= and outcome= name columns of data=, which is missing")
    trials = _Table(data, "data")
    if not (_is_file(data) or trials.columns):
        found = "an empty one" if is_table(data) and as_pandas(data).ndim == 2 else described(data)
        raise InputError(f"data= is a DataFrame with a row for each trial, or a file's name, not {found}")
    has = f" It has {listing(trials.columns)}." if trials.columns else ""
    if any(keywords.get(name) is None for name in _DESIGN):
        raise InputError(f"data= needs cues=[...], the columns that people saw, and outcome=, their feedback.{has}")
    cues, outcome = (_typed_columns(name, keywords.pop(name)) for name in _DESIGN)
    if len(outcome) != 1:
        raise InputError(f"outcome= names one column, not {listing(outcome)}")
    [(target, levels)] = outcome.items()
    people = _People(keywords, trials, ROLES)
    for role, name in (("outcome", target), ("response", people.named.get("response", ["response"])[0])):
        if name in cues:
            raise InputError(f"{name!r} is the {role}, so it can't be one of cues= too")
    if not any(key.startswith("human") for key in keywords):  # those keys may derive or name more columns
        people.require({"cues": cues, "outcome": outcome, **people.named, "predictors": terms})
        for role in (role for role in ROLES[:2] if trials.columns and not (role in people.named or trials.has(role))):
            raise InputError(f"data= has no column {role!r}, so name its own with {role}=.{has}")
    people.add(terms)
    columns = cues | {target: levels or _type_of_outcome(trials.find(target))}
    return {
        "study": {"kind": "table", "table": {"columns": columns, "target": target}},
        "human.path": data if _is_file(data) else hold_table(data, "data"),
        **people.settings(people.ids),
    }


def _are_counts(value: object) -> bool:
    return all(isinstance(one, int | np.integer) for one in (value if isinstance(value, list | tuple) else [value]))


def _is_file(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _typed_columns(keyword: str, given: Any) -> dict[str, Any]:
    """Each with its type or its levels, where a dict gives them."""
    if isinstance(given, Mapping):
        return {title_of(name): kind for name, kind in given.items()}
    return dict.fromkeys(_names(keyword, given))


def _names(keyword: str, given: Any) -> list[str]:
    """One column's name, or several."""
    names = list(given) if isinstance(given, list | tuple | range | pd.Index | np.ndarray) else [given]
    for name in names:
        if not isinstance(name, str | int | np.integer) or isinstance(name, bool):
            example = f", such as {keyword}={name.name!r}" if isinstance(name, pd.Series) and name.name else ""
            raise InputError(f"{keyword}= takes the names of columns{example}, not {described(name)}")
    return list(map(title_of, names))


def _type_of_outcome(column: "pd.Series | pd.Index | None") -> str:
    """Categories are often numbered 1 and 2, which would be taken for amounts."""
    entries = {entry for entry in entries_of(column) if not is_missing(entry)} if column is not None else set()
    are_codes = all(is_word(entry) or entry.lstrip("-").isdecimal() for entry in entries)
    return "categorical" if are_codes and any(bit_of(entry) is None for entry in entries) else "infer"


@contextmanager
def advice_in_keywords(keywords: Mapping[str, Any]) -> Iterator[None]:
    """The readers of tables advise in the keys of a study file, of which one call has none."""
    try:
        yield
    except InputError as error:
        if "cues" not in keywords:
            raise
        text = re.sub(rf"human\.(?:columns\.({'|'.join(ROLES)})|(covariates|within))\b(?!\.\w)=?", r"\1\2=", str(error))
        text = text.replace("say `trials: ratings`", "give scale=(LOW, HIGH) if the responses are ratings")
        text = text.replace("human.order=[block,trial]", "trial=['block', 'trial']")
        raise InputError(text) from None


def columns_in(predictors: Mapping[str, list[str]]) -> list[str]:
    """`arm:age` and `arm*age` each name two."""
    names = (name.strip() for terms in predictors.values() for term in terms for name in re.split("[:*]", term))
    return list(dict.fromkeys(names))

"""A request, composed and checked: what holds for the whole run, the grid, and the setup of any cell."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from thali.conf import schema
from thali.conf.catalogue import key_sections, model_keys
from thali.model import SettingError
from thali.pipeline.config.choice import Cell, Choice, Setup
from thali.pipeline.config.class_source import ClassSource
from thali.pipeline.config.compose import Composer
from thali.pipeline.config.control import with_control
from thali.pipeline.config.grid import Grid
from thali.pipeline.config.meant_bounds import as_meant, doubt_pair
from thali.pipeline.config.request import SECTIONS, Request, flatten, in_section, unflatten
from thali.pipeline.config.sweeps import Sweep, axis_of
from thali.pipeline.config.targets import find_model
from thali.pipeline.config.tuples import takes_bounds
from thali.pipeline.errors import InputError, listing, suggestion
from thali.pipeline.paths import typed_path
from thali.pipeline.study import HumanSource, Study, TableSource, builtin_studies, load_study
from thali.pipeline.study.held import Held
from thali.pipeline.study.loader import UNTITLED

OPERATIONAL = ("out", "shard", "executor", "limits", "slurm", "zip", "grid")  # these say nothing of the results
RUN_WIDE = ("experiment", "study", "human", "data", "scenes", "command", "extend", "control", *SECTIONS, *OPERATIONAL)
LAST_SHARD = "last"  # the job that follows all shards, and does nothing unless they have finished
MOST_LETTERS = 60  # of models' names in a folder's
_OTHER_NAMES = {"lambda": "lam", "λ": "lam", "α": "alpha", "ε": "epsilon", "θ": "theta", "γ": "gamma"}


class Experiment:
    def __init__(self, request: Request) -> None:
        self.request = request
        self._composer = Composer(request.config_dirs)
        self._sources: dict[tuple[str, int], ClassSource] = {}
        self._choices: dict[str, Choice] = {}
        given = {key: value for key, value in request.overrides.items() if key != "zip"}
        given |= {key: list(value) for key, value in given.items() if in_section(key) and isinstance(value, Sweep)}
        swept = {key: value for key, value in given.items() if isinstance(value, Sweep)}
        self._fixed = flatten({key: value for key, value in given.items() if key not in swept})
        _refuse_run_wide(swept, "be swept")

        composed, _ = self._composer.compose(self._groups_in(self._fixed))
        if members := composed["experiments"]:
            raise InputError(f"this is a set of experiments, which only a command line runs. It has {listing(members)}")
        self._own_axes = {key: axis_of(key, values) for key, values in flatten(composed["grid"]).items()}
        _refuse_run_wide(self._own_axes, "be swept")
        sweeps = {key: sweep for key, sweep in (self._own_axes | swept).items() if key not in self._fixed}
        if "zip" in request.overrides:
            zipped = _zipped(request.overrides["zip"])
        else:
            zipped = [[key for key in keys if key not in self._fixed] for keys in _zipped(composed["zip"])]
        self.grid = Grid(sweeps, zipped, self._is_structural, self.choice)
        self.optional_models = [] if "model" in given else [str(name) for name in composed["optional_models"]]
        self._check_keys([*self._fixed, *swept])

        first = self.grid.branches[0][1]
        resolved = first.resolve({})
        self._run_wide = first.settings | dict(resolved)
        self.name: str | None = first.groups.get("experiment")
        self.extend: schema.Extend = first.build("extend", resolved)
        self.executor: schema.ExecutorSettings = first.build("executor", resolved)
        self.limits: schema.Limits = first.build("limits", resolved)
        self.slurm: schema.Slurm = first.build("slurm", resolved)
        self.follows_shards = self._run_wide["shard"] == LAST_SHARD
        self.shard = None if self.follows_shards else _shard(self._run_wide["shard"])
        self.command: str = self._run_wide["command"] or next(filter(self.section, reversed(SECTIONS)), "run")
        if self.command not in ("run", *SECTIONS):
            raise InputError(f"command={self.command}: no such command. {suggestion(self.command, ['run', *SECTIONS])}")
        self.verb = request.verb or self.command
        self._check_extend()
        self._read_tuples()

    def _check_extend(self) -> None:
        if self.extend.most_sweeps is None:
            return
        from thali.analysis.stats.verdicts import HIGHEST_R_HAT, LOWEST_ESS

        if self.verb in ("fit", "recover"):
            raise InputError(
                f"extend.most_sweeps is for `thali run` and `thali sensitivity`. `thali {self.verb}` cannot extend "
                "chains, so set their length with sampler.sweeps."
            )
        looser = "A target can only be stricter than the verdict “converged”."
        if self.extend.r_hat is not None and self.extend.r_hat > HIGHEST_R_HAT:
            raise InputError(f"extend.r_hat must be at most {HIGHEST_R_HAT}, not {self.extend.r_hat:g}. {looser}")
        if self.extend.ess is not None and self.extend.ess < LOWEST_ESS:
            raise InputError(f"extend.ess must be at least {LOWEST_ESS}, not {self.extend.ess:g}. {looser}")

    def _read_tuples(self) -> None:
        """Only a model can say whether a pair of numbers is its bounds, or the value of a key that takes a list."""
        meant = {}
        for place, value in self.request.overrides.items():
            written = self.request.tuples.get(place, value)
            if takes_bounds(place) and isinstance(written, tuple | list):
                key, choices = self.fitted_under(place)
                if (bounds := as_meant(place, key, written, choices)) is not None:
                    meant[place] = bounds
            elif place in self.request.tuples:
                doubt_pair(place, written, self.choices())
        self._run_wide |= meant
        self.request = replace(self.request, overrides={**self.request.overrides, **meant})

    def fitted_under(self, place: str) -> tuple[str, list[Choice]]:
        """The key that a place in `fit` or `sensitivity` sets, and the models for which it does."""
        if not place.startswith("fit.models."):
            return place.split(".", 2)[2], self.choices()
        name, _, key = place.removeprefix("fit.models.").partition(".")
        first = self.grid.branches[0][1]
        return key, [self._choices_in_sections(first).get(f"fit.models.{name}", first)]

    def choices(self) -> list[Choice]:
        """Those that `fit.models` names, or else the grid's."""
        named = self._choices_in_sections(self.grid.branches[0][1])
        return list(named.values()) or [choice for _, choice in self.grid.branches]

    def unset(self, key: str) -> None:
        """Make a key of a command's section null, as if it had been typed so."""
        self._run_wide[key] = None

    def section(self, name: str) -> dict[str, Any]:
        """The settings below `name.`, by the rest of their dotted keys."""
        start = f"{name}."
        return {key.removeprefix(start): value for key, value in self._run_wide.items() if key.startswith(start)}

    @property
    def study(self) -> str:
        name = self._run_wide["study"]
        if isinstance(name, Held):
            return name
        if not name:
            raise InputError("say what to run: experiment=NAME (try experiment=bars), or study=NAME or a study.yaml")
        own = (folder / "study" / file for folder in self.request.config_dirs for file in _study_files(name))
        found = next((str(path) for path in own if not name.endswith(".yaml") and path.is_file()), name)
        inside = typed_path(found) / "study.yaml"
        return str(inside) if found not in builtin_studies() and os.path.isfile(inside) else found  # noqa: PTH113

    @property
    def human(self) -> Mapping[str, Any]:
        return unflatten({key: value for key, value in self._run_wide.items() if key.startswith("human.")}).get(
            "human", {}
        )

    @property
    def data(self) -> Mapping[str, Any]:
        return unflatten({f"data.{key}": value for key, value in self.section("data").items()}).get("data", {})

    def load_study(self) -> Study:
        """Only a plain run shows a control."""
        sources = HumanSource.parse(self.human), TableSource.parse(self.data)
        study = load_study(self.study, *sources, self.section("scenes"), self._run_wide["seed"])
        has_shares = study.choices and study.human is not None and study.human.filter(["item"]).count().any()
        if has_shares and self.verb in ("fit", "recover"):
            raise InputError(
                f"`thali {self.verb}` cannot score the pooled `choices` of the study {study.name}. `thali run` "
                "compares them with people's across a grid."
            )
        return with_control(study, self._run_wide, self._fixed) if self.verb == "run" else replace(study, control=None)

    def out(self, study: Study) -> Path:
        if self._run_wide["out"] == "":
            raise InputError("out is empty: name a folder")
        if self._run_wide["out"]:
            return typed_path(self._run_wide["out"])
        name = self._name_for(study) if isinstance(self.study, Held) and study.name == UNTITLED else study.name
        return Path("runs", self.name or re.sub(r"[^\w-]+", "_", name))

    def _name_for(self, study: Study) -> str:
        """So that two analyses in one notebook don't replace each other's tables."""
        content = hashlib.sha256(b"" if study.human is None else study.human.to_csv(lineterminator="\n").encode())
        for condition in study.conditions.values():
            for objects in filter(None, (condition.train, condition.test)):
                content.update(objects.values.tobytes())
        models = dict.fromkeys(choice.groups["model"] for choice in self.choices())
        return f"{'-'.join([self.verb, *models])[:MOST_LETTERS]}-{content.hexdigest()[:6]}"

    def choice(self, cell: Cell, afresh: tuple[str, ...] = ()) -> Choice:
        """The groups in `afresh` take none of their keys from the request or its experiment."""
        structure = {key: value for key, value in cell.items() if self._is_structural(key)}
        name = repr([*afresh, *((key, value, _held_by(value)) for key, value in structure.items())])
        if name not in self._choices:
            self._choices[name] = self._choose(_outside(afresh, self._fixed) | structure, afresh)
        return self._choices[name]

    def setup(self, cell: Cell) -> Setup:
        """For any values of the keys that may be swept, whether or not they are a cell of the grid."""
        try:
            return self.choice(cell).setup(cell)
        except SettingError as error:
            raise InputError(str(error)) from None

    def changed(self, cell: Cell, overrides: Mapping[str, Any]) -> Cell:
        """The cell with other values, and without the keys that its groups then lack."""
        merged = {**cell, **overrides}
        return self.choice(merged).known(merged)

    def with_target(self, overrides: Mapping[str, Any]) -> dict[str, Any]:
        """So that a model which a side of an effect names replaces the run's, even if that is a user's class."""
        if "model" not in overrides:
            return dict(overrides)
        target = self._composer.compose({"model": overrides["model"]})[0]["model"].get("_target_")
        return {"model._target_": target, **overrides}

    def afresh(self, cell: Cell, overrides: Mapping[str, Any], more: Mapping[str, Any]) -> tuple[Choice, Cell]:
        """The cell under `overrides` and then `more`. A group that `overrides` choose starts from its defaults."""
        groups = _chosen_groups(overrides)
        values = {**_outside(groups, self.choice(cell).resolve(cell)), **overrides, **more}
        return self.choice(values, groups), values

    def check_control(self, cell: Cell, overrides: Mapping[str, Any]) -> None:
        """Refuse what is mistaken in itself. A key that only this cell's model or sampler lacks passes."""
        _refuse_run_wide(overrides, "be set for the control")
        if "response" in overrides:
            raise InputError("the control has the run's response rule, but may set its keys, such as response.gamma")
        choice, values = self.afresh(cell, overrides, {})
        for key in _unknown(overrides, [choice]):
            if key.partition(".")[0] in _chosen_groups(overrides) or not _may_be_anothers(key, [choice]):
                raise InputError(self.unknown_key(key, [choice]))
        try:
            choice.setup(choice.known(values))
        except SettingError as error:
            raise InputError(str(error)) from None

    def check_overrides(self, overrides: Mapping[str, Any]) -> None:
        _refuse_run_wide(overrides, "differ between the sides of an effect")
        choices = [self.choice({**head, **overrides}) for head, _ in self.grid.branches]
        for key in _unknown(overrides, choices):
            if not _may_be_anothers(key, choices):
                raise InputError(self.unknown_key(key, choices))
        for choice in choices:
            choice.build("response", {key: choice.coerce(key, value) for key, value in overrides.items()})

    def lacking(self, cell: Cell, overrides: Mapping[str, Any]) -> list[str]:
        """Those of the overrides' keys that this cell's model, sampler or schedule does not have."""
        return _unknown(overrides, [self.choice({**cell, **overrides})])

    def shared_settings(self) -> dict[str, Any]:
        """Every setting that is not swept and is the same under all choices of groups."""
        first, *others = (self._unswept(choice) for _, choice in self.grid.branches)
        return {key: value for key, value in first.items() if all(key in one and one[key] == value for one in others)}

    def settings_by_choice(self) -> list[dict[str, Any]]:
        """The rest, where groups are swept."""
        shared = self.shared_settings()
        return [
            {**head, **{key: value for key, value in self._unswept(choice).items() if key not in shared}}
            for head, choice in self.grid.branches
            if head
        ]

    def _unswept(self, choice: Choice) -> dict[str, Any]:
        run_wide = {key: value for key, value in self._run_wide.items() if key.partition(".")[0] in RUN_WIDE}
        settings = {**choice.groups, **choice.settings, **run_wide}
        return {key: settings[key] for key in sorted(settings) if key not in self.grid.keys}

    def _is_structural(self, key: str) -> bool:
        return key in self._composer.groups or key.endswith("._target_")

    def _groups_in(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in values.items() if key in self._composer.groups}

    def _choose(self, values: Mapping[str, Any], afresh: tuple[str, ...] = ()) -> Choice:
        if isinstance(own := values.get("model"), Held):  # a class, in a grid of models
            values = {**{key: value for key, value in values.items() if key != "model"}, "model._target_": own.content}
        groups = self._groups_in(values)
        composed, chosen = self._composer.compose(groups)
        if afresh:
            alone, _ = self._composer.compose({group: groups[group] for group in afresh if group in groups})
            composed = composed | {group: alone[group] for group in afresh}
        overrides = {key: value for key, value in values.items() if key not in groups}
        return Choice(composed, chosen, overrides, self._find_model)

    def _find_model(self, target: Any) -> ClassSource:
        if (identity := (str(target), _held_by(target))) not in self._sources:
            self._sources[identity] = find_model(target, (Path.cwd(), *self.request.config_dirs))
        return self._sources[identity]

    def _check_keys(self, typed: Iterable[str]) -> None:
        choices = [choice for _, choice in self.grid.branches]
        if unknown := _unknown(typed, choices):
            named = [*choices, *self._choices_in_sections(choices[0]).values()]
            for key in _unknown(unknown, named):
                raise InputError(self.unknown_key(key, named))
        written = dict.fromkeys([*self._own_axes, *(key for choice in choices for key in choice.written)])
        if not (unknown := _unknown(written, choices)):
            return
        # An experiment's `sampler.sweeps` is no mistake just because the command line has chosen sampler=particle.
        base = {key: value for key, value in self._groups_in(self._fixed).items() if key == "experiment"}
        axes = [(key, sweep) for key, sweep in self._own_axes.items() if self._is_structural(key)]
        own = [self._choose(base), *(self._choose(base | {key: value}) for key, sweep in axes for value in sweep)]
        for key in _unknown(unknown, own):
            groups = choices[0].groups
            files = [f"{group}/{groups[group]}.yaml" for group in ("experiment", key.split(".")[0]) if group in groups]
            raise InputError(f"{' or '.join(files)}: {self.unknown_key(key, choices)}")

    def _choices_in_sections(self, base: Choice) -> dict[str, Choice]:
        """An entry in a command's section may choose its own model or sampler, whose keys can then be typed."""
        entries: dict[str, dict[str, Any]] = {}
        for path, value in base.settings.items():
            entry, _, group = path.removesuffix("._target_").rpartition(".")
            if in_section(entry) and group in self._composer.groups and value is not None:
                entries.setdefault(entry, {})[path.removeprefix(f"{entry}.")] = value
        return {entry: self.choice(own) for entry, own in entries.items()}

    def unknown_key(self, key: str, choices: list[Choice]) -> str:
        every = (name for choice in choices for name in (*self._composer.groups, *choice.settings))
        known = dict.fromkeys(name for name in every if not (in_section(name) or name.startswith("control.")))
        section, _, name = key.rpartition(".")
        name = _OTHER_NAMES.get(name, name)
        chosen = ",".join(dict.fromkeys(choice.groups[section] for choice in choices if section in choice.groups))
        start = f"unknown key {key}" + (f" for {section}={chosen}" if chosen else "")
        siblings = [other for other in known if other.startswith(f"{section}.") and not other.endswith("_target_")]
        if same := [other for other in (*siblings, *known) if other.rpartition(".")[2] == name]:
            return f"{start}. Did you mean {same[0]!r}?"
        if siblings:
            names = [other.removeprefix(f"{section}.") for other in siblings]
            hint = suggestion(name, names).replace("mean '", f"mean '{section}.")
            return f"{start}. {hint}"
        return f"{start}. {suggestion(key, [*known, 'zip'])}"


def _held_by(value: object) -> int:
    """Two classes may have one name."""
    return id(value.content) if isinstance(value, Held) else 0


def _chosen_groups(overrides: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(group for group in ("model", "sampler", "anneal") if {group, f"{group}._target_"} & overrides.keys())


def _outside(groups: tuple[str, ...], values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key.partition(".")[0] not in groups}


def _unknown(keys: Iterable[str], choices: list[Choice]) -> list[str]:
    return [key for key in keys if not any(choice.has(key) for choice in choices)]


def _may_be_anothers(key: str, choices: list[Choice]) -> bool:
    """Whether an effect may have been written for another model or sampler, and is not just misspelled."""
    group, _, name = key.partition(".")
    if group not in ("model", "sampler", "anneal") or name in _OTHER_NAMES:
        return False
    entries = [*(section.entries for section in key_sections().values()), *model_keys().values()]
    built_in = {known for own in entries for entry in own for known in entry.names}
    names = {known.partition(".")[2] for known in built_in.union(*(choice.settings for choice in choices))}
    return key in built_in or not get_close_matches(name, names, cutoff=0.75)


def _refuse_run_wide(keys: Iterable[str], doing: str) -> None:
    for key in keys:
        if key.partition(".")[0] in RUN_WIDE:
            raise InputError(f"{key} holds for a whole run, so it cannot {doing}")


def _study_files(name: str) -> tuple[str, str]:
    return f"{name}.yaml", f"{name}/study.yaml"


def _zipped(given: Any) -> list[list[str]]:
    """One list of keys, or a list of such lists."""
    if isinstance(given, Sweep):
        given = list(given)
    groups = [given] if isinstance(given, list) and all(isinstance(key, str) for key in given) else given
    lists = isinstance(groups, list) and all(isinstance(keys, list) for keys in groups)
    if not (lists and all(isinstance(key, str) for keys in groups for key in keys)):
        raise InputError(f"zip must list swept keys, such as zip=[model.epsilon,model.lam], not {given!r}")
    return groups


def _shard(text: str | None) -> tuple[int, int] | None:
    """Shard n/n is shard 0/n, so that schedulers may count from 0 or from 1."""
    if text is None:
        return None
    parts = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not parts or not int(parts[1]) <= int(parts[2]) > 0:
        raise InputError(f"shard must be i/n with i from 1 to n (or from 0 to n - 1), such as 2/8, not {text!r}")
    return int(parts[1]) % int(parts[2]), int(parts[2])

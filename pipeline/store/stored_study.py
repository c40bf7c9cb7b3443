"""A study as `plan.json` holds it. The names here are the stored ones, whatever the classes call their fields.

A key that an older plan lacks takes its default. Arrays are left for the caller to write, and are read by their names.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from thali.core.objects import ARGUMENTS, Column, Domain, Objects, Relation
from thali.core.study import RESPONSE, Condition, Control, Effect, Side, Study

if TYPE_CHECKING:
    import pandas as pd

Described = Mapping[str, Any]
ReadArray = Callable[[Any], Any]  # from an array's stored name to the array, and from None to None

_TEXTS = ("kind", "title", "description", "citation")
_SUBJECT = ("constant", "trial", "level", "pattern", "match", "ignore", "truth", "partition")
_STANDARDS = ("least_size", "by_construction")


def describe_study(study: Study) -> dict[str, Any]:
    """All but the human responses, which are a table of their own, and the published cell, which the plan numbers."""
    return {
        "name": study.name,
        "conditions": {name: _describe_condition(condition) for name, condition in study.conditions.items()},
        "effects": {name: _describe_effect(effect) for name, effect in study.effects.items()},
        **{name: getattr(study, name) for name in _TEXTS},
        "notes": study.notes,
        "warnings": study.warnings,
        "published_fit": study.published.get("fit", {}),
        "patterns": study.patterns,
        "control": study.control and {"overrides": study.control.overrides, "untried": study.control.untried},
    }


def restore_study(described: Described, human: "pd.DataFrame | None", read: ReadArray) -> Study:
    study = Study(described["name"], {}, **{name: described[name] for name in _TEXTS if name in described})
    return replace(
        study,
        conditions={name: _restore_condition(own, study.kind, read) for name, own in described["conditions"].items()},
        human=human,
        effects={name: _restore_effect(own) for name, own in described.get("effects", {}).items()},
        published={"fit": described["published_fit"]} if described.get("published_fit") else {},
        notes=tuple(described.get("notes", ())),
        warnings=tuple(described.get("warnings", ())),
        patterns=_arrays(described.get("patterns", {}), read),
        control=Control(control["overrides"], control["untried"]) if (control := described.get("control")) else None,
    )


def _arrays(names: Mapping[str, str], read: ReadArray) -> dict[str, np.ndarray]:
    return {key: read(name) for key, name in names.items()}


def _describe_condition(condition: Condition) -> dict[str, Any]:
    train, test = condition.train, condition.test
    return {
        "train": train.values,
        "train_names": train.names,
        "test": None if test is None else test.values,
        "test_names": condition.test_names,
        "columns": [column._asdict() for column in train.columns],
        "targets": train.targets,
        "labels": train.labels,
        "test_labels": None if test is None else test.labels,
        "categories": train.categories,
        "domains": [domain._asdict() for domain in train.domains],
        "relations": [relation._asdict() for relation in train.relations],
        "extends": None if test is None else test.extends,
        "truth": condition.truth,
        "truth_of": condition.truth_of,
        "held_out": condition.held_out,
        "fold_of": condition.fold_of,
        **({"tile": train.tile} if train.tile else {}),
        **({"test_kind": ARGUMENTS} if condition.has_arguments else {}),
        **{name: value for name in ("choices", "replicate_of") if (value := getattr(condition, name))},
    }


def _restore_condition(stored: Described, kind: str, read: ReadArray) -> Condition:
    train = Objects(
        read(stored["train"]),
        tuple(stored["train_names"]),
        kind,
        columns=tuple(Column(own["name"], own["type"], tuple(own["levels"])) for own in stored.get("columns", ())),
        targets=tuple(stored.get("targets", ())),
        labels=read(stored.get("labels")),
        categories=tuple(stored.get("categories", ())),
        domains=tuple(Domain(own["name"], tuple(own["entities"])) for own in stored.get("domains", ())),
        relations=tuple(Relation(own["name"], tuple(own["domains"])) for own in stored.get("relations", ())),
        tile=stored.get("tile"),
    )
    test = None
    if stored.get("test_kind") == ARGUMENTS:
        test = Objects(read(stored["test"]), tuple(stored["test_names"]), ARGUMENTS)
    elif stored.get("test") is not None:
        test = replace(
            train,
            values=read(stored["test"]),
            names=tuple(stored["test_names"]),
            labels=read(stored.get("test_labels")),
            extends=read(stored.get("extends")),
        )
    truth, choices = (_arrays(stored.get(name, {}), read) for name in ("truth", "choices"))
    plain = {name: stored[name] for name in ("truth_of", "held_out", "fold_of", "replicate_of") if name in stored}
    return Condition(train, test, truth, choices=choices, **plain)


def _describe_effect(effect: Effect) -> dict[str, Any]:
    return {
        "greater": _describe_side(effect.greater),
        "than": _describe_side(effect.than),
        "description": effect.description,
        "also": list(map(_describe_effect, effect.also)),
        **{name: getattr(effect, name) for name in _STANDARDS},
    }


def _restore_effect(stored: Described) -> Effect:
    greater, than = _restore_side(stored["greater"]), _restore_side(stored["than"])
    also = tuple(map(_restore_effect, stored.get("also", ())))
    standards = {name: stored[name] for name in _STANDARDS if name in stored}
    return Effect(greater, than, stored.get("description", ""), also, **standards)


def _describe_side(side: Side) -> dict[str, Any]:
    return {
        **{name: getattr(side, name) for name in (*_SUBJECT, "condition", "quantity", "item", "variant")},
        "response": side.response_overrides,
        "parts": list(map(_describe_side, side.parts)),
        **({"replicates": side.replicates} if side.replicates else {}),
    }


def _restore_side(stored: Described) -> Side:
    response = {RESPONSE + name: value for name, value in stored.get("response", {}).items()}
    return Side(
        stored["condition"],
        stored.get("item"),
        stored["quantity"],
        _overrides_of(stored.get("variant", "")) | response,
        tuple(map(_restore_side, stored.get("parts", ()))),
        tuple(stored.get("replicates", ())),
        **{name: stored[name] for name in _SUBJECT if name in stored},
    )


def _overrides_of(variant: str) -> dict[str, object]:
    """Overrides that have this name, with their values as text. A word that can't be the next key is of a value."""
    overrides: dict[str, object] = {}
    last = ""
    for word in variant.split(" ") if variant else ():
        key, equals, value = word.partition("=")
        if equals and key > last and not key.startswith(RESPONSE):
            overrides[last := key] = value
        else:
            overrides[last] = f"{overrides[last]} {word}"
    return overrides

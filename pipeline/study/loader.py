"""From a study file to a Study. Built-in studies are folders under conf/study, and take the same road."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from thali.model.protocol import Objects
from thali.pipeline.errors import InputError, listing, suggestion
from thali.pipeline.study.cells import clean
from thali.pipeline.study.effects import overrides, read_effect
from thali.pipeline.study.fields import Field, parse_yaml
from thali.pipeline.study.files import decode, locate, read_bytes
from thali.pipeline.study.human import read_human
from thali.pipeline.study.images import read_images
from thali.pipeline.study.source import HumanSource
from thali.pipeline.study.types import Condition, Study

if TYPE_CHECKING:
    import pandas as pd

# Takes each `train:`, each `test:`, the settings under the kind's own key, the study's folder and the notes so far.
StimulusReader = Callable[[Sequence[Field], Sequence[Field], Field, Path, list[str]], list[Objects]]

KINDS = ("images", "table", "relation", "function")
READERS: dict[str, StimulusReader] = {"images": read_images}
MAX_STUDY_FILE_BYTES = 2_000_000
_PROSE = ("name", "title", "description", "citation")
_KEYS = (*_PROSE, "kind", *READERS, "conditions", "test", "human", "effects", "published")


def builtin_studies() -> list[str]:
    return sorted(path.parent.name for path in _builtin_folder().glob("*/study.yaml"))


def load_study(name_or_path: str, human: HumanSource | None = None) -> Study:
    """A built-in study by name, or the study in a .yaml file. `human` overrides the study's own `human:` key by key."""
    path = _study_file(str(name_or_path))
    data = read_bytes(path)
    if len(data) > MAX_STUDY_FILE_BYTES:
        raise InputError(f"{path}: a study file may hold at most {MAX_STUDY_FILE_BYTES // 10**6} MB")
    notes: list[str] = []
    root = parse_yaml(decode(data, path, notes), path)
    given = root.keys(_KEYS, required=("conditions",))
    kind = given["kind"].choice(KINDS) if "kind" in given else "images"
    if kind not in READERS:
        raise given["kind"].error(
            f"no model takes a study of kind {kind!r} yet; the kinds that work: {listing(READERS)}"
        )
    prose = {key: clean(given[key].text()) if key in given else "" for key in _PROSE}
    conditions = _conditions(given, READERS[kind], given.get(kind, Field(None, kind, str(path))), path.parent, notes)
    effects = _named(given["effects"]) if "effects" in given else {}
    return Study(
        name=prose["name"] or (path.resolve().parent.name if path.stem == "study" else path.stem),
        kind=kind,
        title=prose["title"],
        description=prose["description"],
        citation=prose["citation"],
        conditions=conditions,
        effects={name: read_effect(field, conditions) for name, field in effects.items()},
        published=_published(given["published"]) if "published" in given else {},
        human=_human(given.get("human"), human or HumanSource(), path.parent, conditions, notes),
        notes=tuple(dict.fromkeys(notes)),
    )


def _builtin_folder() -> Path:
    return Path(str(files("thali.conf"))) / "study"


def _study_file(name: str) -> Path:
    if name.lower().endswith((".yaml", ".yml")):
        return locate(name, Path())
    if name not in builtin_studies():
        raise InputError(
            f"study: no built-in study {name!r}. {suggestion(name, builtin_studies())} "
            "For a study of your own, give the path of its .yaml file."
        )
    return _builtin_folder() / name / "study.yaml"


def _named(field: Field) -> dict[str, Field]:
    named: dict[str, Field] = {}
    for name, inner in field.entries().items():
        if not clean(name) or clean(name) in named:
            raise inner.error("the name is empty, or is given twice")
        named[clean(name)] = inner
    return named


def _conditions(
    given: Mapping[str, Field], read: StimulusReader, settings: Field, folder: Path, notes: list[str]
) -> dict[str, Condition]:
    specs = {name: field.keys(("train", "test"), ("train",)) for name, field in _named(given["conditions"]).items()}
    if not specs:
        raise given["conditions"].error("there must be at least one")
    test_of = {name: field for name, spec in specs.items() if (field := spec.get("test", given.get("test")))}
    tests = {id(field): field for field in test_of.values()}  # shared items are read once
    objects = read([spec["train"] for spec in specs.values()], list(tests.values()), settings, folder, notes)
    items = dict(zip(tests, objects[len(specs) :], strict=True))
    for key, field in tests.items():
        if "" in items[key].names:
            raise field.error(f"test item {items[key].names.index('') + 1} (counting from 1) has no name")
        if twice := [name for name, count in Counter(items[key].names).items() if count > 1]:
            raise field.error(f"test items must have different names, but these repeat: {listing(twice)}")
    return {
        name: Condition(train, items[id(test_of[name])] if name in test_of else None)
        for name, train in zip(specs, objects, strict=False)
    }


def _published(field: Field) -> dict[str, dict[str, object]]:
    given = field.keys(("cell", "fit"))
    published = {"cell": overrides(given["cell"])} if "cell" in given else {}
    if "fit" in given:
        statistics = given["fit"].keys(("pearson_r", "spearman_rho", "rmse"))
        published["fit"] = {name: value.number() for name, value in statistics.items()}
    return published


def _human(
    field: Field | None, override: HumanSource, folder: Path, conditions: Mapping[str, Condition], notes: list[str]
) -> "pd.DataFrame | None":
    own = HumanSource()
    if field:
        own = HumanSource.parse(field) if isinstance(field.value, dict) else HumanSource(field.text())
    source = own.overridden_by(override)
    if source.path:
        return read_human(source, Path() if override.path else folder, conditions, notes)
    if override != HumanSource():
        raise InputError("human.path is needed: the study has no human data for the other human.* keys to describe")
    if own != HumanSource():
        notes.append("The study says how to read human data but not where they are. Give human.path to fit them.")
    return None

"""From a study file to a Study. Built-in studies are folders under conf/study, and take the same road."""

from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from thali.core.study import Condition, Study
from thali.pipeline.errors import InputError, listing, suggestion
from thali.pipeline.study.choices import as_shares, choices_as_items, with_choices
from thali.pipeline.study.effects import overrides, read_control, read_effect, read_least_size
from thali.pipeline.study.fields import Field, parse_yaml
from thali.pipeline.study.from_python import PLACE
from thali.pipeline.study.held import Held
from thali.pipeline.study.human.files import HumanFiles
from thali.pipeline.study.human.responses import read_human
from thali.pipeline.study.human.trials import read_own_trials, read_trials
from thali.pipeline.study.naming import by_name
from thali.pipeline.study.references import named_patterns, with_truth
from thali.pipeline.study.scenes.conditions import generate_conditions, has_inventories
from thali.pipeline.study.slips import Slip
from thali.pipeline.study.stimuli.arguments import with_arguments
from thali.pipeline.study.stimuli.design import Built, ConditionSpec
from thali.pipeline.study.stimuli.function import read_functions
from thali.pipeline.study.stimuli.images import read_image_conditions
from thali.pipeline.study.stimuli.relation import read_relations
from thali.pipeline.study.stimuli.similarity import read_similarities
from thali.pipeline.study.stimuli.table import read_tables
from thali.pipeline.study.tables.files import decode, locate, read_bytes
from thali.pipeline.study.tables.records import Located, Sources
from thali.pipeline.study.tables.source import HumanSource, TableSource
from thali.pipeline.study.tables.values import clean

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

_ROW_READERS = {
    "table": read_tables,
    "relation": read_relations,
    "function": read_functions,
    "similarity": read_similarities,
}
KINDS = ("images", *_ROW_READERS)
MAX_STUDY_FILE_BYTES = 2_000_000
UNTITLED = "untitled"  # the name of a dict that gives none
_PROSE = ("name", "title", "description", "citation")
_OF_EFFECTS = ("effects", "least_size", "control")
_OF_STIMULI = ("data", "scenes", "conditions", "test", "arguments", "categories", "choices", "patterns")
_KEYS = (*_PROSE, "kind", *KINDS, *_OF_STIMULI, "human", *_OF_EFFECTS, "published")
Source = TypeVar("Source", bound=TableSource)


def builtin_studies() -> list[str]:
    return sorted(path.parent.name for path in _builtin_folder().glob("*/study.yaml"))


def load_study(
    name_or_path: str,
    human: HumanSource | None = None,
    data: TableSource | None = None,
    scenes: Mapping[str, object] | None = None,
    seed: int = 0,
) -> Study:
    """A built-in study's name, a .yaml file, or a held `study_field`.

    `human`, `data` and `scenes` override its own, by key. `seed` is for generated scenes that have none.
    """
    notes: list[str] = []
    if isinstance(name_or_path, Held):
        path, root, usual_name = Path(PLACE), name_or_path.content, UNTITLED
    else:
        path = _study_file(str(name_or_path))
        root, usual_name = _parse(path, notes), path.resolve().parent.name if path.stem == "study" else path.stem
    given = root.keys(_KEYS)
    kind = _kind(given)
    people, people_folder = _source(given.get("human"), human or HumanSource(), path.parent)
    rows, rows_folder = _source(given.get("data"), data or TableSource(), path.parent)
    sources = Sources(path, Located(rows, rows_folder), Located(people, people_folder), notes)
    settings = given.get(kind, Field(None, kind, str(path)))
    people.require_one_design()
    if has_inventories(given):
        _require_generated(root, given, kind)
        built = generate_conditions(given, Field.of(scenes or {}, "scenes"), seed, settings, sources)
        patterns, trials = dict[str, "np.ndarray"](), None
    elif scenes:
        raise InputError(f"scenes.{next(iter(scenes))}: {path} generates no scenes, so it would not be used")
    else:
        built, patterns, trials = _stimuli(root, given, settings, sources, people)
    built, strengths = with_arguments(built, given.get("categories"), sources)
    conditions = _conditions(built, sources, given.get("choices"))
    if data and data.path and "data" not in sources.used:
        raise InputError(f"data.path: {path} names all its own files, so it would not be read")
    prose = {key: clean(given[key].text()) if key in given else "" for key in _PROSE}
    effects = by_name(given["effects"]) if "effects" in given else {}
    least_size = read_least_size(given["least_size"]) if "least_size" in given else 0.0
    if trials is None:
        trials = _human(people, people_folder, human or HumanSource(), conditions, notes)
    if strengths is not None and trials is not None:
        notes.append("The study has human data, so the arguments' own column `strength` is not used.")
    notes += sources.codes.notes()
    return Study(
        name=prose["name"] or usual_name,
        kind=kind,
        title=prose["title"],
        description=prose["description"],
        citation=prose["citation"],
        conditions=conditions,
        effects={name: read_effect(field, conditions, patterns, least_size) for name, field in effects.items()},
        published=_published(given["published"]) if "published" in given else {},
        human=strengths if trials is None else trials,
        patterns=patterns,
        notes=tuple(dict.fromkeys(map(str, notes))),
        warnings=tuple(dict.fromkeys(str(text) for text in notes if isinstance(text, Slip))),
        control=read_control(given["control"]) if "control" in given else None,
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


def _parse(path: Path, notes: list[str]) -> Field:
    content = read_bytes(path)
    if len(content) > MAX_STUDY_FILE_BYTES:
        raise InputError(f"{path}: a study file may hold at most {MAX_STUDY_FILE_BYTES // 10**6} MB")
    return parse_yaml(decode(content, path, notes), path)


def _kind(given: Mapping[str, Field]) -> str:
    kind = given["kind"].choice(KINDS) if "kind" in given else "images"
    for key, owner in (*zip(KINDS, KINDS, strict=True), ("patterns", "images")):
        if key in given and owner != kind:
            raise given[key].error(f"belongs to a study of `kind: {owner}`, and this one's kind is {kind}")
    return kind


def _require_generated(root: Field, given: Mapping[str, Field], kind: str) -> None:
    if kind != "images":
        raise given["kind"].error("scenes that are generated from `chunks` make a study of `kind: images`")
    if "conditions" not in given or not given["conditions"].mapping():
        raise root.error("`conditions` is missing")


def _source(field: Field | None, override: Source, folder: Path) -> tuple[Source, Path]:
    """With the folder at which its path starts."""
    own = type(override).parse(field or {})
    return own.overridden_by(override), Path() if override.path else folder


def _stimuli(
    root: Field, given: Mapping[str, Field], settings: Field, sources: Sources, people: HumanSource
) -> "tuple[list[Built], dict[str, np.ndarray], pd.DataFrame | None]":
    """The conditions and patterns; and the responses too, where people's own trials make the conditions."""
    kind, has_data = settings.key, "data" in given or sources.has_data
    if people.trials and "conditions" not in given and not has_data:
        if kind != "table":
            raise root.error(
                "`conditions` is missing: people's own trials can make them only in a study of `kind: table`"
            )
        if "arguments" in given:
            raise given["arguments"].error("they need `conditions` or `data`, whose training objects they name")
        files = HumanFiles(people, sources.file("human")[1], sources.notes)
        built, trials = read_own_trials(files, settings, given.get("test"), sources)
        return built, {}, trials
    designs = _designs(root, given, has_data)
    if kind != "images":
        return _ROW_READERS[kind](designs, settings, sources), {}, None
    built, images = read_image_conditions(designs, given.get("patterns"), settings, sources)
    return built, named_patterns(given["patterns"], images) if images else {}, None


def _designs(root: Field, given: Mapping[str, Field], has_data: bool) -> list[ConditionSpec]:
    if "conditions" not in given and not has_data:
        raise root.error("`conditions` is missing")
    fields = by_name(given["conditions"]) if "conditions" in given else {"all": Field(None, place=root.place)}
    if not fields:
        raise given["conditions"].error("there must be at least one")
    designs = []
    for name, field in fields.items():
        keys = ("train", "test", "arguments", "for_each", "truth", "choices")
        spec = field.keys(keys, () if has_data else ("train",))
        train = spec.get("train", Field({}, "data", field.place))
        for_each = spec["for_each"].text() if "for_each" in spec else None
        asked = spec if spec.keys() & {"test", "arguments"} else given
        more = {"truth": spec.get("truth"), "arguments": asked.get("arguments"), "choices": spec.get("choices")}
        designs.append(ConditionSpec(name, train, asked.get("test"), for_each, **more))
    return designs


def _conditions(built: Sequence[Built], sources: Sources, shared_choices: Field | None) -> dict[str, Condition]:
    conditions: dict[str, Condition] = {}
    for design, condition in built:
        if design.name in conditions:
            raise design.train.error(f"two conditions are called {design.name!r}")
        names, field = condition.test.names if condition.test else (), design.test or design.train
        if "" in names:
            raise field.error(f"test item {names.index('') + 1} (counting from 1) has no name")
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise field.error(f"test items must have different names, but these repeat: {listing(twice)}")
        if choices := design.choices or shared_choices:
            condition = with_choices(condition, design.name, choices)
        conditions[design.name] = with_truth(condition, design.truth, sources) if design.truth else condition
    return conditions


def _published(field: Field) -> dict[str, dict[str, object]]:
    given = field.keys(("cell", "fit"))
    published = {"cell": overrides(given["cell"])} if "cell" in given else {}
    if "fit" in given:
        statistics = given["fit"].keys(("pearson_r", "spearman_rho", "rmse"))
        published["fit"] = {name: value.number() for name, value in statistics.items()}
    return published


def _human(
    source: HumanSource, folder: Path, override: HumanSource, conditions: Mapping[str, Condition], notes: list[str]
) -> "pd.DataFrame | None":
    if source.path and source.trials:
        return read_trials(HumanFiles(source, folder, notes), conditions)
    if source.path and not source.options and (asked := choices_as_items(conditions)):
        return as_shares(read_human(source, folder, asked, notes), folder / source.path, notes)
    if source.path:
        return read_human(source, folder, conditions, notes)
    if override != HumanSource():
        raise InputError("human.path is needed: the study has no human data for the other human.* keys to describe")
    if source != HumanSource():
        notes.append("The study says how to read human data but not where they are. Give human.path to fit them.")
    return None

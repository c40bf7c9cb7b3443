"""Runs of a learner in machine code. The types of its attributes are those that the rehearsal saw."""

import copy
import dataclasses
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Self

import numba
import numpy as np
from numba import types
from numba.core.errors import NumbaWarning
from numba.core.registry import cpu_target

from thali.core.validate import SettingError
from thali.model.inference import program as loops
from thali.model.inference.program import Program
from thali.model.inference.reach import Reach
from thali.model.inference.rehearsal import Seen
from thali.model.inference.runs import LearnerRuns, Shapes, at_settings, attributes_of
from thali.model.inference.state_type import StateType
from thali.model.jit.mode import MODE, JitMode
from thali.model.protocol import Arrays
from thali.model.trials import TrialSequence

_VECTOR = re.compile("Sequence|list|tuple|ndarray|Array")
_PLAIN_PYTHON = "or remove compiled = True to run it as plain Python"


class _Built(NamedTuple):
    program: Program
    passed: dict[str, np.ndarray]  # an example of each attribute that Python hands over, for its type


_built: dict[tuple, _Built] = {}


def program_for(learner: Any, reach: Reach, seen: Seen, trials: TrialSequence) -> _Built | None:
    """Compiled, or loaded from the cache. None where Numba is switched off."""
    if MODE is JitMode.INTERPRETED:
        return None
    attributes = {name: own for name, own in attributes_of(learner, reach).items() if name in reach.mentioned}
    optional = {field.name: str(field.type) for field in dataclasses.fields(learner) if _may_be_none(field)}
    for name in (name for name, value in attributes.items() if value is None and name in optional):
        attributes[name] = _example(optional[name])
    constants = {name: own for name, own in attributes.items() if own is None or isinstance(own, str)}
    passed = {name: np.array(own) for name, own in attributes.items() if name not in constants}
    kinds = [(name, own.dtype, own.ndim, name in optional) for name, own in passed.items()]
    key = (reach.digest, *learner.inner, *constants.items(), *kinds)
    if key not in _built:
        fields = _field_types(reach, {name: [_as_held(own)] for name, own in attributes.items()}, seen)
        fields |= {
            name: types.Optional(getattr(fields[name], "type", fields[name])) for name in optional if name in passed
        }
        _built[key] = _build(learner, reach, trials, fields, constants, passed)
    return _built[key]


def _as_held(value: Any) -> Any:
    return np.array(value) if isinstance(value, list | tuple | np.ndarray) else value


def _dimensions(kind: Any) -> int:
    """Of an array, or of one that may be None. A number has none."""
    return getattr(getattr(kind, "type", kind), "ndim", 0)


def _may_be_none(field: dataclasses.Field) -> bool:
    return field.default is None or bool(re.search("None|Optional", str(field.type)))


def _example(annotation: str) -> Any:
    """What a parameter that is None would otherwise be, so that both share one program."""
    number = 0 if re.search(r"\bint\b", annotation) else 0.0
    return None if re.search(r"\bstr\b", annotation) else np.array([number]) if _VECTOR.search(annotation) else number


def _field_types(reach: Reach, before: Seen, seen: Seen) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name in sorted((before | seen).keys() & reach.mentioned):
        values = before.get(name, []) + (seen.get(name, []) if name in reach.assigned or name not in before else [])
        kinds = list(dict.fromkeys(_type_of(reach, name, value) for value in values))
        fields[name] = cpu_target.typing_context.unify_types(*kinds)
        if fields[name] is None:
            raise SettingError(
                f"model: in a compiled learner an attribute keeps its type, and self.{name} of {reach.name} is first "
                f"{kinds[0]} and later {kinds[-1]}. Start it as what it becomes, {_PLAIN_PYTHON}"
            )
    return fields


def _type_of(reach: Reach, name: str, value: Any) -> Any:
    def is_fixed(own: Any) -> bool:
        if isinstance(own, tuple):
            return all(map(is_fixed, own))
        return not own.flags.writeable if isinstance(own, np.ndarray) else own is None or np.isscalar(own)

    if isinstance(value, np.ndarray | np.random.Generator) or is_fixed(value):
        with suppress(ValueError, numba.core.errors.NumbaError):
            return numba.typeof(value)
    raise SettingError(
        f"model: a compiled learner keeps numbers and arrays of numbers, and self.{name} of {reach.name} is a "
        f"{type(value).__name__}. Make it an array with room for design.n_trials entries, {_PLAIN_PYTHON}"
    )


def _glue(learner: Any, reach: Reach, fields: dict[str, Any], constants: dict[str, Any], passed: Arrays) -> str:
    load = [f"self.{name} = np.nan" for name in learner.inner if fields.get(name) == types.float64]
    load += [f"self.{name} = {value!r}" for name, value in constants.items()] + ["self.rng = rng"] * reach.is_random
    for place, (name, example) in enumerate(passed.items()):
        guard = f"if given[{place}]: " if isinstance(fields[name], types.Optional) else ""
        load.append(
            f"{guard}self.{name} = columns[{place}][run % len(columns[{place}])]{'.copy()' if example.ndim else ''}"
        )
    record = [f"_write_inner(self.{name}, inner, ends[{i}], ends[{i + 1}])" for i, name in enumerate(learner.inner)]
    separate = [
        f"if self.{name} is not None: self.{name} = self.{name}.copy()"
        for name, kind in fields.items()
        if isinstance(own := getattr(kind, "type", kind), types.Array)
        and (own.mutable or name in reach.assigned_on_trials)
    ]
    methods = {"_load(self, columns, given, run, rng)": load, "_record(self, ends, inner)": record}
    methods["_separate(self)"] = separate
    methods["_measure(self, sizes)"] = [
        f"if self.{name} is not None: sizes[{place}, {axis}] = self.{name}.shape[{axis}]"
        for place, name in enumerate(learner.inner)
        for axis in range(_dimensions(fields.get(name)))
    ]
    return "".join("\n    ".join([f"def {head}:", *lines, "return\n"]) for head, lines in methods.items())


def _build(
    learner: Any, reach: Reach, trials: TrialSequence, fields: dict[str, Any], constants: dict[str, Any], passed: Arrays
) -> _Built:
    """A branch that the rehearsal did not take may need a wider field, as for a fraction. It is then tried again."""
    while True:
        built = _Built(Program(reach, fields, _glue(learner, reach, fields, constants, passed)), passed)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", NumbaWarning)
                runs = CompiledRuns(built, learner, reach, trials, 0, np.random.default_rng(0), {})
                runs.measure(learner.inner)
                runs.forecasts(trials)
                runs.select(np.zeros(0, int))
            return built
        except Exception as error:  # Numba reports what it can't compile with errors of many types
            if not built.program.layout.wider:
                raise SettingError(_not_compiled(reach, built.program, trials, error)) from None
            fields = fields | built.program.layout.wider


def _not_compiled(reach: Reach, program: Program, trials: TrialSequence, error: Exception) -> str:
    """Numba's message runs to pages, and is plainest for the method by itself."""
    state, cues, culprit = StateType(program.layout, False), numba.typeof(trials.cues[0]), reach.name
    arguments = {"start": (numba.typeof(trials.design),), "forecast": (cues,), "update": (cues, types.int64)}
    for method, own in arguments.items():
        try:
            program.layout.methods[method].compile((state, *own))
        except Exception as its_error:
            culprit, error = f"{reach.name}.{method}", its_error
            break
    text = re.sub(r"\x1b\[[0-9;]*m|Function\(<[\w -]+? (\S+)(?: at 0x\w+)?>\)", r"\1", str(error))
    lines = [line.strip() for line in text.splitlines() if line.strip() and "mode pipeline" not in line]
    reason = " ".join(lines[:2]) if lines and lines[0].endswith(":") else "".join(lines[:1])
    if unknown := re.search(r"Unknown attribute '(\w+)' of type Learner_|setattr: \(Learner_\w+\)\.(\w+)", reason):
        reason = f"self.{unknown[1] or unknown[2]} needs a first value in start"
    if "super" in reach.mentioned:
        reason = "it calls super(). Name the class instead, as in Base.update(self, cues, outcome)"
    files = "|".join(re.escape(own.__code__.co_filename) for own in reach.functions)
    place = re.search(rf"at ({files}) \((\d+)\)", text) or re.search(r'File "(.+)", line (\d+)', text)
    where = f" ({place[1]}, line {place[2]})" if place else ""
    return f"model: Numba cannot compile {culprit}{where}: {reason.rstrip('.')[:300]}. Rewrite that, {_PLAIN_PYTHON}"


def _columns(learner: Any, reach: Reach, passed: Arrays, varied: Arrays) -> tuple[tuple, np.ndarray]:
    """Each attribute's value in each run, or its one value in all; and whether it is other than None."""
    values, finish = attributes_of(learner, reach), getattr(learner, "__post_init__", None)
    # Thali's own constructors only check their arguments. Another may work out something from them.
    if varied and finish and not (finish.__module__ or "").startswith("thali."):
        each = at_settings(learner, varied)
        rows = {name: [getattr(own, name) for own in each] for name in passed}
        varied = {name: np.array(own) for name, own in rows.items() if own[0] is not None}
    columns = []
    for name, example in passed.items():
        own = np.asarray(varied[name] if name in varied else [example if values[name] is None else values[name]])
        columns.append(np.array(own.round() if example.dtype.kind == "i" else own, example.dtype, order="C"))
    return tuple(columns), np.array([name in varied or values[name] is not None for name in passed], bool)


class CompiledRuns(LearnerRuns):
    _slots: np.ndarray | None = None

    def __init__(
        self,
        built: _Built,
        learner: Any,
        reach: Reach,
        trials: TrialSequence,
        count: int,
        rng: np.random.Generator | None,
        varied: Arrays,
    ) -> None:
        super().__init__(reach, trials, count, varied)
        self._fields = built.program.layout.fields
        self._loop, self._release = built.program.loop, built.program.loop(loops.release)
        self._shown = [trials.cues]  # a run may hold an uncounted view of any of them
        columns = _columns(learner, reach, built.passed, varied)
        with self._explained():
            self._slots = self._loop(loops.begin)(count, *columns, trials.design, rng if reach.is_random else None)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except IndexError:
            advice = "To see the line, remove compiled = True"
            raise IndexError(f"an index was beyond the end of an array. {advice}") from None

    def _advance(self, trials: TrialSequence, chances: np.ndarray, ends: np.ndarray, inner: np.ndarray) -> None:
        if not np.may_share_memory(trials.cues, self._shown[0]):
            self._shown.append(trials.cues)
        with self._explained():
            self._loop(loops.advance)(self._slots, trials.cues, trials.outcomes, chances, ends, inner)

    def measure(self, names: Sequence[str]) -> Shapes:
        axes = [_dimensions(self._fields.get(name)) for name in names]
        sizes = np.zeros((len(names), max(axes, default=0)), np.int64)
        if sizes.size:
            self._loop(loops.measure)(self._slots, sizes)
        return {name: tuple(sizes[place, : axes[place]].tolist()) for place, name in enumerate(names)}

    def select(self, ancestors: np.ndarray) -> None:
        rows = np.arange(self.count, dtype=np.int64)[ancestors]
        earlier, self._slots, self.count = self._slots, self._loop(loops.duplicate)(self._slots, rows), len(rows)
        self._release(earlier)

    def copy(self) -> Self:
        slots = self._loop(loops.duplicate)(self._slots, np.arange(self.count, dtype=np.int64))
        twin = copy.copy(self)
        twin._slots, twin._shown = slots, list(self._shown)
        return twin

    def __del__(self) -> None:
        if self._slots is not None and len(self._slots):
            self._release(self._slots)

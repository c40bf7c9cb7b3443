"""The sentences that the methods of every command have: the study, a model and its sampler, and the software."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from thali.analysis.fitting.bounds import Bounds
from thali.analysis.inputs import Response
from thali.analysis.paper.bibliography import Bibliography, CitedModel
from thali.analysis.paper.paragraph import cite
from thali.analysis.paper.tex import one_line
from thali.analysis.report.text import is_unknown, setting
from thali.analysis.wording import listed
from thali.core.study import Study

MOST_VALUES = 8
ADDED_TO_CHAINS = ("evidence", "replicas", "passes")  # keys that are named only where they are set
DROPPED_SHARE = 5  # a chain drops a fifth of its sweeps, unless `sampler.burn_in` is given
LIBRARIES = {
    "numpy": ("NumPy", "harris2020"),
    "scipy": ("SciPy", "virtanen2020"),
    "numba": ("Numba", "lam2015"),
    "arviz-stats": ("arviz-stats", "kumar2019"),
    "pandas": ("pandas", ""),
}
Randomness = Literal["none", "runs", "chains", "unknown"]


@dataclass(frozen=True)
class Swept:
    """The values of a key that differs between cells."""

    values: Sequence[Any]


def many(count: Any, noun: str) -> str:
    return f"{value_of(count) if isinstance(count, Swept) else f'{int(count):,}'} {noun}{'s' * bool(count != 1)}"


def quoted(name: object) -> str:
    return f"“{one_line(name)}”"


def short_key(key: str) -> str:
    return one_line(key.removeprefix("model.").removeprefix("response."))


def value_of(value: Any) -> str:
    if isinstance(value, Swept):
        values = [value_of(own) for own in value.values]
        if len(values) <= MOST_VALUES:
            return listed(values, "or")
        if all(isinstance(own, int | float) for own in value.values):
            return f"{len(values):,} values from {value_of(min(value.values))} to {value_of(max(value.values))}"
        return f"one of {len(values):,} values"
    if isinstance(value, list | tuple | np.ndarray):
        return f"[{', '.join('free' if own is None else value_of(own) for own in value)}]"
    text = one_line(setting(value))
    return f"−{text[1:]}" if text.startswith("-") and not isinstance(value, str) else text


def section_of(settings: Mapping[str, Any], name: str) -> dict[str, Any]:
    """The keys of one section that have a value, without its name."""
    inside = {key.removeprefix(f"{name}."): value for key, value in settings.items() if key.startswith(f"{name}.")}
    return {key: value for key, value in inside.items() if not (key.startswith("_") or is_unknown(value))}


def unusual_response(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of the response rule that are not its defaults, and its exponent."""
    usual = vars(Response()) | {"gamma": None}
    return {key: value for key, value in section_of(settings, "response").items() if value != usual.get(key)}


def equations(settings: Mapping[str, Any]) -> str:
    parts = [f"{one_line(key)} = {value_of(value)}" for key, value in settings.items()]
    return "; ".join(parts) if any(isinstance(value, Swept) for value in settings.values()) else listed(parts)


def in_brackets(settings: Mapping[str, Any]) -> str:
    return f" ({equations(settings)})" if settings else ""


def with_settings(settings: Mapping[str, Any]) -> str:
    return f", with {equations(settings)}" if settings else ""


def range_of(bounds: Bounds) -> str:
    """With the distribution over it."""
    ends = f"from {value_of(bounds.low)} to {value_of(bounds.high)}"
    prior = bounds.prior and f"{bounds.prior.family}({', '.join(map(value_of, bounds.prior.arguments))})"
    if bounds.share:
        return f"a share of a whole under a Dirichlet prior, with the marginal {prior}"
    spread = f"{prior}, truncated to the range {ends}" if prior else f"{'log-' * bounds.log}uniform {ends}"
    return spread + ", in whole numbers" * bounds.whole


def ranges(parameters: Mapping[str, Bounds], others: Iterable[str] = ()) -> str:
    """A name keeps its section if it could be taken for another parameter's, or for that of one of these other keys."""
    alike = Counter(map(short_key, {*parameters, *others}))
    return listed(
        f"{short_key(key) if alike[short_key(key)] == 1 else one_line(key)} ({range_of(bounds)})"
        for key, bounds in parameters.items()
    )


def about_study(study: Study, settings: Mapping[str, Any], bibliography: Bibliography) -> str:
    """A user's study may have the name of a built-in one, but is then given by its file."""
    start = f"We modelled the study {quoted(study.title or study.name)}"
    if study.citation and settings.get("study") == study.name and (keys := bibliography.studies.get(study.name)):
        return f"{start}, which is based on earlier work {cite(*keys)}."
    return f"{start} (source: {one_line(study.citation).rstrip('.')})." if study.citation else f"{start}."


def built_in(settings: Mapping[str, Any], bibliography: Bibliography) -> CitedModel | None:
    is_users = not str(settings.get("model._target_", "thali.")).startswith("thali.")
    return None if is_users else bibliography.models.get(settings.get("model", ""))


def about_model(settings: Mapping[str, Any], bibliography: Bibliography) -> str:
    """What it is, with its settings. A parameter that has a prior in the model is inferred, and has no one value."""
    known, own = built_in(settings, bibliography), section_of(settings, "model")
    if known:
        name = f"{known.name} {cite(*known.cites)}"
        inferred = [key.removesuffix("_prior") for key in own if key.endswith("_prior")]
        own = {key: value for key, value in own.items() if key not in inferred}
    else:
        name = f"one of our own, {one_line(settings.get('model._target_') or settings.get('model', 'unnamed'))}"
        name = name.replace("__main__.", "")  # a notebook's or a script's own module
    return name + with_settings(own)


def about_sampler(settings: Mapping[str, Any], randomness: Randomness, bibliography: Bibliography) -> Iterator[str]:
    """Every run has sampler keys, so what the model did decides whether they are mentioned."""
    known, name, own = built_in(settings, bibliography), settings.get("sampler"), section_of(settings, "sampler")
    heeded = known.sampled if known else randomness in ("runs", "chains")
    if name in ("local_map", "particle"):
        own.pop("burn_in", None)  # the manifest gives that of any chains as a setting of the whole run
    if heeded and name == "local_map":
        yield f"It learned by the local MAP algorithm {cite('anderson1991')}{with_settings(own)}."
    elif heeded and name == "particle":
        yield f"It learned by a particle filter{in_brackets(own)}."
    elif randomness == "none":
        yield "Its predictions are deterministic, and were computed without sampling."
    elif heeded and randomness != "runs":
        yield _about_chains(settings, own)


def _about_chains(settings: Mapping[str, Any], own: dict[str, Any]) -> str:
    method = "Gibbs sampling" if settings.get("sampler") == "gibbs" else "Markov chain Monte Carlo"
    sweeps, dropped = own.pop("sweeps", None), own.pop("burn_in", None)
    own = {name: value for name, value in own.items() if name not in ADDED_TO_CHAINS or value}
    if dropped is None or isinstance(dropped, list):  # the manifest lists the defaults of all the lengths
        dropped = sweeps // DROPPED_SHARE if isinstance(sweeps, int) else None
    chains = many(settings["chains"], "chain") if "chains" in settings else "chains"
    chains += f" of {many(sweeps, 'sweep')}" if sweeps else ""
    sentence = (
        f"Its posterior was sampled by {method}{in_brackets(own)}, with {chains} in each condition, of which the "
        f"first {'fifth' if dropped is None else many(dropped, 'sweep')} served as burn-in"
    )
    anneal = section_of(settings, "anneal")
    annealed = anneal.get("schedule", "none") != "none" and anneal.get("start") != 1 and dropped != 0
    return sentence + f", with annealing{in_brackets(anneal)}" * annealed + "."


def about_software(seed: Any, versions: Mapping[str, str]) -> Iterator[str]:
    libraries = [
        f"{name} {one_line(versions[package])}" + (f" {cite(key)}" if key else "")
        for package, (name, key) in LIBRARIES.items()
        if package in versions
    ]
    thali, python = (one_line(versions.get(name, "of an unknown version")) for name in ("thali", "python"))
    yield f"The root random seed was {value_of(seed)}."
    yield (
        f"We used Thali {thali} {cite('thali')} on Python {python}"
        + f", with {listed(libraries)}" * bool(libraries)
        + "."
    )

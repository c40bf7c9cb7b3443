"""A likelihood of a user's: finding it, trying it before any work, and finding it again for a report."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from thali.analysis.fitting import likelihoods
from thali.analysis.fitting.likelihoods import Bounds, Likelihood, OptionLikelihood, ScaleLikelihood
from thali.analysis.fitting.likelihoods.table import is_known, register, target_of
from thali.analysis.fitting.questions import Questions
from thali.analysis.fitting.scale import Scale
from thali.analysis.fitting.space import Values
from thali.pipeline.config.class_source import ClassSource, describe_error
from thali.pipeline.config.targets import find_target
from thali.pipeline.errors import InputError

SETTINGS = 3
MOST_LEVELS = 10_000


class AbsentLikelihood(InputError):
    """It was defined in a notebook or a script, and this is another process."""


def find_likelihood(target: str, folders: Sequence[Path] = ()) -> ClassSource:
    source = find_target("fit.likelihood", target, Likelihood, likelihoods.__name__, (Path.cwd(), *folders))
    kind, where = source.load(), f"fit.likelihood={target}"
    if not issubclass(kind, OptionLikelihood | ScaleLikelihood):
        raise InputError(f"{where}: the class must extend OptionLikelihood or ScaleLikelihood, or a subclass of one")
    # Predictive checks and recoveries would otherwise draw from another distribution than the one that is fitted.
    drawing = "chances" if issubclass(kind, OptionLikelihood) else "simulate"
    scores = next(cls for cls in kind.__mro__ if "log_probability" in vars(cls))
    if not issubclass(next(cls for cls in kind.__mro__ if drawing in vars(cls)), scores):
        raise InputError(f"{where}: {scores.__name__} defines log_probability, so it must define {drawing} as well")
    return source


def activate(source: ClassSource) -> str:
    """Make it known in this process, and return its name."""
    return register(f"{source.module}.{source.name}", source.revision, source.load())


def find_again(name: str) -> None:
    """A stored fit names its likelihood and holds none of its code, so the user's file must be at hand, unchanged."""
    if is_known(name):
        return
    start = f"this fit used a likelihood of your own, {target_of(name)},"
    if name.startswith("__main__."):
        raise AbsentLikelihood(
            f"this fit's likelihood, {target_of(name).removeprefix('__main__.')}, was defined in a notebook or a "
            "script, and a run's folder holds no code. Its tables and report stay as they are. To write them again, "
            "repeat the fit there: it redoes no finished task."
        )
    try:
        source = find_likelihood(target_of(name))
    except InputError as error:
        raise InputError(f"{start} so give the command in the folder that holds its file. {error}") from None
    if name not in (activate(source), register(target_of(name), source.earlier_revision, source.load())):
        raise InputError(f"{start} which has been edited since. Restore its file, or repeat the fit.")


def try_likelihood(scale: Scale, questions: Questions) -> None:
    """Call it as a fit will, and check its shapes and that its probabilities sum to 1."""
    try:
        usual, units = scale.distribution.parameters(questions), np.linspace(0.3, 0.7, SETTINGS)
        values = {
            name: own.values(units) if isinstance(own, Bounds) else np.array(float(own)) for name, own in usual.items()
        }
        with np.errstate(all="ignore"):
            fault = _try_options(scale, questions, values) if scale.categorical else _try_scale(scale, values)
    except Exception as error:
        fault = describe_error(error)
    if fault:
        raise InputError(f"fit.likelihood={scale.name} failed when it was tried: {fault}")


def _try_options(scale: Scale, questions: Questions, values: Values) -> str:
    count = max(2, questions.places.shape[1])
    odds = np.arange(1.0, 1 + (count if questions.has_levels else 1))
    signals = np.tile(np.log(odds / odds.sum())[:, None], (count + 2, 1, SETTINGS))
    chances = scale.distribution.chances(signals, np.ones((len(signals), count), bool), values)
    return _misshapen("chances", chances, (len(signals), count, SETTINGS)) or _unnormalised(chances.sum(1))


def _try_scale(scale: Scale, values: Values) -> str:
    stepped = bool(scale.step) and scale.span / scale.step < MOST_LEVELS
    responses = np.linspace(scale.low, scale.high, round(scale.span / scale.step) + 1 if stepped else 5)
    centre, se = np.full((len(responses), SETTINGS), scale.low + 0.4 * scale.span), np.zeros(len(responses))
    logs = scale.distribution.log_probability(centre, responses, se, values)
    drawn = scale.distribution.simulate(centre, se, values, np.full((2, *centre.shape), 0.6))
    misshapen = _misshapen("log_probability", logs, centre.shape) or _misshapen("simulate", drawn, centre.shape)
    return misshapen or (_unnormalised(np.exp(logs).sum(0)) if stepped else "")


def _misshapen(method: str, found: np.ndarray, shape: tuple[int, ...]) -> str:
    return "" if np.shape(found) == shape else f"{method} gave the shape {np.shape(found)}, and not {shape}"


def _unnormalised(totals: np.ndarray) -> str:
    wrong = totals[~np.isclose(totals, 1, atol=1e-6)]
    return f"the probabilities of all responses sum to {wrong[0]:.6g}, and not to 1" if len(wrong) else ""

"""An exemplar model: the generalized context model (Nosofsky 1986), written as a probability distribution.

A new object is a noisy copy of a stored one, or comes from a flat background. A copy keeps its exemplar's label, so
P(label | the rest) is the summed similarity to that category's exemplars over the summed similarity to all.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from thali.core.objects import Column, Objects
from thali.core.validate import SettingError, require_between, require_weights, require_within
from thali.model.baselines.exemplar_placements import Placements
from thali.model.baselines.similarity import Similarity, fit_similarity
from thali.model.data_table import count_levels
from thali.model.encoding import flatten, require_alike
from thali.model.protocol import Arrays, BatchFunction, ClosedForm, Model, Posterior, Prediction, Sampler
from thali.model.settings import Inference

EXACT_COPY = 700.0  # a specificity at which a mismatch has probability 1e-304
COMPARED_AT_ONCE = 2**20


class _Memory(NamedTuple):
    rows: np.ndarray  # (exemplars, columns); an image's label is one more column
    targets: list[int]
    similarity: Similarity
    placements: Placements | None

    def log_sources(self, rows: np.ndarray, log_weights: np.ndarray) -> np.ndarray:
        """(rows, the exemplars and then the background): log of the source's weight × P(row | source)."""
        background = self.similarity.log_background(rows).sum(1)
        if self.placements:
            copies = self.placements.log_copies(self.similarity, rows, self.rows)
        else:
            copies = self.similarity.log_copies(rows, self.rows)
        return log_weights + np.column_stack([copies, background])

    def log_total(self, rows: np.ndarray, log_weights: np.ndarray) -> np.ndarray:
        logs = self.log_sources(rows, log_weights)
        top = logs.max(1)
        # The floor changes no sum, and spares exp its slow path near underflow.
        return top + np.log(np.exp(np.maximum(logs - top[:, None], -100)).sum(1))

    def only(self, rows: np.ndarray, targets: bool) -> np.ndarray:
        """The rows with just their targets, or with just the rest."""
        return np.where(np.isin(np.arange(rows.shape[1]), self.targets) == targets, rows, np.nan)


def _rows(objects: Objects) -> np.ndarray:
    if not objects.categories:
        return flatten(objects)
    labels = np.full(len(objects), -1) if objects.labels is None else objects.labels
    return np.column_stack([flatten(objects), np.where(labels < 0, np.nan, labels)])


def _parts(rows: int, exemplars: int) -> list[slice]:
    """So few rows at a time that their comparisons with all exemplars take little memory."""
    size = max(1, COMPARED_AT_ONCE // exemplars)
    return [slice(start, start + size) for start in range(0, max(1, rows), size)]


def _count_levels(column: Column, entries: np.ndarray) -> int:
    if column.type == "categorical" and not column.levels:
        return int(np.nanmax(entries, initial=0)) + 1
    return count_levels(column)


def _is_binary(entries: np.ndarray) -> bool:
    return bool((np.isin(entries, (0, 1)) | np.isnan(entries)).all())


@dataclass(frozen=True)
class Exemplar(Model):
    """Similarity is exp(−specificity × Σ attention × distance), over the columns that are not targets.

    The background weighs as much as `background` exemplars. An exemplar's weight is exp(−decay × trials since it).
    """

    specificity: float = 2.0
    background: float = 1.0
    decay: float = 0.0
    attention: Sequence[float] | None = None

    kinds: ClassVar[tuple[str, ...]] = ("images", "table", "function")

    def __post_init__(self) -> None:
        require_between("model.specificity", self.specificity, 0, EXACT_COPY)
        require_between("model.background", self.background, 0)
        require_within("model.decay", self.decay, 0)
        require_weights("model.attention", self.attention)

    def _placements(self, shape: tuple[int, ...]) -> Placements | None:
        """The ways in which a copy may be transformed, if any."""
        return None

    def _remember(self, train: Objects) -> _Memory:
        rows, entries = _rows(train), flatten(train)
        if not entries.size:
            raise SettingError("model=exemplar needs one or more objects")
        levels = [_count_levels(column, entries[:, i]) for i, column in enumerate(train.columns)]
        levels = levels or [2 if _is_binary(entries) else 0] * entries.shape[1]
        targets = list(train.targets)
        if train.categories:
            levels, targets = [*levels, len(train.categories)], [len(levels)]
        specificity, compared = (
            np.full(len(levels), float(self.specificity)),
            np.delete(np.arange(len(levels)), targets),
        )
        if self.attention is not None:
            if len(self.attention) != len(compared):
                raise SettingError(
                    f"model.attention has {len(self.attention)} weights, but needs one for each of the "
                    f"{len(compared)} columns or pixels that are not targets"
                )
            specificity[compared] *= self.attention
        specificity[[target for target in targets if levels[target]]] = EXACT_COPY
        similarity = fit_similarity(rows, np.array(levels), specificity, train.kind == "images")
        return _Memory(rows, targets, similarity, self._placements(train.values.shape[1:]))

    def _log_weights(self, trials: np.ndarray, stored: int) -> np.ndarray:
        """(trials, the exemplars and then the background). An exemplar has no weight until after its own trial."""
        ages = trials[:, None] - 1 - np.arange(stored)
        weights = np.where(ages < 0, -np.inf, -self.decay * ages)
        return np.column_stack([weights, np.full(len(trials), np.log(self.background))])

    def _forecasts(self, memory: _Memory) -> np.ndarray | None:
        levels = memory.similarity.levels[memory.targets[0]] if memory.targets else 0
        if not levels:
            return None
        rows, count = memory.only(memory.rows, targets=False), len(memory.rows)
        joint = np.empty((count, levels))
        for part in _parts(count, count):
            weights = self._log_weights(np.arange(count)[part], count)
            for level in range(levels):
                rows[part, memory.targets[0]] = level
                joint[part, level] = memory.log_total(rows[part], weights)
        return joint - np.logaddexp.reduce(joint, axis=1, keepdims=True)

    def simulate(self, shape: tuple[int, ...], rng: np.random.Generator) -> Objects:
        """Binary images, or a binary table."""
        values = rng.integers(2, size=shape)
        placements = self._placements(shape[1:])
        specificity = self.specificity * np.reshape(self.attention, shape[1:]) if self.attention else self.specificity
        for n in range(shape[0]):
            [log_weights] = self._log_weights(np.array([n]), shape[0])
            source = (log_weights + rng.gumbel(size=len(log_weights))).argmax()
            if source < n:
                copy = placements.draw(values[source], rng) if placements else values[source]
                values[n] = copy ^ (rng.logistic(size=shape[1:]) > specificity)
        names = tuple(map(str, range(shape[0])))
        if len(shape) == 2:
            return Objects(values.astype(float), names, "table", tuple(Column(str(i)) for i in range(shape[1])))
        return Objects(values.astype(np.uint8), names)

    def infer(self, train: Objects, inference: Inference) -> Sampler:
        memory = self._remember(train)
        traces = {"n_exemplars": np.array([len(train)], float)}
        return ClosedForm(lambda: Posterior("exact", traces, [{}], forecasts=self._forecasts(memory)))

    def predict(
        self, train: Objects, draws: Sequence[Arrays], test: Objects, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        require_alike(train, test)
        memory, items = self._remember(train), _rows(test)
        if train.kind == "images" and _is_binary(flatten(train)) and not _is_binary(flatten(test)):
            raise SettingError("model=exemplar cannot score grey-level test items after binary training images")
        extends = np.full(len(items), -1) if test.extends is None else test.extends
        parts = [self._predict(memory, items[part], extends[part]) for part in _parts(len(items), len(train))]
        log_probability, *moments = (np.concatenate(own)[None] for own in zip(*parts, strict=True))
        return Prediction(log_probability, mean=moments[0], sd=moments[1]) if moments else Prediction(log_probability)

    def _predict(self, memory: _Memory, items: np.ndarray, extends: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each item's log probability, and for a continuous target its mean and standard deviation too."""
        weights = self._log_weights(np.full(len(items), len(memory.rows)), len(memory.rows))
        continuous = len(memory.targets) == 1 and not memory.similarity.levels[memory.targets[0]]
        answered = continuous | ~np.isnan(items[:, memory.targets]).all(1)
        asked = np.where(answered[:, None], memory.only(items, targets=True), items)
        # A row is completed from the other rows.
        extending = np.flatnonzero(extends >= 0)
        weights[extending, extends[extending]] = -np.inf
        items[extending] = np.where(np.isnan(items[extending]), memory.rows[extends[extending]], items[extending])
        sources = memory.log_sources(np.where(np.isnan(asked), items, np.nan), weights)
        sources -= np.logaddexp.reduce(sources, axis=1, keepdims=True)
        return memory.log_total(asked, sources), *(_moments(memory, np.exp(sources)) if continuous else ())

    def _specificities(self, memory: _Memory, batch: Arrays) -> np.ndarray:
        """(settings, columns), for a memory with no continuous target."""
        specificity = self.values_in(batch, "specificity")[:, None]
        found = np.full((len(specificity), memory.rows.shape[1]), EXACT_COPY)
        attention = self.values_in(batch, "attention", 1.0).reshape(len(specificity), -1)
        found[:, np.delete(np.arange(found.shape[1]), memory.targets)] = specificity * attention
        return found

    def batch_forecasts(self, train: Objects, inference: Inference, varied: Collection[str]) -> BatchFunction | None:
        from thali.model.baselines.exemplar_batch import MOST_COMPARISONS, Comparison, fill_forecasts

        memory = self._remember(train)
        levels = memory.similarity.levels[memory.targets[0]] if memory.targets else 0
        cues = memory.only(memory.rows, targets=False)
        _, first, patterns = np.unique(np.nan_to_num(cues, nan=np.inf), True, True, axis=0)
        if not levels or memory.placements or len(first) * cues[first].size > MOST_COMPARISONS:
            return None
        compared = Comparison.of(cues[first], cues[first], memory.similarity)
        targets = np.nan_to_num(memory.rows[:, memory.targets[0]], nan=-1).astype(np.int64)

        def forecast(batch: Arrays) -> np.ndarray:
            specificities, decays = self._specificities(memory, batch), self.values_in(batch, "decay")
            backgrounds = np.log(self.values_in(batch, "background"))[:, None] + compared.background
            forecasts = np.empty((len(decays), len(cues), levels))
            for part in compared.chunks(len(decays)):
                copies = compared.log_copies(specificities[part])
                fill_forecasts(copies, backgrounds[part], decays[part], patterns.ravel(), targets, forecasts[part])
            return np.log(np.maximum(forecasts, np.exp(-EXACT_COPY), out=forecasts), out=forecasts)

        return forecast

    def batch_predictions(
        self, train: Objects, test: Objects, inference: Inference, new_features: bool, varied: Collection[str]
    ) -> BatchFunction | None:
        from thali.model.baselines.exemplar_batch import MOST_COMPARISONS, Comparison

        memory, items = self._remember(train), _rows(test)
        discrete = memory.similarity.levels[memory.targets].all()
        if not discrete or test.extends is not None or 2 * len(items) * memory.rows.size > MOST_COMPARISONS:
            return None
        answered = ~np.isnan(items[:, memory.targets]).all(1)
        given = np.where(answered[:, None], memory.only(items, targets=False), np.nan)
        compared = Comparison.of(np.vstack([items, given]), memory.rows, memory.similarity)
        ages = np.arange(len(train))[::-1]

        def predict(batch: Arrays) -> np.ndarray:
            specificities, decays = self._specificities(memory, batch), self.values_in(batch, "decay")
            totals = np.log(self.values_in(batch, "background"))[:, None] + compared.background
            for part in compared.chunks(len(decays)):
                copies = compared.log_copies(specificities[part]) - decays[part, None, None] * ages
                top = np.maximum(copies.max(2), totals[part])
                totals[part] = top + np.log(np.exp(copies - top[..., None]).sum(2) + np.exp(totals[part] - top))
            return totals[:, : len(items)] - totals[:, len(items) :]

        return predict


def _moments(memory: _Memory, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation of the continuous target, a mixture of Laplace distributions."""
    target, similarity = memory.targets[0], memory.similarity
    stored = np.append(memory.rows[:, target], np.nan)
    centres = np.where(np.isnan(stored), similarity.centres[target], stored)
    scales = np.where(np.isnan(stored), similarity.spreads[target], 1 / similarity.rates[target])
    mean = shares @ centres
    return mean, np.sqrt((shares * (2 * scales**2 + (centres - mean[:, None]) ** 2)).sum(1))

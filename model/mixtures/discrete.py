"""Sequential learners of a small table of discrete columns: the inner loop of fitting people's trials.

A cluster is one row of numbers: a scale, size / Π_columns (n + Σ β); its size; the constant 1; and for each column
n + Σ β, followed by each level's count + β. Its weight for a trial is the scale times one number of each column, so
only the cluster that is joined needs a division. A missing entry takes its column's n + Σ β, which cancels. The row
after a partition's last cluster is the empty one, whose size is α.

Under forgetting the others fade towards it, but their rows are rewritten only every few trials. In between, the share
`kept` of a row still counts, and so a new object is entered with the weight 1 / kept.
"""

from typing import NamedTuple

import numpy as np

from thali.model.inference.resampling import count_copies
from thali.model.jit.decorators import entry, inlined, kernel
from thali.model.jit.random import new_stream, uniform
from thali.model.jit.struct_ref import by_reference
from thali.model.mixtures.forgetting import FadingCRP
from thali.model.mixtures.particles import Trials
from thali.model.mixtures.ties import most_probable
from thali.model.partitions.conjugate import Columns
from thali.model.protocol import Learners
from thali.model.settings import RESAMPLING, Particle

SCALE, SIZE, ONE, COLUMNS = 0, 1, 2, 3  # places in a cluster's row
SAMPLED = -1  # in place of a rule for ties: the cluster is drawn
MOST_COLUMNS = 12  # so that no product of their probabilities underflows
UNROLLED = 3  # cues, which are padded to this many
FADE_EVERY, LEAST_DEFERRED_RETENTION = 16, 0.1
FIRST_CAPACITY = 17  # odd, so that particles do not fall on the same lines of the cache


class EntryIndices(NamedTuple):
    """Where each trial's entries are in a cluster's row. They are unsigned, since Numba tests others for wrapping."""

    entries: np.ndarray  # (trials, columns): the target, and then the cues
    starts: np.ndarray  # (columns,): each column's n + Σ β


class FilterRule(NamedTuple):
    ties: int
    scheme: int
    least_ess: float
    crp: FadingCRP


def supports(trials: Trials, c: Columns) -> bool:
    one_target = np.isnan(np.delete(trials.feedback, trials.target, axis=1)).all()
    return bool(one_target and c.levels.all() and c.levels[trials.target] > 1 and len(c.levels) <= MOST_COLUMNS)


def index_entries(trials: Trials, c: Columns) -> EntryIndices:
    order = np.append(trials.target, np.delete(np.arange(len(c.levels)), trials.target))
    starts = COLUMNS + c.start[order]
    table = np.full((1 + len(trials.values), max(len(order), 1 + UNROLLED)), ONE, np.uint64)
    table[0, : len(order)], table[1:, : len(order)] = starts, starts + np.nan_to_num(1 + trials.values[:, order])
    return EntryIndices(table[1:], table[0])


def empty_clusters(c: Columns, priors: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """(settings, row), from priors that are laid out as `c.prior` is."""
    return np.column_stack([alphas / priors[:, c.start[:-1]].prod(1), alphas, np.ones(len(alphas)), priors])


@inlined
def _kept(crp: FadingCRP, trial: int) -> float:
    """The fading that is owed when this trial arrives."""
    return crp.retention ** (trial % FADE_EVERY) if LEAST_DEFERRED_RETENTION < crp.retention < 1 else 1.0


@inlined
def _faded(clusters: np.ndarray, count: int, k: int, place: int, kept: float) -> float:
    return kept * clusters[k, place] + (1 - kept) * clusters[count, place] if kept < 1 else clusters[k, place]


@inlined
def _scale(at: EntryIndices, clusters: np.ndarray, count: int, k: int, kept: float) -> float:
    if kept >= 1 or k == count:
        return clusters[k, SCALE]
    product = _faded(clusters, count, k, at.starts[0], kept) * _faded(clusters, count, k, at.starts[1], kept)
    product *= _faded(clusters, count, k, at.starts[2], kept) * _faded(clusters, count, k, at.starts[3], kept)
    for j in range(1 + UNROLLED, len(at.starts)):
        product *= _faded(clusters, count, k, at.starts[j], kept)
    return kept * clusters[k, SIZE] / product


@inlined
def _weigh_clusters(
    at: EntryIndices,
    trial: int,
    clusters: np.ndarray,
    count: int,
    kept: float,
    weight: float,
    options: np.ndarray,
    forecast: np.ndarray,
) -> float:
    """Set option k to size_k P(the trial | k), and return their sum.

    Adds weight × Σ_k size_k P(cues | k) P(level | k) to each level's forecast. Short inner loops cost more than their
    arithmetic, so the first cues and levels are written out.
    """
    entries, levels = at.entries[trial], at.starts[0] + np.uint64(1)
    feedback, a, b, c = entries[0], entries[1], entries[2], entries[3]
    first, second, total, more = 0.0, 0.0, 0.0, len(entries) > 1 + UNROLLED or len(forecast) > 2
    for k in range(np.uint64(count + 1)):
        product = _scale(at, clusters, count, k, kept) * _faded(clusters, count, k, a, kept)
        product *= _faded(clusters, count, k, b, kept) * _faded(clusters, count, k, c, kept)
        if more:
            for j in range(1 + UNROLLED, len(entries)):
                product *= _faded(clusters, count, k, entries[j], kept)
            for level in range(2, len(forecast)):
                forecast[level] += weight * product * _faded(clusters, count, k, levels + np.uint64(level), kept)
        first += product * _faded(clusters, count, k, levels, kept)
        second += product * _faded(clusters, count, k, levels + np.uint64(1), kept)
        options[k] = option = product * _faded(clusters, count, k, feedback, kept)
        total += option
    forecast[0] += weight * first
    forecast[1] += weight * second
    return total


@inlined
def _choose(options: np.ndarray, count: int, total: float, ties: int, rng: np.ndarray) -> int:
    if ties == SAMPLED:
        left = uniform(rng) * total
        for k in range(np.uint64(count)):
            left -= options[k]
            if left < 0:
                return np.int64(k)  # type: ignore[return-value]
        return count
    return most_probable(options, count, ties, rng)


@inlined
def _join(at: EntryIndices, trial: int, clusters: np.ndarray, count: int, k: int, weight: float) -> int:
    """Returns the new count."""
    row, product = clusters[k], 1.0
    if k == count:
        for place in range(len(row)):
            clusters[k + 1, place] = row[place]
        row[SIZE] = 0.0
    for j in range(np.uint64(len(at.starts))):
        own, start = at.entries[trial, j], at.starts[j]
        if own != start:
            row[own] += weight
            row[start] += weight
        product *= row[start]
    row[SIZE] += weight
    row[SCALE] = row[SIZE] / product
    return max(count, k + 1)


@kernel
def _fade(
    at: EntryIndices, kept: float, least_size: float, clusters: np.ndarray, count: int, chosen: int
) -> tuple[int, int]:
    """Fade every cluster, and drop those that become too small, except the chosen. Returns the count and its place."""
    empty, left, place_chosen = clusters[count], 0, -1
    for k in range(count):
        size = clusters[k, SIZE] * kept
        if k == chosen:
            place_chosen = left
        elif size < least_size:
            continue
        old, row, product = clusters[k], clusters[left], 1.0
        for place in range(np.uint64(COLUMNS), np.uint64(len(row))):
            row[place] = empty[place] + kept * (old[place] - empty[place])
        for j in range(np.uint64(len(at.starts))):
            product *= row[at.starts[j]]
        row[SIZE], row[SCALE] = size, size / product
        left += 1
    for place in range(len(empty)):
        clusters[left, place] = empty[place]
    return left, left if place_chosen < 0 else place_chosen


@inlined
def _learn(at: EntryIndices, crp: FadingCRP, trial: int, clusters: np.ndarray, count: int, k: int) -> int:
    """Put the trial in cluster k, as the earlier trials fade. Returns the new count."""
    kept = _kept(crp, trial + 1)
    if crp.retention < 1 <= kept:
        count, k = _fade(at, _kept(crp, trial) * crp.retention, crp.least_size, clusters, count, k)
    return _join(at, trial, clusters, count, k, 1 / kept)


@inlined
def _normalise(values: np.ndarray) -> float:
    """Returns the sum of their squares afterwards."""
    total, squares = 0.0, 0.0
    for i in range(len(values)):
        total += values[i]
    share = 1 / total
    for i in range(len(values)):
        values[i] *= share
        squares += values[i] * values[i]
    return squares


@kernel
def _copy_clusters(source: np.ndarray, count: int, target: np.ndarray) -> None:
    for k in range(count + 1):
        for place in range(source.shape[1]):
            target[k, place] = source[k, place]


class LearnerParticles(NamedTuple):
    clusters: np.ndarray  # (learners, particles, capacity, row)
    counts: np.ndarray  # (learners, particles)
    weights: np.ndarray  # (learners, particles)


class OptionWeights(NamedTuple):
    options: np.ndarray  # (particles, capacity)
    totals: np.ndarray  # (particles,)


@kernel
def _weigh_particles(
    at: EntryIndices,
    particles: LearnerParticles,
    s: OptionWeights,
    learner: int,
    trial: int,
    kept: float,
    forecast: np.ndarray,
) -> float:
    """Returns the effective sample size."""
    clusters, counts, weights = particles.clusters[learner], particles.counts[learner], particles.weights[learner]
    for p in range(len(counts)):
        if kept < 1:
            s.totals[p] = _weigh_clusters(at, trial, clusters[p], counts[p], kept, weights[p], s.options[p], forecast)
        else:  # compiled apart, without the fading
            s.totals[p] = _weigh_clusters(at, trial, clusters[p], counts[p], 1.0, weights[p], s.options[p], forecast)
        weights[p] *= s.totals[p]
    _normalise(forecast)
    return 1 / _normalise(weights)


@kernel
def _resample(particles: LearnerParticles, s: OptionWeights, learner: int, copies: np.ndarray) -> None:
    """Resample one learner's particles in place: the extra copies of some overwrite those that get none."""
    clusters, counts, free = particles.clusters[learner], particles.counts[learner], 0
    for p in range(len(copies)):
        particles.weights[learner, p] = 1 / len(copies)
        for _ in range(copies[p] - 1):
            while copies[free]:
                free += 1
            _copy_clusters(clusters[p], counts[p], clusters[free])
            counts[free], s.totals[free] = counts[p], s.totals[p]
            for k in range(counts[p] + 1):
                s.options[free, k] = s.options[p, k]
            free += 1


@kernel
def _seat(
    at: EntryIndices,
    particles: LearnerParticles,
    s: OptionWeights,
    learner: int,
    trial: int,
    rule: FilterRule,
    rng: np.ndarray,
) -> None:
    clusters, counts = particles.clusters[learner], particles.counts[learner]
    for p in range(len(counts)):
        k = _choose(s.options[p], counts[p], s.totals[p], rule.ties, rng)
        counts[p] = _learn(at, rule.crp, trial, clusters[p], counts[p], k)


@entry
def present_trials(
    at: EntryIndices,
    particles: LearnerParticles,
    s: OptionWeights,
    rule: FilterRule,
    first: int,
    forecasts: np.ndarray,
    rng: np.ndarray,
) -> None:
    """Fill `forecasts`, of shape (learners, trials from the first, levels). Each learner is as `filter_steps`."""
    at, particles, s = by_reference(at), by_reference(particles), by_reference(s)
    learners, size = particles.counts.shape
    uniforms = np.empty(size)
    for learner in range(learners):
        for step in range(forecasts.shape[1]):
            kept, forecast = _kept(rule.crp, first + step), forecasts[learner, step]
            if _weigh_particles(at, particles, s, learner, first + step, kept, forecast) < rule.least_ess:
                for p in range(size):
                    uniforms[p] = uniform(rng)
                _resample(particles, s, learner, count_copies(rule.scheme, particles.weights[learner], size, uniforms))
            _seat(at, particles, s, learner, first + step, rule, rng)


@entry
def copy_learners(particles: LearnerParticles, ancestors: np.ndarray) -> None:
    """Whoever is an ancestor must be their own."""
    for learner, source in enumerate(ancestors):
        for p in range(particles.counts.shape[1] if source != learner else 0):
            _copy_clusters(particles.clusters[source, p], particles.counts[source, p], particles.clusters[learner, p])
            particles.counts[learner, p], particles.weights[learner, p] = (
                particles.counts[source, p],
                particles.weights[source, p],
            )


@entry
def local_map_forecasts(
    at: EntryIndices, empties: np.ndarray, crps: np.ndarray, ties: int, forecasts: np.ndarray
) -> None:
    """Local MAP from each of these empty clusters. Fills `forecasts`, of shape (settings, trials, levels).

    A row of `crps` holds the fields of that setting's `FadingCRP`.
    """
    at = by_reference(at)
    trials, unused = forecasts.shape[1], np.ones(4, np.uint64)
    clusters, options = np.empty((trials + 1, empties.shape[1])), np.empty(trials + 1)
    for setting in range(len(empties)):
        _copy_clusters(empties[setting : setting + 1], 0, clusters)
        count, crp = 0, FadingCRP(crps[setting, 0], crps[setting, 1], crps[setting, 2])
        for trial in range(trials):
            forecast = forecasts[setting, trial]
            total = _weigh_clusters(at, trial, clusters, count, _kept(crp, trial), 1.0, options, forecast)
            _normalise(forecast)
            count = _learn(at, crp, trial, clusters, count, _choose(options, count, total, ties, unused))


class DiscreteLearners(Learners):
    """Particle filters; or, given a rule for ties, local MAP learners."""

    def __init__(
        self,
        trials: Trials,
        c: Columns,
        crp: FadingCRP,
        settings: Particle,
        ties: int,
        count: int,
        rng: np.random.Generator,
    ) -> None:
        shape = (count, settings.particles)
        clusters = np.empty((*shape, FIRST_CAPACITY, COLUMNS + len(c.prior)))
        clusters[:, :, 0] = empty_clusters(c, c.prior[None], np.array([crp.alpha]))
        self._particles = LearnerParticles(clusters, np.zeros(shape, np.int64), np.full(shape, 1 / settings.particles))
        self._at, self._levels, self._stream = index_entries(trials, c), int(c.levels[trials.target]), new_stream(rng)
        self._rule = FilterRule(
            ties, RESAMPLING[settings.resampling], float(settings.resample_below * settings.particles), crp
        )

    def present(self, trials: range) -> np.ndarray:
        clusters, used = self._particles.clusters, int(self._particles.counts.max()) + 1
        if used + len(trials) > clusters.shape[2]:
            wider = np.empty((*clusters.shape[:2], (3 * used // 2 + len(trials)) | 1, clusters.shape[3]))
            wider[:, :, :used] = clusters[:, :, :used]
            self._particles = self._particles._replace(clusters=wider)
        forecasts = np.zeros((len(clusters), len(trials), self._levels))
        scratch = OptionWeights(np.empty(self._particles.clusters.shape[1:3]), np.empty(clusters.shape[1]))
        present_trials(self._at, self._particles, scratch, self._rule, trials.start, forecasts, self._stream)
        return np.log(forecasts)

    def select(self, ancestors: np.ndarray) -> None:
        copy_learners(self._particles, ancestors)

"""Each sampled model written again from its definition, slowly, and a small problem for it."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, multivariate_t

from thali.model import MCMC, Column, Domain, Inference, Objects, Relation
from thali.model.functions import GaussianProcessMixture
from thali.model.functions.points import Points, as_objects
from thali.model.partitions.conjugate import simulate_column
from thali.model.partitions.crp import simulate_partition
from thali.model.relations import IRM
from thali.model.trees import NestedCRP
from thali.model.trees.paths import simulate_paths


def partitions(members):
    found = [()]
    for _ in range(members):
        found = [(*labels, k) for labels in found for k in range(max(labels, default=-1) + 2)]
    return found


def log_urn(outcomes, weight, total):
    """Each outcome in turn, in proportion to `weight(outcome, how often it has come)`."""
    seen, log = Counter(), 0.0
    for n, outcome in enumerate(outcomes):
        log += math.log(weight(outcome, seen[outcome]) / (n + total))
        seen[outcome] += 1
    return log


def log_crp(labels, alpha):
    return log_urn(labels, lambda _, count: count or alpha, alpha)


def log_dirichlet(entries, betas):
    return log_urn(entries, lambda level, count: count + betas[int(level)], sum(betas))


@cache
def log_normals(entries, sd):
    """Under the default Normal-inverse-gamma prior, centred on 0, a cluster's entries are jointly Student's t."""
    return multivariate_t(shape=sd**2 * (np.eye(len(entries)) + 4), df=4).logpdf(entries) if len(entries) else 0.0


class World:
    """A state is a chain's draw. `n_clusters` counts the clusters of the partitions whose sizes are `top_sizes`."""

    def chain(self, data, sampler=None):
        return self.model.infer(data, Inference(sampler or MCMC()))

    def key(self, state):
        return state["labels"].tobytes()

    def posterior(self, data, inverse_temperature=1.0):
        states = self.states()
        logs = np.array(
            [self.log_prior(state) + inverse_temperature * self.log_likelihood(state, data) for state in states]
        )
        return states, np.exp(logs - logsumexp(logs))

    def log_evidence(self, data):
        return logsumexp([self.log_prior(state) + self.log_likelihood(state, data) for state in self.states()])


@dataclass
class Relations(World):
    """A domain used twice, with self links; a relation of three arguments; one of one; missing and repeated entries."""

    sizes: tuple = (4, 2)
    share: float = 1.4  # observations a entry. With few, the blocks are hashed.
    model: IRM = IRM(alpha=1.4, beta=0.4, absent_beta=0.7)  # noqa: RUF009
    usual: int | None = None  # if given, most entries are observed once, and have this link

    def __post_init__(self):
        rng, self.top_sizes = np.random.default_rng(0), self.sizes
        relations = (Relation("likes", (0, 0)), Relation("gives", (0, 1, 0)), Relation("red", (1,)))
        rows = [
            [r, *arguments, *[-1] * (3 - len(arguments)), rng.random() < {None: 0.4, 0: 0.15, 1: 0.85}[self.usual]]
            for r, relation in enumerate(relations)
            for arguments in product(*(range(self.sizes[d]) for d in relation.domains))
            for _ in range(rng.poisson(self.share) if self.usual is None else rng.choice(3, p=[0.1, 0.85, 0.05]))
        ]
        names = zip(("person", "thing"), self.sizes, strict=True)
        domains = tuple(Domain(name, tuple(map(str, range(size)))) for name, size in names)
        self.data = Objects(np.array(rows, np.int64), kind="relation", domains=domains, relations=relations)

    def _state(self, labels):
        return {"labels": np.concatenate(labels), "alphas": np.full(2, self.model.alpha)}

    def states(self):
        return list(map(self._state, product(*map(partitions, self.sizes))))

    def draw_state(self, rng):
        return self._state([simulate_partition(size, self.model.alpha, rng) for size in self.sizes])

    def _by_domain(self, state):
        return np.split(state["labels"], self.sizes[:1])

    def n_clusters(self, state):
        return sum(labels.max() + 1 for labels in self._by_domain(state))

    def _blocks(self, state, data):
        blocks, labels = defaultdict(list), self._by_domain(state)
        for entry, (r, *arguments) in enumerate(data.values.tolist()):
            blocks[r, *(labels[d][e] for d, e in zip(data.relations[r].domains, arguments, strict=False))].append(entry)
        return blocks.values()

    def log_prior(self, state):
        return sum(log_crp(labels, self.model.alpha) for labels in self._by_domain(state))

    def log_likelihood(self, state, data):
        return sum(log_dirichlet(data.values[entries, -1], (0.7, 0.4)) for entries in self._blocks(state, data))

    def draw_data(self, state, rng):
        values = self.data.values.copy()
        for entries in self._blocks(state, self.data):
            values[entries, -1] = rng.random(len(entries)) < rng.beta(0.4, 0.7)
        return replace(self.data, values=values)


@dataclass
class Trees(World):
    """A binary and a continuous feature and a label, with missing entries. Only the first objects are labelled."""

    objects: int = 4
    depth: int = 2
    labelled: int = 2
    alpha: float = 1.4

    def __post_init__(self):
        self.model = NestedCRP(alpha=self.alpha, depth=self.depth, beta=0.3, target_beta=0.2, mean=0, sd=0.4)
        self.top_sizes = (self.objects,)
        columns = (Column("furry"), Column("name", "categorical", ("a", "b", "c")), Column("size", "continuous"))
        values = np.resize([[1, 2, 0.9], [1, 2, 1.2], [0, 1, -1], [np.nan, 0, -0.4], [0, 1, np.nan]], (self.objects, 3))
        values[self.labelled :, 1] = np.nan
        self.data = Objects(values, kind="table", columns=columns, targets=(1,))

    def key(self, state):
        return state["paths"].tobytes() + state["label_levels"][: self.labelled].tobytes()

    def _state(self, paths, levels):
        return {"paths": np.array(paths), "label_levels": np.resize(levels, (self.objects, 1))}

    def states(self):
        trees = [(labels,) for labels in partitions(self.objects)]
        for _ in range(self.depth - 1):
            finer = product(trees, partitions(self.objects))
            trees = [(*up, new) for up, new in finer if len(set(zip(up[-1], new, strict=True))) == max(new) + 1]
        levels = list(product(range(self.depth + 1), repeat=self.labelled))
        return [self._state(paths, named) for paths in trees for named in levels]

    def draw_state(self, rng):
        levels = rng.choice(self.depth + 1, self.labelled, p=rng.dirichlet(np.ones(self.depth + 1)))
        return self._state(simulate_paths(self.objects, self.depth, self.model.alpha, rng), levels)

    def n_clusters(self, state):
        return state["paths"][0].max() + 1

    def _nodes(self, state):
        return np.vstack([np.zeros(self.objects, int), state["paths"]])

    def log_prior(self, state):
        nodes, total = (
            self._nodes(state),
            log_dirichlet(state["label_levels"][: self.labelled, 0], [1] * (self.depth + 1)),
        )
        for upper, lower in zip(nodes, nodes[1:], strict=False):  # noqa: RUF007
            total += sum(log_crp(lower[upper == node], self.model.alpha) for node in set(upper))
        return total

    def _cuts(self, nodes, level, members):
        """Each way in which a feature can stop on every branch: its probability, and the groups that share."""
        stop = 1 / (self.depth + 1 - level)
        yield stop, [members]
        if level < self.depth:
            below = nodes[level + 1, members]
            for parts in product(*(self._cuts(nodes, level + 1, members[below == node]) for node in set(below))):
                yield (1 - stop) * math.prod(p for p, _ in parts), [group for _, groups in parts for group in groups]

    def _label_sources(self, state):
        levels = state["label_levels"][:, 0]
        return levels * self.objects + self._nodes(state)[levels, np.arange(self.objects)]

    def log_likelihood(self, state, data):
        def seen(members, j):
            return tuple(value for value in data.values[members, j] if not np.isnan(value))

        cuts, sources = list(self._cuts(self._nodes(state), 0, np.arange(self.objects))), self._label_sources(state)
        total = sum(log_dirichlet(seen(sources == source, 1), [0.2] * 3) for source in set(sources))
        for j, shared, prior in ((0, log_dirichlet, [0.3] * 2), (2, log_normals, 0.4)):
            total += np.logaddexp.reduce([math.log(p) + sum(shared(seen(g, j), prior) for g in gs) for p, gs in cuts])
        return total

    def draw_data(self, state, rng):
        cuts, columns = list(self._cuts(self._nodes(state), 0, np.arange(self.objects))), []
        for j in range(3):
            sources = self._label_sources(state)
            for k, group in enumerate(cuts[rng.choice(len(cuts), p=[p for p, _ in cuts])][1] if j != 1 else ()):
                sources[group] = k
            columns.append(simulate_column(self.model.column_priors(self.data), j, sources, rng))
        return replace(self.data, values=np.where(np.isnan(self.data.values), np.nan, np.transpose(columns)))


@dataclass
class Functions(World):
    """Two kernels, a repeated input and a missing output."""

    points: int = 5
    input_sd: float | None = 0.8

    def __post_init__(self):
        self.top_sizes = (self.points,)
        self.model = GaussianProcessMixture(
            "linear|se", [1, 3], noise=0.3, standardize=False, alpha=1.4, input_sd=self.input_sd
        )
        x, y = np.resize([[-1, 0.4], [0.3, np.nan], [0.1, 1], [1.2, -0.6], [0.1, 0.2]], (self.points, 2)).T
        self.data = as_objects(Points(x[:, None], y))

    def _state(self, labels):
        return {"labels": np.array(labels), "alpha": np.array(self.model.alpha)}

    def states(self):
        return list(map(self._state, partitions(self.points)))

    def draw_state(self, rng):
        return self._state(simulate_partition(self.points, self.model.alpha, rng))

    def n_clusters(self, state):
        return state["labels"].max() + 1

    def log_prior(self, state):
        return log_crp(state["labels"], self.model.alpha)

    def log_likelihood(self, state, data):
        total = 0.0
        for k in set(state["labels"]):
            x, y = data.values[state["labels"] == k].T
            total += log_normals(tuple(x), self.input_sd) if self.input_sd else 0
            x, y = x[~np.isnan(y)], y[~np.isnan(y)]
            if len(y):
                kernels = 1 + np.outer(x, x), np.exp(-0.5 * np.subtract.outer(x, x) ** 2)
                logs = [multivariate_normal(cov=kernel + 0.09 * np.eye(len(y))).logpdf(y) for kernel in kernels]
                total += np.logaddexp(*(logs + np.log([0.25, 0.75])))
        return total

    def draw_data(self, state, rng):
        return as_objects(self.model.simulate_points(state["labels"], 1, rng))

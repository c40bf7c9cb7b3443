"""The infinite relational model (Kemp, Tenenbaum, Griffiths, Yamada & Ueda 2006). Kernels are imported when needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import ClassVar

import numpy as np

from thali.core.objects import Domain, Objects, Relation
from thali.core.validate import SettingError, require_between
from thali.model.inference.mcmc import MarkovChain
from thali.model.inference.warm_up import warm_up
from thali.model.partitions.concentration import Concentration, require_concentration
from thali.model.protocol import Arrays, Model, Prediction, Sampler
from thali.model.relations.links import addresses, check_links, index_links
from thali.model.settings import Gibbs, Inference


@dataclass(frozen=True)
class IRM(Model):
    """Each domain's entities ~ CRP(alpha). Each block of clusters has a link probability ~ Beta(beta, absent_beta)."""

    alpha: float = 1.0
    alpha_prior: Sequence[float] | None = None  # each domain then has its own alpha
    beta: float = 1.0
    absent_beta: float | None = None  # by default `beta`

    kinds: ClassVar[tuple[str, ...]] = ("relation",)
    revision: ClassVar[str] = "2"
    unchanged_since: ClassVar[Mapping[type, str]] = {Gibbs: "1"}

    def __post_init__(self) -> None:
        require_concentration("model.alpha", self.alpha, self.alpha_prior)
        require_between("model.beta", self.beta, 1e-12, 1e8)
        if self.absent_beta is not None:
            require_between("model.absent_beta", self.absent_beta, 1e-12, 1e8)

    @property
    def betas(self) -> tuple[float, float]:
        return self.beta, self.absent_beta or self.beta

    def simulate(self, shape: tuple[int, ...], rng: np.random.Generator) -> Objects:
        """The first entries of one relation on one domain, which has just enough entities."""
        entries, arity = shape[0], shape[1] - 2
        if arity < 1:
            raise SettingError(
                "model: a relation's entry has at least 3 numbers: its relation, an argument and its link"
            )
        size = next(size for size in count(1) if size**arity >= entries)
        values = np.zeros(shape, np.int64)
        values[:, 1:-1] = np.transpose(np.unravel_index(np.arange(entries), (size,) * arity))
        domain, relation = Domain("entity", tuple(map(str, range(size)))), Relation("link", (0,) * arity)
        names = tuple(map(str, range(entries)))
        return self.simulate_links(Objects(values, names, "relation", domains=(domain,), relations=(relation,)), rng)

    def simulate_links(self, design: Objects, rng: np.random.Generator) -> Objects:
        """The same entries of any relations, with links drawn from the prior."""
        from thali.model.partitions.crp import simulate_partition

        alphas = Concentration(self.alpha, self.alpha_prior).draw(len(design.domains), rng)
        labels = [simulate_partition(len(d.entities), a, rng) for d, a in zip(design.domains, alphas, strict=True)]
        keys, blocks = np.unique(addresses(design).block_keys(np.concatenate(labels)), return_inverse=True)
        links = rng.random(len(design)) < rng.beta(*self.betas, len(keys))[blocks]
        return replace(design, values=np.column_stack([design.values[:, :-1], links]))

    def infer(self, train: Objects, inference: Inference) -> Sampler:
        from thali.model.partitions.chain import chain_settings
        from thali.model.relations.chain import RelationChain

        settings, alpha = chain_settings(inference, "irm"), Concentration(self.alpha, self.alpha_prior)
        check_links(train)
        return MarkovChain(RelationChain(train, alpha, self.betas, settings), inference)

    def predict(
        self, train: Objects, draws: Sequence[Arrays], test: Objects, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        """An entity that only test items name is in the draws too, seated by the prior."""
        from thali.model.relations.blocks import new_blocks
        from thali.model.relations.sweep import log_links

        if (test.domains, test.relations) != (train.domains, train.relations):
            raise SettingError("model: the test items must have the training data's domains and relations")
        check_links(test)
        blocks, asked = new_blocks(index_links(train), len(train), *self.betas), addresses(test)
        links, labels = test.values[:, -1].astype(np.int64), [np.array(draw["labels"]) for draw in draws]
        return Prediction(np.array([log_links(blocks, each, asked.block_keys(each), links) for each in labels]))

    def compile(self, inference: Inference) -> None:
        warm_up(IRM(), _tiny_relation, inference)


def _tiny_relation() -> Objects:
    return IRM().simulate((4, 4), np.random.default_rng(0))

"""The interface of every model, built in or a user's own: infer, and where they are needed, predict and simulate."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from thali.core.objects import Objects
from thali.core.validate import SettingError
from thali.model.settings import Inference

Arrays = dict[str, np.ndarray]
# Groupings by name: "objects", or a domain's name; "columns" and "view 1", "view 2"...; "level 1", "level 2"...
# Each holds a cluster's number for each member, in input order. View n is the columns' cluster n - 1.
Partitions = Mapping[str, np.ndarray]

# Takes some constructor arguments by name, each with a row for every setting, and gives a result for every setting.
BatchFunction = Callable[[Arrays], np.ndarray]


class Features(NamedTuple):
    """What one draw has learned."""

    owners: np.ndarray  # (features, objects), 0 or 1, objects in input order
    images: np.ndarray  # (features, height, width)


class ClusterGraph(NamedTuple):
    """A graph of clusters, with each training object a leaf on one of them."""

    clusters: np.ndarray  # (objects,): each one's cluster, in input order
    object_lengths: np.ndarray  # (objects,): of the edge to that cluster
    ends: np.ndarray  # (edges, 2) clusters
    lengths: np.ndarray  # (edges,)
    rows: int  # of a lattice, in which cluster k is at row k % rows of column k // rows; else 0
    log_joint: float


class Prediction(NamedTuple):
    log_probability: np.ndarray  # (draws, items)
    # (draws, items): the error of each log probability where it is not exact, as a bound or a standard error
    error: np.ndarray | None = None
    # (draws, items): the predictive mean and standard deviation, where the one target is continuous
    mean: np.ndarray | None = None
    sd: np.ndarray | None = None


@dataclass
class Posterior:
    """What one chain or filter found. All draws are equally weighted."""

    # "chain": traces are in sweep order. "particles": they are exchangeable. "exact": there is no sampling error.
    method: Literal["chain", "particles", "exact"]
    traces: Mapping[str, np.ndarray]  # one value per kept draw, for n_features, log_joint and so on
    draws: Sequence[Arrays]  # handed back to Model.predict
    best_log_joint: float | None = None
    best_features: Features | None = None
    feature_draws: Sequence[Features] = ()
    estimates: Mapping[str, float] = field(default_factory=dict)  # one value per task, such as log_evidence
    moves: Mapping[str, tuple[int, int]] = field(default_factory=dict)  # proposed and accepted, after burn-in
    random_start: bool = False  # chains began apart, so their resting in one state is evidence and not a given
    # A filter's history, one value per object seen: `object` (its index), `ess`, `resampled`, `log_evidence`.
    steps: Mapping[str, np.ndarray] = field(default_factory=dict)
    best_partitions: Partitions = field(default_factory=dict)
    partition_draws: Sequence[Partitions] = ()
    # (objects in input order, levels): the log probability of each level of the first target, or of each category,
    # given the rest of the object and those presented before it. The object's own feedback plays no part.
    forecasts: np.ndarray | None = None
    # Named values inside the model, such as a prediction error: each has one for every object, in input order.
    inner: Mapping[str, np.ndarray] = field(default_factory=dict)
    effort: tuple[int, int] = (1, 1)  # a chain's replicas, and the passes that each made in a sweep
    best_graphs: Mapping[str, ClusterGraph] = field(default_factory=dict)  # by the name of a form


class Learners(ABC):
    """Independent runs of one stochastic learner, which take the training objects in input order."""

    @abstractmethod
    def present(self, trials: range) -> np.ndarray:
        """Forecast and then learn these objects, which are the next. Log probabilities: (runs, trials, levels)."""

    @abstractmethod
    def select(self, ancestors: np.ndarray) -> None:
        """Make each run a copy of its ancestor, with randomness of its own from here on. An ancestor is its own."""

    def inner(self) -> Arrays:
        """The inner values on the trials of the last call of `present`, each of shape (runs, trials)."""
        return {}


class Sampler(ABC):
    """An initialiser and a step.

    The state is plain arrays, the random generator's included, so it can be saved and taken up by another process.
    Results don't depend on how the steps are chunked.
    """

    steps: int
    sequential: ClassVar[bool] = False  # a step is one more object, and `collect` works after each
    deterministic = False  # replicates would be identical, so one is run
    ignores_settings: ClassVar[bool] = False  # the `sampler` and `anneal` keys change nothing, so cells share tasks
    extensible: ClassVar[bool] = False  # it can go on after its last step: see `extension`

    @abstractmethod
    def init(self, rng: np.random.Generator) -> Arrays: ...

    @abstractmethod
    def advance(self, state: Arrays, n: int) -> Arrays:
        """The state n steps later. The state given may be used up."""

    @abstractmethod
    def collect(self, state: Arrays) -> Posterior:
        """What the state has found. Leaves the state as it is."""

    def final_state(self, state: Arrays) -> Arrays:
        """The part of a finished state from which an `extension` goes on."""
        raise NotImplementedError

    def extension(self, steps: int) -> "Sampler":
        """A sampler of so many more steps, with no burn-in. It starts by `init_from`, and keeps only its own draws."""
        raise NotImplementedError

    def init_from(self, final_state: Arrays) -> Arrays:
        """An extension's first state, from the `final_state` of the sampler before it."""
        raise NotImplementedError

    def learners(self, count: int, rng: np.random.Generator) -> Learners | None:
        """So many runs side by side, which lets a fit resample them on a person's responses. None if it can't."""
        return None


class ClosedForm(Sampler):
    """Inference that needs no sampling. Calls `solve` once.

    Whatever the sampler's settings and `chains` are, the planner makes one task of it.
    """

    steps = 0
    deterministic = True

    def __init__(self, solve: Callable[[], Posterior]) -> None:
        self.solve = solve

    def init(self, rng: np.random.Generator) -> Arrays:
        return {}

    def advance(self, state: Arrays, n: int) -> Arrays:
        return state

    def collect(self, state: Arrays) -> Posterior:
        return self.solve()


class Model(ABC):
    """A model whose constructor arguments are its config keys. The constructor raises SettingError for bad ones."""

    kinds: ClassVar[tuple[str, ...]] = ("images",)
    takes_arguments: ClassVar[bool] = False  # whether `predict` can give the strengths of arguments: see `induction`
    revision: ClassVar[str] = "1"  # changes when a built-in model's results do; a user's model goes by its source
    # The revision that still stands for each kind of sampler whose results have not changed since, so that its stored
    # tasks stay valid. It holds only while `revision` is the one that the same class gives.
    unchanged_since: ClassVar[Mapping[type, str]] = {}

    @classmethod
    def revision_for(cls, inference: Inference) -> str:
        owner = next(each for each in cls.__mro__ if "revision" in vars(each))
        return str(vars(owner).get("unchanged_since", {}).get(type(inference.sampler), cls.revision))

    @property
    def feature_shifts(self) -> str:
        """The wrapped shifts under which two feature images are one feature: none, horizontal, vertical or both."""
        return "none"

    def simulate(self, shape: tuple[int, ...], rng: np.random.Generator) -> Objects:
        """Objects drawn from the prior, with values of this shape. No command needs it."""
        raise SettingError(f"model: {type(self).__name__} has no method simulate, so it cannot make up objects")

    @abstractmethod
    def infer(self, train: Objects, inference: Inference) -> Sampler:
        """A sampler, not yet run. Must be cheap: the planner calls it, so that a SettingError comes before any work."""

    def predict(
        self, train: Objects, draws: Sequence[Arrays], test: Objects, new_features: bool, rng: np.random.Generator
    ) -> Prediction:
        """The log probability of each test item under each draw. Only a study with test items needs it.

        An item is the next object, or more entries of the one that it `extends`. Missing entries are summed out. Where
        it has a label, or a value in a target column, the probability is of that alone, given the rest of the item.
        An argument's probability is that of its conclusion, given its premises.
        """
        raise self._lacks_predict()

    def check_test(self, train: Objects, test: Objects) -> None:
        """Raise SettingError if `predict` could not score these items. The planner calls it before any work."""
        if type(self).predict is Model.predict:
            raise self._lacks_predict()

    def doubt_data(self, train: Objects) -> Sequence[str]:
        """Warnings about data that the model takes, but may not treat as meant. They are shown before any work."""
        return ()

    def _lacks_predict(self) -> SettingError:
        return SettingError(f"model: the study has test items, and {type(self).__name__} has no method predict")

    def batch_forecasts(self, train: Objects, inference: Inference, varied: Collection[str]) -> BatchFunction | None:
        """For fitting a deterministic model: `Posterior.forecasts` as a function of the named arguments.

        The others keep this model's values. It gives (settings, objects, levels). With None, a fit calls `infer` for
        each setting.
        """
        return None

    def batch_predictions(
        self, train: Objects, test: Objects, inference: Inference, new_features: bool, varied: Collection[str]
    ) -> BatchFunction | None:
        """The same for `predict`: (settings, items) of means where the target is continuous, else log probabilities."""
        return None

    def values_in(self, batch: Arrays, name: str, default: object = None) -> np.ndarray:
        """An argument's value in each setting of a batch. `default` serves where this model's own is None."""
        own = batch.get(name, getattr(self, name))
        value = np.asarray(default if own is None else own, float)
        count = len(next(iter(batch.values())))
        return value if name in batch else np.full((count, *np.shape(own)), value)

    def compile(self, inference: Inference) -> None:  # noqa: B027
        """Compile or load the kernels that this inference needs, outside any timing. Cheap when called again."""

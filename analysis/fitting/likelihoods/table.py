"""The likelihoods by name. An unknown name is an error."""

from thali.analysis.fitting.errors import Unfittable
from thali.analysis.fitting.likelihoods.base import Likelihood
from thali.analysis.fitting.likelihoods.choice import ChoiceLikelihood
from thali.analysis.fitting.likelihoods.continuous import ContinuousLikelihood
from thali.analysis.fitting.likelihoods.means import MeansLikelihood
from thali.analysis.fitting.likelihoods.rating import OrdinalLikelihood, RatingLikelihood
from thali.analysis.fitting.likelihoods.yes_no import YesNoLikelihood

LIKELIHOODS: dict[str, type[Likelihood]] = {
    "choice": ChoiceLikelihood,
    "yes_no": YesNoLikelihood,
    "rating": RatingLikelihood,
    "ordinal": OrdinalLikelihood,
    "continuous": ContinuousLikelihood,
    "means": MeansLikelihood,
}
_users_own: dict[str, type[Likelihood]] = {}


def register(target: str, revision: str, kind: type[Likelihood]) -> str:
    """Add a user's class, and return its name. An edited class has another revision, and so another name."""
    name = f"{target}@{revision}"
    _users_own[name] = kind
    return name


def target_of(name: str) -> str:
    """The name as `fit.likelihood` gives it."""
    return name.partition("@")[0]


def is_known(name: str) -> bool:
    return name in LIKELIHOODS or name in _users_own


def likelihood_named(name: str) -> type[Likelihood]:
    if not is_known(name):
        raise Unfittable(f"there is no likelihood named {name}; the likelihoods are {', '.join(LIKELIHOODS)}")
    return LIKELIHOODS.get(name) or _users_own[name]

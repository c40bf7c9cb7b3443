"""The mathematics: arrays and a random generator in, arrays out. The names here are all that a new model needs."""

from thali.model.annealing import Anneal
from thali.model.chain import Kernel, MarkovChain
from thali.model.closed_form import ClosedForm
from thali.model.objects import Column, Domain, Objects, Relation
from thali.model.protocol import (
    Arrays,
    BatchFunction,
    Features,
    Learners,
    Model,
    Partitions,
    Posterior,
    Prediction,
    Sampler,
)
from thali.model.settings import MCMC, Gibbs, Inference, LocalMAP, Particle
from thali.model.smc import ParticleFilter, ParticleKernel
from thali.model.validate import SettingError

__all__ = [
    "MCMC",
    "Anneal",
    "Arrays",
    "BatchFunction",
    "ClosedForm",
    "Column",
    "Domain",
    "Features",
    "Gibbs",
    "Inference",
    "Kernel",
    "Learners",
    "LocalMAP",
    "MarkovChain",
    "Model",
    "Objects",
    "Particle",
    "ParticleFilter",
    "ParticleKernel",
    "Partitions",
    "Posterior",
    "Prediction",
    "Relation",
    "Sampler",
    "SettingError",
]

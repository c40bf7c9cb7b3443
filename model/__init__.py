"""The mathematics: arrays and a random generator in, arrays out. The names here are all that a new model needs."""

from thali.core.objects import Column, Domain, Objects, Relation
from thali.core.validate import SettingError
from thali.model.inference.mcmc import Kernel, MarkovChain
from thali.model.inference.smc import ParticleFilter, ParticleKernel
from thali.model.protocol import (
    Arrays,
    BatchFunction,
    ClosedForm,
    Features,
    Learners,
    Model,
    Partitions,
    Posterior,
    Prediction,
    Sampler,
)
from thali.model.settings import MCMC, Anneal, Gibbs, Inference, LocalMAP, Particle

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

"""The mathematics: arrays and a random generator in, arrays out. The names here are all that a new model needs."""

from thali.model.annealing import Anneal
from thali.model.chain import Kernel, MarkovChain
from thali.model.protocol import Arrays, Features, Model, Objects, Posterior, Prediction, Sampler
from thali.model.settings import MCMC, Gibbs, Inference, Particle
from thali.model.validate import SettingError

__all__ = [
    "MCMC",
    "Anneal",
    "Arrays",
    "Features",
    "Gibbs",
    "Inference",
    "Kernel",
    "MarkovChain",
    "Model",
    "Objects",
    "Particle",
    "Posterior",
    "Prediction",
    "Sampler",
    "SettingError",
]

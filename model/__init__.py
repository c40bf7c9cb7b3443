"""The mathematics: arrays and a random generator in, arrays out. The names exported here are all that a model needs.

A rule that learns trial by trial is a `learner`, or a plain function that `function_model` wraps. Both stand on
`trial_model`, and see a condition as `trials` describes.

For any other model, read `protocol`, for what a model and a sampler are, and `settings`, for what a user can ask of
inference. Then read `inference`, which runs the chains and filters of every model, and then any one family:

    features     the Indian buffet process and its relatives
    mixtures     the CRP mixture, the latent-cause model and CrossCat
    relations    the infinite relational model
    trees        the nested CRP
    forms        the form of a domain: a partition, a chain, a ring, a tree, a grid or a cylinder
    functions    Gaussian processes, their mixture, and polynomial regression
    baselines    exemplar, prototype and network models of categories, rules of conditioning, PCA and ICA

No family imports another. What they share is in the rest of this package:

    partitions   the Chinese restaurant process, its moves, and conjugate columns
    transformations  shifts, rotations, scalings and mirror images, as maps of pixels
    jit          how kernels are compiled, cached and debugged, and their random numbers
    data_table   objects as a checked table of floats
    encoding     objects as rows of numbers, with their labels as bits
    induction    the strengths of arguments about a new property, with `orthants` for a Gaussian one
    tiles        images that are grids of shapes, as the identities of those shapes
    generator    a NumPy generator's state as an array
    validate     the argument checks
"""

from thali.core.objects import Arguments, Column, Domain, Objects, Relation
from thali.core.validate import SettingError
from thali.model.function_model import model_of
from thali.model.inference.kernel import Kernel
from thali.model.inference.mcmc import MarkovChain
from thali.model.inference.smc import ParticleFilter, ParticleKernel
from thali.model.learner import Learner
from thali.model.protocol import (
    Arrays,
    BatchFunction,
    ClosedForm,
    ClusterGraph,
    Features,
    Learners,
    Model,
    Partitions,
    Posterior,
    Prediction,
    Sampler,
)
from thali.model.settings import MCMC, Anneal, Gibbs, Inference, LocalMAP, Particle
from thali.model.trials import TrialDesign

__all__ = [
    "MCMC",
    "Anneal",
    "Arguments",
    "Arrays",
    "BatchFunction",
    "ClosedForm",
    "ClusterGraph",
    "Column",
    "Domain",
    "Features",
    "Gibbs",
    "Inference",
    "Kernel",
    "Learner",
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
    "TrialDesign",
    "model_of",
]

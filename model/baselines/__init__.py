"""Models to compare the others with. None needs sampling, and each can be read by itself:

    exemplar          the generalized context model as a distribution over objects; read `similarity` next
    rescorla_wagner   error-driven learning of one weight per cue
    components        PCA and ICA
    counting          the frequencies of shapes in scenes, and of pairs of them

`exemplar_batch` and `rescorla_wagner_batch` run the first two at many settings at once, for fitting.
`transformed_exemplar`, with `exemplar_placements`, lets the first shift, rotate, scale and mirror its images.

Two judge only arguments about a new property, and share `arguing`:

    covariance            a Gaussian property with the features' own covariance
    similarity_coverage   the premises' similarity to the conclusion, and their coverage of its category

The rest are compiled learners, written as a user's would be. The first four share `comparing`.

    gcm               the generalized context model, with attention, bias and a choice of metric
    prototype         one mean for each category
    alcove            a network of exemplars that learns its attention
    sustain           clusters that are recruited after mistakes
    pearce_hall       error-driven learning whose rate follows surprise
"""

from thali.model.baselines.alcove import ALCOVE
from thali.model.baselines.components import ICA, PCA
from thali.model.baselines.counting import PairwiseAssociations, ShapeFrequencies
from thali.model.baselines.covariance import RawCovariance
from thali.model.baselines.exemplar import Exemplar
from thali.model.baselines.gcm import GCM
from thali.model.baselines.pearce_hall import PearceHall
from thali.model.baselines.prototype import Prototype
from thali.model.baselines.rescorla_wagner import RescorlaWagner
from thali.model.baselines.similarity_coverage import SimilarityCoverage
from thali.model.baselines.sustain import SUSTAIN
from thali.model.baselines.transformed_exemplar import TransformedExemplar

__all__ = [
    "ALCOVE",
    "GCM",
    "ICA",
    "PCA",
    "SUSTAIN",
    "Exemplar",
    "PairwiseAssociations",
    "PearceHall",
    "Prototype",
    "RawCovariance",
    "RescorlaWagner",
    "ShapeFrequencies",
    "SimilarityCoverage",
    "TransformedExemplar",
]

"""Simple models to compare the others with. All are closed forms, and each can be read by itself:

    exemplar          the generalized context model; read `similarity` next
    rescorla_wagner   error-driven learning of one weight per cue
    components        PCA and ICA

`exemplar_batch` and `rescorla_wagner_batch` run the first two at many settings at once, for fitting.
"""

from thali.model.baselines.components import ICA, PCA
from thali.model.baselines.exemplar import Exemplar
from thali.model.baselines.rescorla_wagner import RescorlaWagner

__all__ = ["ICA", "PCA", "Exemplar", "RescorlaWagner"]

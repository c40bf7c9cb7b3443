"""Simple models to compare the others with. All are closed forms."""

from thali.model.baselines.components import ICA, PCA
from thali.model.baselines.exemplar import Exemplar
from thali.model.baselines.rescorla_wagner import RescorlaWagner

__all__ = ["ICA", "PCA", "Exemplar", "RescorlaWagner"]

"""Mixtures under the Chinese restaurant process, and the parts of them that other families use."""

from thali.model.mixtures.models import CrossCat, CRPMixture, LatentCause
from thali.model.mixtures.rescorla_wagner import RescorlaWagner

__all__ = ["CRPMixture", "CrossCat", "LatentCause", "RescorlaWagner"]

"""Mixtures under the Chinese restaurant process, and the parts of them that other families use."""

from thali.model.baselines.rescorla_wagner import RescorlaWagner  # configs and programs name it here too
from thali.model.mixtures.models import CrossCat, CRPMixture, LatentCause

__all__ = ["CRPMixture", "CrossCat", "LatentCause", "RescorlaWagner"]

"""The linear-Gaussian IBP, for grey levels. Importing this compiles nothing."""

from thali.model.features.gaussian.model import LinearGaussian

__all__ = ["LinearGaussian"]

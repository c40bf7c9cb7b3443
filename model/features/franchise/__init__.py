"""The Indian buffet franchise. Importing this compiles nothing."""

from thali.model.features.franchise.model import IBF

__all__ = ["IBF"]

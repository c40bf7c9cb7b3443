"""Feature learning: the Indian buffet models. Importing this compiles nothing."""

from thali.model.features.ibp import IBP, TransformedIBP

__all__ = ["IBP", "TransformedIBP"]

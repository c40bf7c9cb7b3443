"""Feature learning: the Indian buffet models."""

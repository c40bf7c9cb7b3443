"""The linear-Gaussian IBP, for grey levels. Importing this imports no kernel.

Read in this order:

1. `model`.
2. `posterior`: the images given their owners, by which they are summed out.
3. `chain`, which runs `sweep`: collapsed Gibbs, and then `shared.edits`.
4. `predict`.
"""

from thali.model.features.gaussian.model import LinearGaussian

__all__ = ["LinearGaussian"]

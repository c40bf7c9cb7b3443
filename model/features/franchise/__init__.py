"""The Indian buffet franchise: each category has its own IBP, and all share images. Importing this imports no kernel.

Read in this order:

1. `model`, and its prior in `spec`.
2. `chain`, which runs `sweep` on a `state`.
3. `gibbs`, the plain updates, and `collapsed`, which sums images out for them and for `shared.edits`.
4. `predict`, and its sum in `branch_and_bound`.
"""

from thali.model.features.franchise.model import IBF

__all__ = ["IBF"]

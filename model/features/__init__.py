"""Feature learning: models in which objects are made of features, with an Indian buffet process (IBP) prior.

Read in this order:

1. `ibp`: the noisy-OR IBP and the transformed IBP, as models. `shape_ibp` gives the latter shapes in place of pixels.
2. `engines`: which engine runs one of them.
3. `shared`: the IBP prior, the `Engine` interface, and all else that more than one engine uses.
4. `packed`: the fast engine, for transformations that form a group.
5. `general`: the slower engine, for every other mix of parts.
6. `franchise` and `gaussian`: two more models, each with a single engine of its own.

A pixel's cover is the number of placed features that have it. A singleton is a feature that one object alone owns.
Importing this package imports no kernel.
"""

from thali.model.features.ibp import IBP, TransformedIBP
from thali.model.features.shape_ibp import ShapeIBP

__all__ = ["IBP", "ShapeIBP", "TransformedIBP"]

"""Names for the kinds of array that the layers pass between them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# NumPy's stubs give much arithmetic the type Any. The union lets such a value be returned, while
# each use of one is still checked as an array's.
Floats: TypeAlias = NDArray[Any] | Any
Ints: TypeAlias = NDArray[Any] | Any
Bools: TypeAlias = NDArray[Any] | Any


def is_run(positions: Ints) -> bool:
    """Whether there are some, and each is one more than the last. Bytes compare fastest."""
    if not len(positions):
        return False
    first = int(positions[0])
    return positions.tobytes() == np.arange(first, first + len(positions)).tobytes()

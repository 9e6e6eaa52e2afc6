"""How kernels are compiled, and the two loops that they build on. numba is slow to import."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np

from regsift._arrays import Floats

Function = TypeVar("Function", bound=Callable[..., Any])

# Without numba's runtime, arrays are not reference-counted and nothing can be allocated.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


# numba compiles a function again for each literal that it is passed, but not for these.
ZERO, NONE = cast(int, np.int64(0)), cast(int, np.int64(-1))


def _compiler(**options: Any) -> Callable[[Function], Function]:
    return cast(
        Callable[[Function], Function], numba.njit(no_cpython_wrapper=True, **_OPTIONS, **options)
    )


compiled = _compiler()
"""For a function that only other compiled functions call."""

inlined = _compiler(forceinline=True)
"""For one called so often that passing it its arrays would cost more than its work."""

vectorised = _compiler(fastmath={"contract", "reassoc", "nsz", "nnan"}, forceinline=True)
"""For an inner loop, whose sums may be taken in any order."""


@vectorised
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@vectorised
def add_multiple(target: Floats, multiple: float, other: Floats) -> None:
    for i in range(len(target)):
        target[i] += multiple * other[i]


class Entry:
    """Compiled for Python to call without the GIL, and cached if there is a cache that works."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._kernel = self._uncached = numba.njit(nogil=True, **_OPTIONS)(function)
        with suppress(RuntimeError):  # There is nowhere to write.
            self._kernel = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)

    @property
    def signatures(self) -> list[Any]:
        return list(self._kernel.signatures)

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self._kernel(*arguments)
        except Exception:
            # A damaged cache may raise anything. If only saving failed, the code is compiled.
            # A fault of the kernel's own comes again below.
            if not self.signatures:
                with suppress(OSError):
                    self._kernel.recompile()  # This empties the cache for the next process.
                self._kernel = self._uncached
            return self._kernel(*arguments)

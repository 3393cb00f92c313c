"""How the engine's inner loops are compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba.extending import register_jitable

Real = float | np.floating  # kernels take and give single precision as well

# Everything but "nnan" and "ninf": NaN is how a hidden pixel is marked.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp", "afn"}
_PLAIN: dict[str, Any] = {"no_cfunc_wrapper": True, "error_model": "numpy", "fastmath": _FAST_MATH}


def kernel[Function: Callable](function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that frames run side by side."""
    return cast(Function, numba.njit(cache=True, nogil=True, **_PLAIN)(function))


# Without numba's reference counts (`_nrt`), whose atomics would cost more than the work of a small function.
_LEAN = {"_nrt": False, **_PLAIN}

lean_kernel = numba.njit(cache=True, nogil=True, **_LEAN)
"""For a kernel that allocates nothing, and passes its arrays to `inlined` functions."""

inlined = register_jitable(forceinline=True, **_LEAN)
"""For a function that kernels call, which allocates nothing. It stays a plain function, which numba's cache can name.

One kernel must not call another: its last bits would differ between the run that compiles it and later ones.
"""

"""The decorator for Numba kernels. Importing this is slow: do it only on the path that needs it."""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import register_jitable
from platformdirs import user_cache_dir

# Numba would write beside the source, which may be read-only or shared between users.
vars(numba.config)["CACHE_DIR"] = vars(numba.config)["CACHE_DIR"] or user_cache_dir("vedette")

_CHECKED: dict[str, Any] = {"boundscheck": True, "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile ``function`` on first use, and keep the result in the user's cache folder."""
    return numba.njit(cache=True, nogil=True)(function)


def checked_kernel(function: Callable[..., Any]) -> Any:
    """A kernel for hostile bytes: every index is checked. It cannot allocate, and so counts no references."""
    return numba.njit(cache=True, nogil=True, **_CHECKED)(function)


def subroutine(function: Callable[..., Any]) -> Any:
    """A function that only checked kernels call. It compiles in half the time of a kernel."""
    return register_jitable(**_CHECKED)(function)

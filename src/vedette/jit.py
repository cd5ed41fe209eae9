"""The decorator for Numba kernels. Importing this is slow: do it only on the path that needs it."""

from collections.abc import Callable
from typing import Any

import numba
from platformdirs import user_cache_dir

# Numba would write beside the source, which may be read-only or shared between users.
vars(numba.config)["CACHE_DIR"] = vars(numba.config)["CACHE_DIR"] or user_cache_dir("vedette")


def kernel(function: Callable[..., Any]) -> Any:
    """Compile ``function`` on first use, and keep the result in the user's cache folder."""
    return numba.njit(cache=True, nogil=True)(function)

"""Numba's settings, and a notice while it compiles."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which vectorises them; NaN and infinity keep their meaning. No kernel
# allocates an array: counting references would cost time, both to compile and to run.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
_INNER = {**_OPTIONS, "no_cpython_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile at first use, and keep the result beside the code or in the user's cache."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # neither can be written
        return cast(Function, numba.njit(**_OPTIONS)(function))


def subroutine(function: Function) -> Function:
    """Compile as a part of the kernels that call it."""
    return cast(Function, numba.njit(**_INNER)(function))


@numba.njit(**{**_INNER, "_nrt": True})
def dot(left: Any, right: Any, out: Any) -> None:
    """`np.dot` for kernels. Numba's own cannot be compiled without reference counts."""
    np.dot(left, right, out)


class _Notice(event.Listener):
    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith("bagpilot"):
            self.given = True
            logging.getLogger("bagpilot").warning(
                "Compiling numerical code. This takes up to a minute, once."
            )

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())

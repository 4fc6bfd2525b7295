"""Diverts what C libraries print, which Python's own redirection does not reach."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def diverted(descriptor: int, to: int) -> Iterator[int]:
    """Send what is written to one file descriptor to another; yield a copy of the original."""
    original = os.dup(descriptor)
    os.dup2(to, descriptor)
    try:
        yield original
    finally:
        sys.stdout.flush()
        ctypes.CDLL(None).fflush(None)
        os.dup2(original, descriptor)
        os.close(original)

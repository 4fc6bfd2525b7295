"""Ends the process even while native code holds the interpreter's lock for ever."""

import ctypes
import time

_SIGEV_THREAD = 2


class _Event(ctypes.Structure):
    """Linux's `struct sigevent`."""

    _fields_ = (
        ("argument", ctypes.c_long),
        ("signal", ctypes.c_int),
        ("notify", ctypes.c_int),
        ("function", ctypes.c_void_p),
        ("unused", ctypes.c_char * 48),
    )


def exit_after(seconds: int, status: int) -> None:
    """Have the C library call `_exit(status)`. A signal would lose the status."""
    libc, timer = ctypes.CDLL(None), ctypes.c_void_p()
    event = _Event(status, 0, _SIGEV_THREAD, ctypes.cast(libc._exit, ctypes.c_void_p))
    if libc.timer_create(time.CLOCK_MONOTONIC, ctypes.byref(event), ctypes.byref(timer)) == 0:
        libc.timer_settime(timer, 0, (ctypes.c_long * 4)(0, 0, seconds, 0), None)

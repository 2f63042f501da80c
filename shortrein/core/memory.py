"""How shortrein's own processes manage memory. A program that imports it keeps its own settings."""

import atexit
import ctypes
import gc
import platform

_M_MMAP_THRESHOLD, _M_TRIM_THRESHOLD, _M_ARENA_MAX = -3, -1, -8


def tune() -> None:
    gc.set_threshold(20_000, 50)  # or a tenth of the start goes on looking for garbage that is not there
    atexit.register(gc.freeze)  # and half a second on taking everything apart at the end
    if platform.libc_ver()[0] == "glibc":
        # It would keep a heap for each thread, and never give back what loading a model took: about 100 MiB.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 2)
        mallopt(_M_MMAP_THRESHOLD, 2**21)
        mallopt(_M_TRIM_THRESHOLD, 2**23)

"""Make a fork wait while another thread is loading or compiling for agglo.

The child has only the thread that forked. A lock of the importer or the compiler that another
thread held would stay locked in the child for ever.
"""

import os
import sys
import threading
import time
from types import FrameType

_OURS = ("agglo", "agglo_kernels", "agglo_proto")
_LOCK_HOLDERS = ("importlib", "numba", "llvmlite")
_LONGEST_WAIT_SECONDS = 300  # in case that thread is itself waiting for the one that forks


def guard_forks() -> None:
    # These two take their locks before a fork, and the loading thread needs those. Hooks run in
    # reverse order of registration, so ours must come after theirs.
    import concurrent.futures.thread  # noqa: F401
    import logging  # noqa: F401

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_wait_for_loading)


def _wait_for_loading() -> None:
    deadline, own = time.monotonic() + _LONGEST_WAIT_SECONDS, threading.get_ident()
    while len(sys._current_frames()) > 1 and time.monotonic() < deadline:
        # Sleeping first gives this thread a new turn of the GIL, which lasts until the fork.
        time.sleep(0.001)
        if not any(_is_loading(top) for each, top in sys._current_frames().items() if each != own):
            return
        time.sleep(0.02)


def _is_loading(frame: FrameType | None) -> bool:
    """Whether, on this stack, our code has called the importer or the compiler."""
    holds_lock = False
    while frame is not None:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package in _OURS and (holds_lock or frame.f_code.co_name == "<module>"):
            return True
        holds_lock |= package in _LOCK_HOLDERS
        frame = frame.f_back
    return False

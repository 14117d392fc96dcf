"""The SDKs' many objects make garbage collection a third of the suite's time, unless it is rare."""

import atexit
import gc


def collect_garbage_rarely():
    gc.set_threshold(100_000, 50, 50)
    atexit.register(gc.freeze)  # spares the interpreter its last collections

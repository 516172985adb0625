"""The wall clock, in the microseconds that all of Offbeat's times are in."""

import time


def now() -> int:
    return time.time_ns() // 1000

"""The drills that `python -m bench.drills --set-aside` runs.

They measure the detector only for as long as nothing is tuned to them. If you work on it, do not read or plot them.
"""

from . import courses, linkages, positions, sampling, schedules

GENERATORS = (
    *sampling.GENERATORS,
    *schedules.GENERATORS,
    *courses.GENERATORS,
    *linkages.GENERATORS,
    *positions.GENERATORS,
)

"""Generated sensors with ordinary habits and plain faults, which judge the detector as a person on call would.

All were written apart from the detector. `python -m bench.drills` runs the fifty in this package, which have since
been studied, so they guard against regressions. `python -m bench.drills --set-aside` runs the ten in `set_aside`,
which measure the detector on shapes that it was not built for.
"""

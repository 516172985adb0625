"""The studied drills and the set-aside ones, by name."""

from collections.abc import Callable

from numpy.random import Generator

from . import (
    cadences,
    computing,
    counts,
    couplings,
    dependence,
    encodings,
    habits,
    instruments,
    interruptions,
    machines,
    outdoors,
    plant,
    polling,
    relations,
    rhythms,
    routines,
    scales,
    services,
    set_aside,
    trends,
    utilities,
)
from .scenario import Scenario

GENERATORS: tuple[Callable[[Generator], Scenario], ...] = (
    habits.missed_defrost,
    habits.restless_night,
    habits.air_leak,
    relations.burst_pipe,
    relations.failing_cells,
    counts.dead_checkout,
    counts.stalled_link,
    instruments.slow_release,
    instruments.frozen_hygrometer,
    instruments.shifted_phase,
    *cadences.GENERATORS,
    *computing.GENERATORS,
    *couplings.GENERATORS,
    *dependence.GENERATORS,
    *encodings.GENERATORS,
    *interruptions.GENERATORS,
    *machines.GENERATORS,
    *outdoors.GENERATORS,
    *plant.GENERATORS,
    *polling.GENERATORS,
    *rhythms.GENERATORS,
    *routines.GENERATORS,
    *scales.GENERATORS,
    *services.GENERATORS,
    *trends.GENERATORS,
    *utilities.GENERATORS,
)
STUDIED = {generate.__name__: generate for generate in GENERATORS}
SET_ASIDE = {generate.__name__: generate for generate in set_aside.GENERATORS}

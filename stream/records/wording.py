"""A sensor's findings in plain words."""

import math
from typing import TYPE_CHECKING

from stream.records.times import moment

if TYPE_CHECKING:
    from detectors.sensor import ChannelFinding

FLOAT_DIGITS = 15  # that a float is sure to hold
DUST = 1e-12
DAY, HOUR = 86_400, 3600
UNITS = {"days": DAY, "hours": HOUR, "minutes": 60, "seconds": 1}

# What is wrong with a channel whose value, beside the expected one, would not show it.
BEHAVIOUR = {
    "frozen": "is frozen at {}",
    "noisy": "is far noisier than usual, at about {}",
    "quiet": "moves far less than usual, at about {}",
    "shape": "is behaving as it has not before, and is now {}",
    "overdue": "was overdue, and is now {}",
}


def clause(found: "ChannelFinding") -> str:
    places = digits(found.observed, found.expected)
    healthy = found.expected if found.reason == "limit" else _beside(found.observed, found.expected)
    observed, expected = f"{found.observed:.{places}g}", f"{healthy:.{places}g}"
    if found.reason == "missing":
        return f"{found.name} has stopped reporting, while other channels go on"
    if found.reason == "limit":
        side = "above" if found.observed > found.expected else "below"
        return f"{found.name} is {observed}, {side} its limit of {expected}"
    if found.rates:
        rise, usual = (_rounded(abs(rate) * HOUR) for rate in (found.rates[0], _beside(*found.rates)))
        moving = "falling" if found.store and min(found.rates) < 0 else "rising"
        if found.rates[0] < 0 and not found.store:
            return f"{found.name} has fallen back to {observed}, though it usually rises by about {usual} an hour"
        if found.reason in BEHAVIOUR and found.rates[0]:
            return f"{found.name} is {moving} in an unusual way, by {rise} an hour"
        return f"{found.name} is {moving} by {rise} an hour, expected about {usual}{_arrival(found)}"
    if found.store:
        due = "cleared" if found.observed > found.expected else "refilled"
        return f"{found.name} is {observed}, though it is usually {due} by about {expected}{_arrival(found)}"
    if found.waits:
        wait, usual = map(_duration, found.waits)
        return f"{found.name} has gone {wait} without its usual rise or fall, which comes after about {usual}"
    if found.reason in BEHAVIOUR:
        return f"{found.name} {BEHAVIOUR[found.reason].format(observed)}"
    if found.gradual:
        how = f"out of step with {found.peer or 'the others'}" if found.reason == "out of step" else found.reason
        return f"{found.name} has been running {how} on average, and is now {observed}"
    text = f"{found.name} {'jumped to' if found.reason == 'jump' else 'is'} {observed}, expected about {expected}"
    if found.reason == "out of step":
        return f"{text} given {found.peer or 'the other channels'}"
    if found.slope is not None:
        text += f", and {found.reason} by {_rounded(abs(found.slope) * DAY)} a day"
    return text + _arrival(found)


def _arrival(found: "ChannelFinding") -> str:
    if not found.reaches:
        return ""
    return f", to reach its limit of {found.reaches[0]:g} at about {moment(found.reaches[1]):%Y-%m-%d %H:%M} UTC"


def ending(how: str, findings: "tuple[ChannelFinding, ...]") -> str:
    if how != "accepted":
        return "back to normal" if how == "recovered" else "dismissed by feedback or by learning afresh"
    names = ", ".join(found.name for found in findings)
    return f"not back to normal, but the change{f' in {names}' * bool(names)} has lasted and is now taken as normal"


def digits(observed: float, expected: float) -> int:
    """Three, or as many more as it takes to spell out both numbers' whole parts and to tell them apart.

    >>> digits(24.1234, 31.987), digits(0, 3200.4), digits(1.00012, 1.00034)
    (3, 4, 5)
    """
    whole = len(f"{max(abs(number) for number in (observed, expected, 0) if not math.isnan(number)):.0f}")
    least = max(3, whole) if whole <= FLOAT_DIGITS else 3
    return next((n for n in range(least, FLOAT_DIGITS + 1) if f"{observed:.{n}g}" != f"{expected:.{n}g}"), least)


def _beside(observed: float, expected: float) -> float:
    """An expected value that is tiny, also beside the observed one, is the arithmetic's dust, and is told as 0."""
    return 0.0 if abs(expected) < DUST * min(abs(observed), 1) else expected


def _duration(seconds: float) -> str:
    """In the largest unit of which it is three or more.

    >>> _duration(45), _duration(7200), _duration(172_000), _duration(900_000)
    ('45 seconds', '120 minutes', '47.8 hours', '10.4 days')
    """
    unit = next((name for name, size in UNITS.items() if seconds >= 3 * size), "seconds")
    return f"{_rounded(seconds / UNITS[unit])} {unit}"


def _rounded(number: float) -> str:
    return f"{number:.{digits(number, 0)}g}"

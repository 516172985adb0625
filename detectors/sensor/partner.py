"""Each channel is compared with the one that it most moves with, which can account for its deviation."""

import math

import numpy as np

from detectors.sensor import evidence
from detectors.sensor.lanes import compiled, count_bits
from detectors.sensor.records import Record

WORDS = 4
SIGNS = 64 * WORDS  # a channel keeps this many signs of its deviation, one from every few readings
EVERY = 8  # readings: more spans a longer past, and finds a partner later
CHOICE = 128  # signs between choices of a partner; fewer pair channels by chance at first
ALIKE = 0.5  # the share by which two channels' signs must agree, or disagree, beyond chance
LOYALTY = 0.08  # what a rival must beat the present partner by, since a change starts the slope afresh
CAUTION, TIGHTEST = 1.6, 0.35  # a first partner lowers the bar to this many times what it leaves, and this at least
REACH = 6.0  # typical deviations; a partner further out than this is at fault itself, and excuses no more


@compiled
def theirs(channel: Record, channels: np.ndarray, first: int) -> float:
    return channels[first + channel.partner - 1].standard if channel.partner else 0.0


@compiled
def note(channel: Record, deviation: float) -> None:
    channel.standard = min(max(deviation / (channel.typical + 1e-12), -REACH), REACH)


@compiled
def unexplained(channel: Record, theirs: float, deviation: float) -> float:
    """What is left of the deviation. A partner can excuse a channel, but never accuse it."""
    left = deviation - theirs * channel.together / (channel.apart + 1e-9)
    return left if abs(left) < abs(deviation) else deviation


@compiled
def learn(channel: Record, theirs: float, deviation: float, rate: float) -> None:
    channel.together += rate * (deviation * theirs - channel.together)
    channel.apart += rate * (theirs * theirs - channel.apart)


@compiled
def match(sensor: Record, channels: np.ndarray) -> None:
    """Keep the signs, and now and then let every channel choose again."""
    if sensor.age % EVERY:
        return
    taken = sensor.age // EVERY
    for index in range(sensor.first, sensor.first + sensor.width):
        signs, word = channels[index].signs, (taken - 1) // 64 % WORDS
        signs[word] = signs[word] << np.uint64(1) | np.uint64(channels[index].standard > 0)
    if taken % CHOICE == 0:
        for index in range(sensor.width):
            _choose(sensor, channels, index, min(taken, SIGNS))


@compiled
def _choose(sensor: Record, channels: np.ndarray, index: int, known: int) -> None:
    channel, best, partner = channels[sensor.first + index], ALIKE, 0
    for other in range(sensor.width):
        differing = 0
        for word in range(WORDS):
            differing += count_bits(channel.signs[word] ^ channels[sensor.first + other].signs[word])
        alike = abs(1 - 2 * differing / known) + LOYALTY * (other + 1 == channel.partner)
        if other != index and alike > best and channels[sensor.first + other].typical > 0:
            best, partner = alike, other + 1
    if partner != channel.partner:
        if not channel.partnered:  # signs that agree by a share a imply a correlation of sin(πa/2)
            evidence.tighten_shift(channel, min(max(CAUTION * math.cos(math.pi * best / 2), TIGHTEST), 1.0))
        channel.partner, channel.together, channel.partnered = partner, 0, True

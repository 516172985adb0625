"""How long live records gather between rounds. A round has a fixed cost, so they wait as long as latency allows."""

LATENCY_SECONDS = 0.059  # the bound on a reading's median wait and its round together
ROUND_MARGIN = 1.5  # A round that publishes an alert is longer than the usual one.
LEAST_PERIOD = 0.03  # When rounds are heavy, more of them would only take more CPU.
MOST_WAITING = 0.01  # Only this much of a round's wait for the servers counts, or a slow broker would be asked more.
FOLLOW = 1 / 8  # how quickly the estimate of a round's length follows a change


class Pace:
    """A record waits half a period for its round. If the worker is not `alone`, its pack waits about one more.

    >>> light, heavy = Pace(alone=True), Pace(alone=True)
    >>> for _ in range(50):
    ...     light.note(cpu_seconds=0.003, seconds=0.005)
    ...     heavy.note(cpu_seconds=0.02, seconds=0.5)
    >>> round(light.period, 3), round(heavy.period, 3)
    (0.103, 0.03)
    """

    def __init__(self, alone: bool) -> None:
        self._periods_waited, self._round = 0.5 if alone else 1.5, 0.0

    @property
    def period(self) -> float:
        """The seconds from the start of one round to the start of the next."""
        return max((LATENCY_SECONDS - ROUND_MARGIN * self._round) / self._periods_waited, LEAST_PERIOD)

    def note(self, cpu_seconds: float, seconds: float) -> None:
        self._round += FOLLOW * (min(seconds, cpu_seconds + MOST_WAITING, LATENCY_SECONDS) - self._round)

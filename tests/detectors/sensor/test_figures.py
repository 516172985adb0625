"""The benchmark's arithmetic, on cases worked by hand."""

import numpy as np
import pytest

from bench.sensor_accuracy import figures
from bench.sensor_accuracy.corpus import Case
from tests.detectors.sensor.series import noise, readings


def test_average_precision_counts_ties_together():
    truth = np.array([True, False, True, False])
    assert figures.average_precision(truth, np.array([4, 3, 2, 1])) == pytest.approx((1 + 2 / 3) / 2)
    assert figures.average_precision(truth, np.ones(4)) == 0.5


def test_one_event_caught_one_missed_and_one_false_alert():
    case, alarm = Case("nab", "file", 100, readings(noise(1100)), [(100, 149), (300, 349)]), np.zeros(1000, bool)
    alarm[100:125] = alarm[130:135] = alarm[900:909] = True
    result = figures.of_group([(case, figures.Outcome(alarm * 1.0, alarm, np.zeros(1000, int)))])
    assert (result["caught"], result["far"], result["false_alerts"]) == pytest.approx((50, 1, 1000 / 900))
    assert result["nab"] == pytest.approx(50 + 50 * (1 - 1 - 0.11) / 2)

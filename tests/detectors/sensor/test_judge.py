"""The judge in torch and its compiled twin, its training, and a floor under the detector's accuracy."""

import numpy as np
import pytest
import torch
from numba import njit

from bench.sensor_accuracy.figures import average_precision
from detectors.sensor import QUIET, Fleet, Tuning, lanes
from detectors.sensor.evidence.context import STRONGEST
from detectors.sensor.network import judge
from detectors.sensor.records import INPUTS, TURN
from detectors.sensor.training import faults
from detectors.sensor.training import judge as training


@njit
def compiled_weigh(panel, turns):
    for turn in turns:
        turn.explained = judge.screen(turn)
        judge.weigh(panel, turn)


def test_the_compiled_judge_is_the_mean_of_the_torch_ones_until_a_reading_is_settled():
    torch.manual_seed(0)
    panel, turns = [training.Judge().eval() for _ in range(2)], np.zeros(400, TURN)
    turns["inputs"] = np.random.default_rng(0).normal(0, 3, (400, INPUTS))
    turns["strongest"] = turns["inputs"][:, STRONGEST : STRONGEST + 3]
    compiled_weigh(judge.pack(training.weights_of(panel)), turns)
    doubtful = turns[turns["explained"]]
    first, second = (each(torch.tensor(doubtful["inputs"].copy())).numpy(force=True) for each in panel)
    settled = first < judge.SETTLED
    assert 20 < settled.sum() < len(doubtful) - 20 < 340
    np.testing.assert_allclose(doubtful["odds"], np.where(settled, first, (first + second) / 2), atol=1e-4)


def test_a_judge_that_does_not_fit_the_kinds_of_evidence_is_refused():
    weights = training.weights_of([training.Judge()])
    with pytest.raises(ValueError, match="train it again"):
        judge.pack(weights | {"first.weight": weights["first.weight"][..., 1:]})


@njit
def lane_operations(numbers, small, results):
    values = lanes.load(numbers, 0)
    lanes.store(results, 0, lanes.exp(values))
    lanes.store(results, 16, lanes.octaves(lanes.magnitude(values)))
    lanes.store(results, 32, lanes.where_less(values, 0, lanes.least(values), lanes.total(values)))
    lanes.store(results, 48, lanes.load(small, 1))
    lanes.store(results, 64, lanes.inverse_root(lanes.magnitude(values)))
    lanes.store(results, 80, lanes.shift_down(values, 7))
    lanes.store(results, 96, lanes.shift_up(7, values))


def test_lanes_compute_what_numpy_does():
    numbers, small = np.random.default_rng(0).normal(0, 9, 16).astype(np.float32), np.arange(-128, 127, 15, np.int8)
    lane_operations(numbers, small, results := np.zeros((7, 16), np.float32))
    np.testing.assert_allclose(results[0], np.exp(numbers), rtol=1e-5)
    np.testing.assert_allclose(results[1], np.log2(np.abs(numbers)), atol=0.09)
    np.testing.assert_allclose(results[2], np.where(numbers < 0, numbers.min(), numbers.sum()), rtol=1e-5)
    np.testing.assert_equal(results[3], small[1:])
    np.testing.assert_allclose(results[4], np.abs(numbers) ** -0.5, rtol=1e-5)
    np.testing.assert_equal(results[5:], [[*numbers[1:], 7], [7, *numbers[:-1]]])


def accuracy(sensors, weights=None):
    """On made-up sensors that no judge was trained on: AUC-PR, the share of faults caught, and false pages for each."""
    rng, precisions, caught, false = np.random.default_rng(77), [], [], 0
    for lesson in (faults.made_up(rng) for _ in range(sensors)):
        verdicts = Fleet(lambda _: Tuning(), judge=weights and judge.pack(weights)).step(lesson.readings)
        alarm, known = verdicts.incident != QUIET, (lesson.labels != faults.UNSURE) & ~np.isnan(verdicts.scores)
        if (faulty := lesson.labels[known] == faults.FAULTY).any():
            precisions.append(average_precision(faulty, verdicts.scores[known]))
        caught += [alarm[start:end].any() for start, end in lesson.events]
        false += (alarm[1:] & ~alarm[:-1] & (lesson.labels[1:] == faults.HEALTHY)).sum()
    return np.mean(precisions), np.mean(caught), false / sensors


def test_the_shipped_judge_stays_above_its_floor():
    precision, caught, false_pages = accuracy(400)  # With far fewer, the draw matters more than the judge.
    assert precision > 0.64
    assert caught > 0.68
    assert false_pages < 2.1


def test_a_little_training_makes_a_fair_judge():
    torch.set_num_threads(1)
    assert accuracy(60, training.train([], rounds=[80]))[0] > 0.4

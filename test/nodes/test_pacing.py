import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bagpilot.nodes.bridge.pacing import Pacer

PERIOD = 0.05


def decisions(interval, phase, seconds=20, at_rest=False):
    """The time of each decision, and the age of the message that it sees."""
    pacer, found = Pacer(PERIOD), []
    now, sensed, coming = 100.0, 100.0, 100 + phase * interval
    pacer.tick(now)
    while now < 100 + seconds:
        if (now := min(coming, pacer.deadline)) == coming:
            sensed, coming = now, now + interval
            pacer.sensed(now)
        if pacer.tick(now, at_rest):
            found.append((now, now - sensed))
    return np.array(found[len(found) // 4 :]).T


@given(st.floats(0.002, 0.2), st.floats(0, 1))
def test_the_period_is_kept_whatever_the_sensors_rate(interval, phase):
    gaps = np.diff(decisions(interval, phase)[0])
    assert gaps.mean() == pytest.approx(PERIOD, rel=0.05)
    assert np.abs(gaps - PERIOD).max() < 0.56 * PERIOD


@given(st.sampled_from([1, 2, 2.5, 4, 10]), st.floats(0.99, 1.01), st.floats(0, 1))
def test_decisions_keep_step_with_a_sensor_whose_clock_is_a_little_off(readings, speed, phase):
    assert decisions(speed * PERIOD / readings, phase)[1].max() == 0


@given(st.floats(0, 1))
def test_at_rest_it_falls_in_with_a_sensor_within_a_few_periods(phase):
    assert decisions(PERIOD, phase, seconds=12 * PERIOD, at_rest=True)[1].max() == 0


def test_a_stall_is_not_made_up_for():
    pacer = Pacer(PERIOD)
    assert pacer.tick(100)
    assert pacer.tick(101)
    assert not pacer.tick(101 + PERIOD / 2)

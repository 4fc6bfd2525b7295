"""Frozen readings stop the robot within a second. Rest, walls and slow plants do not."""

import math

import numpy as np
import pytest
from bridge_bench import PERIOD, REAL, Bench

from bagpilot.nodes.runtime.answers import Answer

FREE = [*REAL, "terminated=null", "ready=null", "limits=null", "world=null", "reward=0"]
NO_RATES = ["observation.rate=null", "observation.speed=null"]
CART = ["observation.angle=null", "observation.rate=null"]
SENSORS = {"all": [], "encoders": NO_RATES, "cart": CART, "cart encoder": CART + NO_RATES}


class Cart:
    """8 kg with dry friction on a rail between walls, under a swinging pendulum."""

    def __init__(self, sensors, push, wall=math.inf, count=0.0, noise=0.0, swing=0.3, seed=0):
        self.bench = bench = Bench(FREE + SENSORS[sensors])
        self.x = self.speed = 0.0
        self.frozen, self.wall, self.count, self.noise, self.swing = (
            False,
            wall,
            count,
            noise,
            swing,
        )
        self.rng, self.began = np.random.default_rng(seed), bench.time
        bench.move, bench.policy = self.move, lambda step: Answer((push(step),))
        bench.run(0.2).start()

    def move(self):
        bench, seconds = self.bench, PERIOD / 2
        force = bench.commands[-1][1][0] if bench.commands else 0.0
        speed = self.speed + seconds * (force - 10 * self.speed) / 8
        self.speed = math.copysign(max(abs(speed) - seconds * 5 / 8, 0), speed)
        self.x += seconds * self.speed
        if abs(self.x) >= self.wall:  # with no bounce at all
            self.x, self.speed = math.copysign(self.wall, self.x), 0.0
        age = bench.time - self.began
        size = self.swing * math.exp(-age / 2)
        true = {"x": self.x, "speed": self.speed}
        true |= {"angle": size * math.sin(5 * age), "rate": 5 * size * math.cos(5 * age)}
        for name in () if self.frozen else bench.state:
            value = true[name] + self.noise * self.rng.standard_normal()
            bench.state[name] = round(value / self.count) * self.count if self.count else value


@pytest.mark.parametrize("sensors", SENSORS)
@pytest.mark.parametrize("options", [{}, {"count": 1e-3}, {"noise": 1e-3}], ids=str)
def test_readings_that_freeze_under_a_steady_push_stop_the_robot(sensors, options):
    for periods in (9, 16, 31):
        cart = Cart(sensors, lambda _: 50, **options)
        cart.bench.run(periods * PERIOD)
        cart.frozen = True
        assert "frozen readings" in cart.bench.stops_within(0.9)


@pytest.mark.parametrize("sensors", SENSORS)
def test_a_driver_that_froze_at_rest_is_noticed_once_the_robot_should_move(sensors):
    cart = Cart(sensors, lambda step: 30 * (step.number > 100), count=1e-3, swing=0)
    cart.frozen = True
    assert cart.bench.run(100 * PERIOD).machine.armed
    assert "should move the robot" in cart.bench.stops_within(0.9)


@pytest.mark.parametrize("sensors", SENSORS)
def test_at_rest_with_a_quantised_encoder_there_is_no_stop(sensors):
    cart = Cart(
        sensors, lambda step: 30 if step.number < 10 else 4 * math.sin(step.number), count=1e-3
    )
    assert cart.bench.run(30).machine.armed


@pytest.mark.parametrize("sensors", ["all", "encoders", "cart"])
@pytest.mark.parametrize("count", [0, 1e-3])
def test_against_a_wall_there_is_no_stop_until_a_pull_moves_nothing(sensors, count):
    for wall in (0.31, 0.5, 0.77):
        pushes = [30]
        cart = Cart(sensors, lambda _, pushes=pushes: pushes[-1], wall, count)
        cart.bench.run(5)
        pushes.append(50)
        assert cart.bench.run(20).machine.armed, cart.bench.machine.reason
        cart.frozen = True
        pushes.append(-50)
        assert "frozen readings" in cart.bench.stops_within(0.9)


def test_frozen_after_gives_a_slow_robot_time():
    bench = Bench([*FREE, "frozen_after=5"])
    bench.move, bench.policy = lambda: None, lambda _: Answer((50,))
    bench.state = dict.fromkeys(bench.state, 0.0)
    assert bench.run(0.2).start().run(4.8).machine.armed
    assert "frozen readings" in bench.stops_within(0.5)

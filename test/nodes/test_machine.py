"""The bridge's rules, without ROS. test_bridge.py shows that the node is wired to them."""

import math
from contextlib import suppress
from itertools import pairwise

import pytest
from bridge_bench import PERIOD, REAL, ROBOT, TOPIC, Bench
from hypothesis import given, settings
from hypothesis import strategies as st
from robot_policies import nudging_policy

from bagpilot.errors import BagpilotError
from bagpilot.nodes.bridge.clocks import command_stamp
from bagpilot.nodes.bridge.listeners import Listener
from bagpilot.nodes.bridge.machine import Phase
from bagpilot.nodes.runtime.answers import Answer

LIMITED = [*REAL, "command.slew=200"]
NUDGED = ["actions={left: [-1], none: null, right: [1]}"]
POSITIONS = ["observation.rate={topic: null, joint: null, field: null, difference: angle}"]


def arm(bench):
    with suppress(BagpilotError):
        bench.arm()


def reset(bench):
    with suppress(BagpilotError):
        bench.machine.reset()


def press(bench):
    bench.locks.pressed.add("/estop")
    bench.machine.check(bench.now)


def rival(bench):
    bench.locks.rival_spoke("/joy publishes /push", bench.now)
    bench.machine.check(bench.now)


def stall(bench):
    bench.now += 1


def setting(name, value):
    return lambda bench: setattr(bench, name, value)


def repair(bench):
    bench.publishes = bench.stamps_advance = bench.guards = bench.answers = True
    bench.locks.pressed.clear()
    bench.locks.training = False
    bench.subscribers(ROBOT)


# Each fault, and the seconds within which it must disarm a bridge that is running an episode.
FAULTS = {
    "e-stop": (press, 0),
    "rival": (rival, 0),
    "NaN": (lambda bench: bench.read(x=math.nan), 0),
    "limit": (lambda bench: bench.read(x=5.0), 0),
    "deactivate": (lambda bench: bench.machine.disarm("deactivated", bench.now), 0),
    "stall": (stall, PERIOD / 2),
    "robot leaves": (lambda bench: bench.subscribers(), PERIOD / 2),
    "silence": (setting("publishes", False), 3 * PERIOD),
    "frozen stamp": (setting("stamps_advance", False), 3 * PERIOD),
    "no controller": (setting("answers", False), 4 * PERIOD),
    "no watchdog": (setting("guards", False), 0.6),
}
EVENTS = {
    "arm": arm,
    "reset": reset,
    "repair": repair,
    "fall": lambda bench: bench.state.update(angle=1.0) or bench.read(),
    "train": lambda bench: setattr(bench.locks, "training", True),
    "stray answer": lambda bench: bench.asked and bench.machine.answer(Answer((1e9,)), bench.now),
    **{name: cause for name, (cause, _) in FAULTS.items()},
}
# Mostly what leads to motion, or few sequences would get there.
event = st.sampled_from([*EVENTS, *["arm", "repair", "reset"] * 5])
sequences = st.lists(st.tuples(event, st.sampled_from([0, 1, 2, 5, 30, 90])), max_size=25)


@settings(max_examples=100)
@given(sequences, st.lists(st.floats(-1e3, 1e3), min_size=1), st.sampled_from(["null", "-x + 3"]))
def test_whatever_happens_it_moves_only_armed_within_limits_and_ends_on_stop(events, wishes, home):
    bench = Bench([*LIMITED, "max_steps=15", "success=x > 9", "ready_for=0.1", f"home={home}"])
    bench.policy = lambda step: Answer((wishes[step.number % len(wishes)],))
    machine, allowed, ever = bench.machine, False, False
    for name, halves in events:
        count = len(bench.commands)
        EVENTS[name](bench)
        allowed = machine.armed and (allowed or name == "arm")
        ever |= allowed
        for _ in range(halves):
            assert machine.armed <= allowed, "only `arm` arms"
            bench.run(PERIOD / 2)
            if any(command != (0,) for _, command in bench.commands[count:]):
                assert allowed and bench.locks.watchdog.guarded and not bench.locks.pressed
                assert not bench.locks.sensors.faults(bench.now)
            count, allowed = len(bench.commands), allowed and machine.armed
            assert bench.pushing <= (machine.phase in (Phase.RUNNING, Phase.HOMING))
            assert bool(bench.arming) == machine.armed
    assert ever or not bench.commands, "not even stop may be sent before arming"
    for (_, (before,)), (_, (after,)) in pairwise([(0, (0,)), *bench.commands]):
        assert abs(after) <= 50 and (after == 0 or abs(after - before) <= 10 + 1e-9)
    for (episode, step), (then, following) in pairwise(bench.states):
        assert (then, following.number) in [(episode, step.number + 1), (episode + 1, 0)]


@given(sequences, st.sampled_from(sorted(FAULTS)))
def test_after_any_history_each_fault_stops_it_in_time_and_for_good(events, fault):
    bench = Bench(LIMITED)
    for name, halves in events:
        EVENTS[name](bench)
        bench.run(halves * PERIOD / 2)
    repair(bench)
    bench.run(5).machine.disarm("", bench.now)
    bench.start()
    cause, seconds = FAULTS[fault]
    bench.now += 1e-3
    bench.time += 1e-3
    cause(bench)
    assert bench.stops_within(seconds)
    count = len(bench.commands)
    repair(bench)
    assert len(bench.run(3).commands) == count


def test_no_command_leaves_before_the_watchdog_knows():
    bench = Bench(["ready=null"]).arm()
    bench.guards = False
    assert "watchdog is silent" in bench.stops_within(1)
    assert {command for _, command in bench.commands} == {(0,)}


def test_ready_and_limits_see_true_differences_between_episodes():
    bench = Bench([*POSITIONS, "ready=abs(rate) < 1", "ready_for=0", "terminated=null"])
    bench.move = lambda: bench.state.update(angle=12 * bench.time)
    assert not bench.run(0.2).arm().run(2).commands
    bench = Bench([*POSITIONS, "limits.rate=[-5, 5]"])
    bench.move = lambda: bench.state.update(angle=12 * bench.time)
    with pytest.raises(BagpilotError, match="limit: 'rate' is 12"):
        bench.run(0.2).arm()


def test_ready_must_hold_anew_after_each_episode():
    bench = Bench(["max_steps=3", "ready_for=2"], learner=True).arm()
    bench.run(3, until=lambda: bench.states and bench.states[-1][1].last)
    assert not bench.run(1.9, until=lambda: bench.pushing).pushing
    assert bench.run(0.3, until=lambda: bench.pushing).pushing


def test_a_difference_goes_by_the_stamps_of_its_readings():
    bench = Bench([*POSITIONS, "terminated=null", "max_age=1"]).start()
    bench.publishes, bench.move = False, lambda: None
    for periods in (1, 3, 1, 2, 3, 1):  # the readings are late by turns
        bench.run(periods * PERIOD)
        bench.publishes, bench.state["angle"] = True, 5 * bench.time
        bench.read()
        bench.publishes = False
    assert [step.values["rate"] for _, step in bench.states[-6:]] == pytest.approx([5] * 6)


def test_a_deployment_balances_on_past_max_steps_as_one_episode():
    bench = Bench(["max_steps=10", "signals.sum={integral: x}"], steps=35).start()
    assert bench.stops_within(3) == ""
    assert [command for _, command in bench.commands].index((0,)) == 35
    last = bench.states[-36:]
    assert [(e, s.number, s.last) for e, s in last] == [(last[0][0], n, n == 35) for n in range(36)]
    summary = bench.machine.episodes.tally.summary()
    assert (summary["episodes"], summary["success_rate"]) == (4, 1)
    assert summary["robot_seconds"] == pytest.approx(35 * PERIOD)


@pytest.mark.parametrize(
    ("overrides", "parameters", "answer"),
    [
        (["success=x > 1"], {}, Answer(2)),  # it has missed its goal
        ([], {"learner": True}, Answer(2)),
        ([], {}, Answer(2, exploring=True)),
    ],
)
def test_other_episodes_end_at_max_steps(overrides, parameters, answer):
    bench = Bench(["max_steps=10", "ready=null", *overrides], **parameters)
    bench.policy = lambda _: answer
    bench.start().run(2)
    assert bench.states[-1][1].truncated and bench.states[-1][1].number == 10
    assert bench.machine.armed and not bench.pushing


def test_a_controller_may_finish_an_episode_and_seconds_are_a_budget():
    bench = Bench(seconds=1.0)
    bench.policy = lambda step: Answer(2, finished=step.number == 6)
    bench.start().run(9)
    assert [facts["steps"] for _, facts in bench.events][:2] == [7, 7]
    assert bench.machine.phase is Phase.DONE
    assert bench.machine.episodes.tally.seconds == pytest.approx(1, abs=PERIOD * 1.01)


def test_no_episode_begins_outside_the_training_data(tmp_path):
    policy = str(nudging_policy(tmp_path / "p.npz"))
    for out_of_range in ("report", "start"):
        bench = Bench([*NUDGED, "ready=null"], policy=policy, out_of_range=out_of_range)
        bench.policy, bench.move = lambda _: Answer(1), lambda b=bench: b.state.update(x=1.5)
        assert bench.run(0.2).arm().run(0.5).pushing == (out_of_range == "start")
    bench = Bench([*NUDGED, "ready=null"], policy=policy)
    bench.policy, bench.move = lambda _: Answer(1), lambda: bench.state.update(x=1.5)
    with pytest.raises(BagpilotError, match=r"outside the training data: 'x' is 1\.5"):
        bench.run(0.2).arm().run(0.5).machine.reset()
    bench.move = bench.wobble
    assert not bench.run(1).commands, "a refused start is not made up for"
    bench.machine.reset()
    assert bench.run(0.2).pushing


@pytest.mark.parametrize("stored", [{"verdict": "poor"}, {"result": {"verdict": "poor"}}])
def test_a_poor_policy_is_refused_unless_anyway_or_in_a_shadow(tmp_path, stored):
    policy = str(nudging_policy(tmp_path / "p.npz", **stored))
    with pytest.raises(BagpilotError, match=r"'poor'.*--anyway"):
        Bench(NUDGED, policy=policy)
    for option in ("anyway", "shadow"):
        Bench(NUDGED, policy=policy, **{option: True}).arm()


def test_a_controller_that_runs_something_else_than_was_deployed_moves_nothing(tmp_path):
    policy = str(nudging_policy(tmp_path / "p.npz"))
    for given_, answer, reason in [
        ({}, Answer(1, poor=True), "'poor'"),
        ({"policy": policy}, Answer(1, exploring=True), "the controller explores"),
    ]:
        bench = Bench(NUDGED, **given_)
        bench.policy = lambda _, answer=answer: answer
        assert reason in bench.arm().stops_within(2)
        assert {command for _, command in bench.commands} == {(0,)}


def test_a_state_tells_the_command_that_was_really_in_force():
    bench = Bench([*LIMITED, "command.timeout=1"])
    bench.policy = lambda _: Answer((1e3,))
    bench.start().run(6 * PERIOD).answers = False
    bench.run(3 * PERIOD)
    steps = [(step.action, *step.command) for _, step in bench.states if step.number]
    assert steps[:5] == [(0, 10), (0, 20), (0, 30), (0, 40), (0, 50)]
    assert steps[-2:] == [(-1, 50), (-1, 0)]  # stop is sent once the answer is overdue
    use = bench.machine.episodes.tally.summary()["commands"]["force"]
    assert use["at_bound"] == pytest.approx(4 / 9, abs=1e-3)


def test_a_shadow_ramps_its_wishes_and_tells_the_command_of_whoever_drives():
    bench = Bench(LIMITED, shadow=True)
    bench.policy, bench.locks.heard_command = lambda _: Answer((1e3,)), [-7.0]
    bench.start().run(6 * PERIOD)
    assert [command for _, (command,) in bench.commands] == [10, 20, 30, 40, 50, 50, 50]
    assert (bench.states[-1][1].action, bench.states[-1][1].command) == (-1, (-7,))


def test_a_limit_ends_the_episode_as_a_failure_with_the_state_that_broke_it():
    bench = Bench(["terminated=null"]).start().run(0.2)
    bench.now += 0.01
    bench.time += 0.01
    bench.read(x=4.5)
    last = bench.states[-1][1]
    assert (last.truncated, last.action, last.values["x"]) == (True, -1, 4.5)
    assert bench.machine.episodes.tally.summary()["success_rate"] == 0


def test_no_episode_begins_while_the_learner_trains_and_it_stays_armed():
    bench = Bench(["max_steps=5"], learner=True).start()
    bench.locks.training = True
    count = len(bench.run(0.5).states)
    assert len(bench.run(30).states) == count and bench.machine.armed and not bench.pushing
    bench.locks.training = False
    assert bench.run(0.4, until=lambda: bench.pushing).pushing


def test_home_drives_until_ready_has_held_and_gives_up_in_the_end():
    for gain in (0.02, 0):
        bench = Bench([*LIMITED, "home=-30 * x"])

        def move(bench=bench, gain=gain):
            bench.state["x"] += gain * bench.pushing * bench.commands[-1][1][0] / 10
            bench.state["angle"] = 0.01 * math.sin(bench.time)

        bench.state["x"], bench.move = 2.0, lambda b=bench, move=move: b.commands and move()
        bench.run(0.2).arm().run(0.3)
        assert [command for _, (command,) in bench.commands[:3]] == [-10, -20, -30]
        assert not bench.states
        if gain:
            assert abs(bench.run(5, until=lambda b=bench: b.states).states[0][1].values["x"]) < 0.5
        else:
            assert "'home' has not made the robot ready" in bench.stops_within(61)


def test_a_rival_must_be_silent_for_a_while_before_arming():
    bench = Bench()
    rival(bench)
    with pytest.raises(BagpilotError, match="/joy publishes /push"):
        bench.run(1).arm()
    rival(bench.run(1.5).start())
    assert bench.machine.reason == "handed over: /joy publishes /push"


def other(name, senses=False):
    return Listener(name.encode() + b"!", TOPIC, name, senses)


@pytest.mark.parametrize("name", ["/rosbag2_recorder", "/_ros2cli_812", "/a/rviz2", "/mine"])
def test_a_viewer_is_no_robot_and_may_come_and_go(name):
    bench = Bench(viewers=["mine"])
    bench.subscribers(other(name))
    with pytest.raises(BagpilotError, match=f"no robot subscribes to /push, only {name}"):
        bench.arm()
    bench.subscribers(other(name), driver := other("/motors"))
    bench.start().subscribers(driver)
    bench.run(0.2).subscribers(driver, other(name))
    assert bench.run(0.2).pushing
    bench.subscribers(other(name))
    assert bench.stops_within(PERIOD) == "/motors no longer subscribes to /push"


def test_a_driver_that_was_killed_and_started_anew_gets_no_command():
    bench = Bench()
    bench.subscribers(ghost := other("/motors"))
    bench.start().subscribers(ghost, Listener(b"new", TOPIC, "", False))
    assert not bench.run(PERIOD).pushing and bench.machine.armed
    bench.subscribers(ghost, Listener(b"new", TOPIC, "/motors", False))
    assert "/motors has begun to subscribe" in bench.stops_within(PERIOD)


def test_where_the_robot_is_known_by_its_sensors_any_newcomer_is_a_viewer():
    bench = Bench().start()
    bench.subscribers(ROBOT, other("/my_script"), Listener(b"new", TOPIC, "", False))
    assert bench.run(3).pushing


def test_under_sim_time_the_period_is_the_simulators():
    bench = Bench(["ready=null"], sim_speed=0.5).start()
    durations = [step.duration for _, step in bench.run(4).states[-30:]]
    assert durations == pytest.approx([PERIOD] * 30)
    assert bench.machine.episodes.tally.steps == pytest.approx(2 / PERIOD, abs=1)


def test_a_clock_that_stands_still_or_jumps_back_stops_the_robot_in_steady_time():
    bench = Bench(["max_age=0.2"], sim_speed=1).start()
    bench.time -= 100
    assert "jumped back" in bench.stops_within(PERIOD)
    bench.run(0.2).start().speed = 0
    assert "/clock has stood still" in bench.stops_within(0.3)


def test_the_bridge_wakes_when_a_clock_that_stands_still_runs_out_of_time():
    bench = Bench(sim_speed=1).start()
    stood_since, bench.speed = bench.now, 0
    bench.stamps_advance, bench.stamp = False, 0  # readings without stamps stay fresh
    bench.now += 0.3 * PERIOD  # so that no heartbeat falls on that moment
    bench.run(1.5 * PERIOD)
    assert bench.machine.poll(bench.now + 1e-6) == pytest.approx(stood_since + 2 * PERIOD, abs=1e-5)


def test_a_slow_simulator_cannot_be_armed_without_its_clock():
    bench = Bench()
    bench.speed = 0.5
    with pytest.raises(BagpilotError, match=r"0\.50 times real time.*use_sim_time"):
        bench.run(5).arm()
    bench = Bench().start()
    bench.time += 3  # a clock that is set does no harm
    assert bench.run(10).pushing
    bench.speed = 0.5
    assert "use_sim_time" in bench.stops_within(9)


def test_a_command_is_never_stamped_in_the_robots_future():
    second = 10**9
    assert command_stamp([500 * second, 505 * second], [], 900 * second) == 500 * second
    assert command_stamp([500 * second], [3 * second], 900 * second) == 500 * second
    assert command_stamp([], [900 * second - 5], 900 * second) == 900 * second - 5
    assert command_stamp([], [905 * second], 900 * second) == 0

"""One joint against the closed form, for each property of a URDF, in each drive mode."""

import math
from contextlib import contextmanager

import pytest
from pytest import approx

from bagpilot import BagpilotError
from bagpilot.task.loading import make_task
from bagpilot.worlds.simulation import Simulation

INERTIA = 0.01
MOTOR = {"torque_constant": 0.2, "resistance": 4}
PERIODS = pytest.mark.parametrize("period", [0.005, 0.05, 0.2])


def link(name, inertia=INERTIA, mass=1, centre="0 0 0"):
    return f"""<link name="{name}"><inertial><origin xyz="{centre}"/><mass value="{mass}"/>
    <inertia ixx="{inertia}" iyy="{inertia}" izz="{inertia}" ixy="0" ixz="0" iyz="0"/>
    </inertial></link>"""


def joint(name, inside="", kind="continuous", axis="0 1 0"):
    return f"""<joint name="{name}" type="{kind}"><parent link="base"/><child link="{name}_link"/>
    <axis xyz="{axis}"/>{inside}</joint>"""


@pytest.fixture
def rig(tmp_path):
    """Gives `run(command, seconds)`, which gives joint j's position q, velocity v and effort e."""

    @contextmanager
    def rig(mode, period, inside="", *, parts=None, sensed=(), **world):
        parts = parts or link("j_link") + joint("j", inside)
        (urdf := tmp_path / "r.urdf").write_text(
            f'<robot name="r"><link name="base"/>{parts}</robot>'
        )
        fields = {"q": "position", "v": "velocity", "e": "effort"}
        observation = {name: {"joint": "j", "field": field} for name, field in fields.items()}
        observation |= {name: {"joint": name, "field": "position"} for name in sensed}
        world |= {"motor": MOTOR} if mode == "volts" else {}
        task = {"name": "rig", "period": period, "observation": observation, "max_steps": 10**6}
        task |= {"command": {"range": [-1e9, 1e9]}}
        task |= {"world": {"urdf": str(urdf), "joints": {"j": mode}, **world}}
        with Simulation(make_task(task)) as simulation:

            def run(command, seconds):
                for _ in range(round(seconds / period)):
                    values = simulation.step([command]).values
                return values

            simulation.reset(0)
            run.world = simulation.world
            yield run

    return rig


@PERIODS
@pytest.mark.parametrize("mode", ["effort", "volts", "velocity", "position"])
@pytest.mark.parametrize(
    ("damping", "friction"), [(0, 0), (0, 0.02), (0.05, 0), (0.5, 0.02), (9, 0)]
)
def test_a_saturated_drive_speeds_up_against_damping_and_friction(
    rig, period, mode, damping, friction
):
    tags = (
        f'<limit effort="0.05" velocity="0"/><dynamics damping="{damping}" friction="{friction}"/>'
    )
    net, rate = 0.05 - friction, damping / INERTIA
    with rig(mode, period, tags) as run:
        for seconds, more in ((period, period), (1, 1 - period)):
            got = run(-1e3, more)
            speed = net * (-math.expm1(-rate * seconds) / damping if damping else seconds / INERTIA)
            assert (got["v"], got["e"]) == approx((-speed, -0.05), rel=0.01)
    way = (net - speed * INERTIA) / damping if damping else speed / 2
    assert got["q"] == approx(-way, rel=0.01)


@PERIODS
@pytest.mark.parametrize("mode", ["effort", "volts", "velocity", "position"])
def test_the_speed_limit_holds_and_the_effort_is_what_it_takes(rig, period, mode):
    tags = '<limit effort="100" velocity="1.5"/><dynamics damping="0.02" friction="0.01"/>'
    with rig(mode, period, tags) as run:
        assert run(1e3, period)["q"] == approx(1.5 * period, rel=0.01)
        got = run(1e3, 1 - period)
    assert (got["q"], got["v"], got["e"]) == approx((1.5, 1.5, 0.04), rel=0.01)


@PERIODS
@pytest.mark.parametrize("mode", ["effort", "volts", "velocity", "position"])
def test_friction_holds_a_joint_against_less_than_itself(rig, period, mode):
    with rig(mode, period, '<limit effort="0.04" velocity="5"/><dynamics friction="0.05"/>') as run:
        got = run(1e3, 0.4)
    assert (got["q"], got["e"]) == approx((0, 0.04), abs=1e-9)


@PERIODS
def test_friction_brings_a_joint_to_rest(rig, period):
    with rig("effort", period, '<dynamics friction="0.02"/>', start={"v": 2}) as run:
        got = run(0, 1.4)
    assert (got["q"], got["v"]) == approx((1, 0), abs=0.01)


@PERIODS
def test_a_dc_motor_reaches_the_speed_of_its_back_emf(rig, period):
    with rig("volts", period) as run:
        got = run(6, 1)
    assert (got["v"], got["e"]) == approx((30 * (1 - 1 / math.e), 0.3 / math.e), rel=0.01)


@PERIODS
def test_a_position_servo_holds_a_load_and_tells_its_weight(rig, period):
    parts = link("j_link", centre="0 0 -0.2") + joint("j", '<limit effort="5" velocity="3"/>')
    with rig("position", period, parts=parts) as run:
        got = run(0.7, 1)
    assert (got["q"], got["e"]) == approx((0.7, 9.81 * 0.2 * math.sin(0.7)), rel=0.01)


@PERIODS
@pytest.mark.parametrize("mode", ["effort", "velocity"])
def test_a_load_cannot_outrun_the_speed_limit_of_a_drive(rig, period, mode):
    limit = '<limit lower="-9" upper="9" effort="50" velocity="2"/>'
    parts = link("j_link") + joint("j", limit, "prismatic", "0 0 1")
    with rig(mode, period, parts=parts) as run:
        assert run(-3, 1)["v"] == approx(-2, rel=0.01)


@PERIODS
@pytest.mark.parametrize("mode", ["effort", "velocity", "position"])
def test_a_stop_holds_and_is_counted(rig, period, mode):
    with rig(
        mode, period, '<limit effort="0.1" velocity="2"/>', mechanics={"j": {"stops": [-0.5, 0.6]}}
    ) as run:
        assert run(1, 1.4)["q"] == approx(0.6, rel=0.01)
        assert run(-1, 1.4)["q"] == approx(-0.5, rel=0.01)
        assert mode == "position" or run.world.figures(True) == {"stop_strikes": 2}


@PERIODS
@pytest.mark.parametrize("mode", ["effort", "velocity", "position"])
@pytest.mark.parametrize("leader", [link("j_link"), '<link name="j_link"/>'], ids=["real", "frame"])
def test_mimics_follow_and_load_their_leader(rig, period, mode, leader):
    parts = leader + joint("j", '<limit effort="0.06" velocity="0"/>')
    parts += link("a_link") + joint("a", '<mimic joint="j" multiplier="-2" offset="0.3"/>')
    parts += link("b_link") + joint(
        "b", '<mimic joint="a" multiplier="0.5"/><dynamics friction="0.01"/>'
    )
    with rig(mode, period, parts=parts, sensed="ab") as run:
        got = run(1e3, 1)
    inertia = INERTIA * (4 + 1 + ("inertial" in leader))
    assert got["q"] == approx(0.05 / inertia / 2, rel=0.01)
    assert (got["a"], got["b"]) == approx((0.3 - 2 * got["q"], 0.15 - got["q"]), abs=1e-3)


def test_a_light_damped_joint_is_stable_or_refused(rig):
    parts = link("j_link", 3e-6) + joint("j", '<dynamics damping="0.01"/>')
    with rig("effort", 0.05, parts=parts) as run:
        assert run(0.02, 0.2)["v"] == approx(2, rel=1e-6)
    frame = '<link name="j_link"/>' + joint("j", '<dynamics damping="0.01"/>')
    with (
        pytest.raises(BagpilotError, match="'j' has too much damping"),
        rig("effort", 1, parts=frame),
    ):
        pass


def test_a_simulation_that_diverges_is_an_error(rig):
    with rig("effort", 0.05) as run, pytest.raises(BagpilotError, match="diverged"):
        run(1e8, 1)


def test_limits_and_an_undriven_joints_friction_hold_when_steps_are_uneven(rig):
    parts = link("j_link") + joint("j", '<limit effort="0.05" velocity="0"/>')
    parts += link("a_link") + joint("a", '<dynamics friction="0.02"/>')
    with rig(
        "velocity", 0.005, parts=parts, sensed="a", delay=0.001, start={"a_velocity": 2}
    ) as run:
        got = run(1e3, 1.2)
    assert (got["v"], got["a"]) == approx((5 * 1.199, 1), rel=0.005)

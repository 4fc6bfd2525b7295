"""The plants' differential equations, in SI units and degrees Celsius.

Each function takes the states and then the command's values, and gives the states' rates. States
beyond the last rate are constants of an episode, such as a load. A function `<name>_outputs` gives
signals that are no states. Delay, dead band, lag and sensors are in each task file's `world`.
"""

from typing import Any

import numpy as np
from numpy import cos, sin

Value = Any  # a number, or an array with one for each episode
Rates = tuple[Value, ...]
GRAVITY = 9.81


def clip(value: Value, limit: Value) -> Value:
    return (abs(value + limit) - abs(value - limit)) / 2


def root(level: Value) -> Value:
    return ((level + abs(level)) / 2) ** 0.5


def with_friction(acceleration: Value, speed: Value, most: float, sticks_in: float) -> Value:
    """Dry friction takes up to `most` from an acceleration, and holds what is at rest.

    `sticks_in` is in seconds, and no shorter than a step of the integration.
    """
    return acceleration - clip(acceleration + speed / sticks_in, most)


def coupled(a: Value, b: Value, c: Value, first: Value, second: Value) -> Rates:
    """The accelerations that two forces give under the mass matrix [[a, b], [b, c]]."""
    determinant = a * c - b * b
    return (c * first - b * second) / determinant, (a * second - b * first) / determinant


def geared_joint(
    angle: Value, speed: Value, time: Value, stretch: Value, phase: Value, volts: Value
) -> Rates:
    """A gear motor that lifts an arm of 0.02 kg m^2."""
    torque = 0.5 * (volts - 0.5 * speed) / 2.5 - 0.01 * speed - 0.6 * sin(angle)
    return speed, with_friction(torque / 0.02, speed, 0.12 / 0.02, 0.005), stretch


def geared_joint_outputs(time: Value, phase: Value, **_: Value) -> dict[str, Value]:
    """The set point is three sines, which fade in over the first second."""
    at = time + phase
    sines = 0.5 * sin(1.1 * at) + 0.25 * sin(2.7 * at) + 0.08 * sin(6.1 * at)
    return {"goal": sines * (1 - np.exp(-3 * time**2))}


def servo_play(
    angle: Value, speed: Value, shaft: Value, shaft_speed: Value, load: Value, volts: Value
) -> Rates:
    """A motor that turns a load through springy gears with 0.03 rad of play."""
    twist = shaft - angle
    strain = twist - clip(twist, 0.015)
    passed = 6 * strain + 0.04 * (shaft_speed - speed) * (abs(twist) > 0.015)
    motor = (0.3 * (volts - 0.3 * shaft_speed) / 3 - passed) / 0.003
    return (
        speed,
        with_friction((passed - 0.02 * speed + load) / 0.006, speed, 2.0, 0.005),
        shaft_speed,
        with_friction(motor, shaft_speed, 6.0, 0.005),
    )


def ball_beam(position: Value, speed: Value, slope: Value, tilt: Value) -> Rates:
    """A ball on a beam that a hobby servo tilts, on a table that is not level."""
    return speed, with_friction(
        5 / 7 * GRAVITY * sin(tilt + slope) - 0.1 * speed, speed, 0.01, 0.04
    )


def crane(trolley: Value, speed: Value, swing: Value, rate: Value, force: Value) -> Rates:
    """A trolley of 2 kg with 1 kg on a rope of 0.8 m."""
    push = force - 3 * speed + 0.8 * rate**2 * sin(swing) - 0.6 * np.tanh(speed / 0.02)
    turn = -0.8 * GRAVITY * sin(swing) - 0.01 * rate
    forward, around = coupled(3.0, 0.8 * cos(swing), 0.64, push, turn)
    return speed, forward, rate, around


def two_wheeler(pitch: Value, gyro: Value, speed: Value, volts: Value) -> Rates:
    """A body of 3 kg, 0.2 m above two wheels of 0.06 m that get the same volts."""
    turning = speed / 0.06 - gyro
    torque = 2 * (0.35 * (volts - 0.35 * turning) / 3.5 - 0.02 * np.tanh(turning / 0.5))
    push, tip = torque / 0.06 + 0.6 * gyro**2 * sin(pitch), 0.6 * GRAVITY * sin(pitch) - torque
    forward, around = coupled(3.5, 0.6 * cos(pitch), 0.18, push, tip)
    return gyro, around, forward


def two_wheeler_outputs(gyro: Value, speed: Value, **_: Value) -> dict[str, Value]:
    return {"wheel": speed / 0.06 - gyro}


def belt_drive(speed: Value, motor: Value, twist: Value, load: Value, amperes: Value) -> Rates:
    """A motor that spins a flywheel through a belt, which rings at 8 Hz."""
    passed = 0.35 * twist + 0.001 * (motor - speed)
    return (
        with_friction((passed - 0.0004 * speed - load) / 0.0005, speed, 10.0, 0.0025),
        with_friction((0.1 * amperes - passed) / 0.0002, motor, 30.0, 0.0025),
        motor - speed,
    )


def lane(offset: Value, heading: Value, curve: Value, steer: Value) -> Rates:
    """A model car at 2 m/s, on a road that bends."""
    return 2 * sin(heading), 2 * (np.tan(steer) / 0.33 - curve)


def heaters(left: Value, right: Value, room: Value, left_power: Value, right_power: Value) -> Rates:
    """Two transistors on one board, which warm each other. Power is in per cent."""

    def warming(own: Value, other: Value, watts: Value) -> Value:
        radiated = 6.1e-11 * ((own + 273) ** 4 - (room + 273) ** 4)
        return (watts - 0.01 * (own - room) - radiated - 0.006 * (own - other)) / 2

    return warming(left, right, 0.01 * left_power), warming(right, left, 0.0075 * right_power)


def tanks(level: Value, upper: Value, outlet: Value, volts: Value) -> Rates:
    """A pump fills one tank, which drains through another. Levels are in metres."""
    between = 0.012 * root(upper)
    return between - outlet * root(level), 0.0014 * volts - between


def converter(volts: Value, amperes: Value, supply: Value, ohms: Value, duty: Value) -> Rates:
    """A step-down converter with a large LC filter, under a supply and load that vary."""
    return (amperes - volts / ohms) / 0.01, (duty * supply - volts - 0.4 * amperes) / 0.04


def reaction_wheel(tilt: Value, gyro: Value, wheel: Value, volts: Value) -> Rates:
    """A stick that a flywheel at its top keeps upright."""
    torque = 0.05 * (volts - 0.05 * wheel) / 2 - 0.002 * np.tanh(wheel / 2)
    falling = (0.9 * sin(tilt) - torque) / 0.025
    return gyro, falling, torque / 0.0012 - falling


def four_tanks(
    left: Value, right: Value, over_left: Value, over_right: Value, first: Value, second: Value
) -> Rates:
    """Each pump feeds one lower tank, and the upper tank that drains into the other."""
    into_left, into_right = 0.011 * root(over_left), 0.008 * root(over_right)
    return (
        0.0008 * first + into_left - 0.011 * root(left),
        0.00065 * second + into_right - 0.008 * root(right),
        0.00045 * second - into_left,
        0.0003 * first - into_right,
    )


def air_heater(air: Value, coil: Value, room: Value, draught: Value, volts: Value) -> Rates:
    """A coil warms the air that a fan blows down a tube."""
    return (coil - air) / 0.6, (0.25 * volts**2 + 1.5 * volts - draught * (coil - room)) / 2.5


def generator(volts: Value, field: Value, load: Value, exciter: Value) -> Rates:
    """A generator's voltage follows its field current, until the iron saturates."""
    return (40 * np.tanh(field / 1.5) / (1 + load) - volts) / 0.05, (exciter - 6 * field) / 2.4


def twin_rotor(
    pitch: Value, pitch_rate: Value, yaw: Value, yaw_rate: Value, main: Value, tail: Value
) -> Rates:
    """A beam on a gimbal. Each rotor's drag turns the other's axis."""
    lift, push = main * (0.6 + 0.04 * abs(main)), tail * (0.6 + 0.04 * abs(tail))
    nod = 0.55 * lift + 0.15 * push - 2.5 * sin(pitch) - 0.35 * pitch_rate
    turn = 0.6 * push * cos(pitch) - 0.25 * lift - 0.7 * yaw_rate
    return pitch_rate, nod, yaw_rate, with_friction(turn, yaw_rate, 0.06, 0.025)


# The built-in tasks of the same names, whose own worlds are in PyBullet.


def cartpole_swing(
    cart_position: Value,
    cart_velocity: Value,
    pole_position: Value,
    pole_velocity: Value,
    force: Value,
) -> Rates:
    lean = 0.125 * sin(pole_position)
    push = force - 0.1 * cart_velocity + lean * pole_velocity**2
    forward, around = coupled(1.0, 0.125 * cos(pole_position), 1 / 24, push, -GRAVITY * lean)
    return cart_velocity, forward, pole_velocity, around


def cartpole_swing_outputs(**states: Value) -> dict[str, Value]:
    return dict(zip(("x", "speed", "angle", "rate"), states.values(), strict=True))


def furuta(arm: Value, speed: Value, pendulum: Value, rate: Value, volts: Value) -> Rates:
    """Without the arm's stops."""
    sine, cosine = sin(pendulum), cos(pendulum)
    rod, cross = 0.024 * 0.129**2 / 3, 0.024 * 0.129 * 0.085 / 2
    around_motor = (0.095 / 3 + 0.024) * 0.085**2 + rod * sine**2
    motor = 0.042 * (volts - 0.042 * speed) / 8.4 - 5e-4 * speed
    turn = motor + (cross * rate - 2 * rod * cosine * speed) * sine * rate
    swing = (rod * cosine * speed**2 - 0.024 * GRAVITY * 0.129 / 2) * sine - 3e-5 * rate
    inertia = around_motor - (cross * cosine) ** 2 / rod
    free = (turn - cross * cosine * swing / rod) / inertia
    turning = with_friction(free, speed, 8e-4 / inertia, 0.005)
    return speed, turning, rate, (swing - cross * cosine * turning) / rod


def balancer(
    pitch: Value, gyro: Value, forward: Value, yaw_rate: Value, left: Value, right: Value
) -> Rates:
    """On tyres that never slip."""
    wheels = balancer_outputs(pitch, gyro, forward, yaw_rate)
    on_left, on_right = (
        0.25 * (volts - 0.25 * turning) / 6 - 0.012 * np.tanh(turning / 0.1)
        for volts, turning in ((left, wheels["left"]), (right, wheels["right"]))
    )
    sine, cosine = sin(pitch), cos(pitch)
    push = (on_left + on_right) / 0.05 + 0.24 * sine * (gyro**2 + yaw_rate**2)
    tip = (0.24 * GRAVITY + 0.0448 * cosine * yaw_rate**2) * sine - on_left - on_right
    ahead, around = coupled(2.4, 0.24 * cosine, 0.0488, push, tip)
    twist = 2 * (on_right - on_left) - (0.24 * forward + 0.0896 * cosine * gyro) * sine * yaw_rate
    return gyro, around, ahead, twist / (0.0113 + 0.0448 * sine**2)


def balancer_outputs(
    pitch: Value, gyro: Value, forward: Value, yaw_rate: Value
) -> dict[str, Value]:
    rolling = forward / 0.05 - gyro
    return {
        "left": rolling - 2 * yaw_rate,
        "right": rolling + 2 * yaw_rate,
        "turn": yaw_rate * cos(pitch),
    }


def pendubot(
    shoulder: Value, elbow: Value, shoulder_rate: Value, elbow_rate: Value, torque: Value
) -> Rates:
    """Two rods of 0.5 kg and 0.5 m, with a motor at the shoulder alone. At zero both hang."""
    inner, outer, shared = 1 / 6, 1 / 24, 1 / 16  # kg m^2
    pull, lean = shared * sin(elbow), shared * cos(elbow)
    weight = 0.125 * GRAVITY * sin(shoulder + elbow)
    first = torque + pull * (2 * shoulder_rate + elbow_rate) * elbow_rate - 0.01 * shoulder_rate
    first = first - 0.375 * GRAVITY * sin(shoulder) - weight
    second = -pull * shoulder_rate**2 - weight - 0.002 * elbow_rate
    accelerations = coupled(inner + outer + 2 * lean, outer + lean, outer, first, second)
    return shoulder_rate, elbow_rate, *accelerations

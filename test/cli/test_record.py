import os
import pty
import subprocess

import numpy as np
from robot_rig import PATIENT, Rig, command_line, own_topics_bag, printed

import bagpilot

BRIEF = ["max_age=0.6", "command.timeout=0.6", "ready=abs(angle) < 0.1", "ready_for=0.1"]


def test_one_learner_records_two_robots_each_within_its_budget(ros):
    overrides = [
        *BRIEF,
        "period=0.2",
        "world.gravity=0",
        "actions={left: -1, right: 1}",
        "explore.max_steps=3",
    ]
    with (
        Rig(ros, overrides=overrides, namespace="a").cart(delay=0.02, noise=0.005) as first,
        Rig(ros, overrides=overrides, namespace="b").cart(seed=1) as second,
    ):
        options = [
            "-o",
            "bag",
            "--arm",
            "--settle=1",
            "--steps=5",
            "--namespace=a",
            "--namespace=b",
        ]
        done = printed(ros.run(*command_line("record", "cartpole_rail", *options, sets=overrides)))
        assert not any(robot.commands.all()[-1].message.data[0] for robot in (first, second))
    samples = bagpilot.load_samples(
        bagpilot.load_task("cartpole_rail", overrides), ros.folder / "bag"
    )
    assert 10 - done["missed_deadlines"] <= len(samples) <= done["transitions"] <= 10
    assert (done["episodes"], done["gaps"], done["stops"]) == (4, 0, [])


def test_a_bag_of_the_robots_own_topics_gives_the_transitions_formed_live(ros):
    # Slow, so that on a busy machine too each command leaves before the next reading.
    overrides = [*BRIEF, "period=0.25", "terminated=abs(angle) > 0.3", "world.gravity=1"]
    overrides += ["actions={left: -2, right: 2}", "world.noise.command=0", "max_steps=4"]
    with Rig(ros, overrides=overrides).cart(noise=0.005, rate=4) as robot:
        options = ["-o", "live", "--episodes=2", "--settle=2", "--namespace=robot"]
        record = ros.run(*command_line("record", "cartpole_rail", *options, sets=overrides))
        robot.arm()  # by now the taps, too, have found the bridge
        printed(record)
        bag = own_topics_bag(robot, ros.folder / "own", time="sent")
    task = bagpilot.load_task("cartpole_rail", overrides)
    live, joined = (bagpilot.load_samples(task, path) for path in (ros.folder / "live", bag))
    assert live.episode_count == joined.episode_count == 2
    for name in ("observations", "actions", "rewards", "next_observations", "terminated"):
        np.testing.assert_array_equal(getattr(live, name), getattr(joined, name))


def test_a_person_arms_and_begins_each_episode_at_the_terminal(ros):
    overrides = [*BRIEF, "ready=null", "max_steps=3", "world=null", "actions.none=null"]
    person, terminal = pty.openpty()
    os.set_blocking(person, False)
    screen = bytearray()

    def shows(text, times=1):
        def look():
            while True:
                try:
                    screen.extend(os.read(person, 1 << 16))
                except OSError:
                    return screen.count(text.encode()) >= times

        ros.until(look)

    options = ["-o", "bag", "--episodes=3", "--settle=1", "--namespace=robot"]
    with Rig(ros, overrides=BRIEF).cart() as robot:
        # setsid makes the terminal the command's own.
        command = [
            "setsid",
            "--ctty",
            *command_line("record", "cartpole_rail", *options, sets=overrides),
        ]
        record = subprocess.Popen(
            command, cwd=ros.folder, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE
        )
        try:
            shows("disarmed. Type arm")
            os.write(person, b"\n")
            ros.spin(0.5)
            assert not robot.commands.all(), "Enter alone must not arm"
            os.write(person, b"arm\n")
            robot.moves()
            robot.says("waiting for reset")
            assert robot.rests(1.0)
            os.write(person, b"\n")
            robot.moves()
            robot.says("waiting for reset")
            os.write(person, b"\x1a")  # Ctrl-Z ends it, as Ctrl-C does
            ros.until(lambda: shows("") or record.poll() is not None)
            assert record.returncode == 0
            assert b'"episodes": 2' in record.stdout.read()
        finally:
            record.kill()
            os.close(person)
            os.close(terminal)


def test_unarmed_it_commands_nothing_and_removes_only_its_own_empty_bag(ros):
    with Rig(ros, overrides=PATIENT, namespace="cartpole_rail").cart() as robot:
        record = ros.run(*command_line("record", "cartpole_rail", "-o", "bag"))
        ros.until(lambda: "ros2 service call /cartpole_rail/arm" in record.output())
        robot.says("recording", "learner")
        (ros.folder / "bag" / "notes.txt").write_text("mine")
        record.end()
        assert not robot.commands.all()
    assert printed(record)["bag"] is None
    assert [path.name for path in (ros.folder / "bag").iterdir()] == ["notes.txt"]


def test_mistakes_are_refused_before_any_node_starts(cli, ros_domain):
    (cli.folder / "old").mkdir()
    (cli.folder / "old" / "data").touch()
    assert "never overwritten" in cli.refusal("record", "cartpole", "-o", "old")
    assert "needs command.topic" in cli.refusal("record", "four_rooms_grid", "-o", "new")
    assert "cannot be a namespace" in cli.refusal(
        "record", "cartpole", "-o", "new", "--namespace=a b"
    )
    assert [path.name for path in cli.folder.iterdir()] == ["old"]

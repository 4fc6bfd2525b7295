"""Loading recordings, against plain reading by rosbags and NumPy. Times are CPU seconds."""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from table import row

import bagpilot
from bagpilot.samples.bags.writer import BagWriter
from bagpilot.samples.vectors import VectorWriter, state_names

EPISODE = 100


def write_states(path: Path, task: bagpilot.Task, transitions: int) -> Path:
    """A bag of the task's `state`, with random observations."""
    rng, pack = np.random.default_rng(0), VectorWriter(state_names(task)).pack
    rows = np.zeros((EPISODE + 1, len(state_names(task))))
    rows[:, 0], rows[:, 2], rows[1:, 4] = 1, np.arange(EPISODE + 1), task.period
    with closing(BagWriter(path, task)) as bag:
        for episode in range(transitions // EPISODE):
            rows[:, 1], rows[:, 3] = episode, [-1, *rng.integers(3, size=EPISODE)]
            rows[:, 8:] = rng.uniform(-1, 1, rows[:, 8:].shape)
            rows[-1, 8] = 2
            for step, values in enumerate(rows.tolist()):
                stamp = (episode * (EPISODE + 1) + step + 1) * 10**6
                bag.write(f"/{task.name}/state", stamp, pack(stamp, values))
    return path


def write_robot(path: Path, messages: int) -> Path:
    """A cart-pole's joint states at 100 Hz, and a command after every tenth."""
    store, rng = get_typestore(Stores.LATEST), np.random.default_rng(0)
    joints, array = "sensor_msgs/msg/JointState", "std_msgs/msg/Float64MultiArray"
    pack, empty = VectorWriter(["pole_hinge"]).pack, np.zeros(0)
    state = store.deserialize_cdr(pack(0, [0.0]), joints)
    layout = store.types["std_msgs/msg/MultiArrayLayout"]([], 0)
    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as bag:
        sensed = bag.add_connection("/joint_states", joints, typestore=store)
        sent = bag.add_connection("/effort_controller/commands", array, typestore=store)
        for tick in range(messages):
            (state.position, state.velocity), state.effort = rng.uniform(-1, 1, (2, 1)), empty
            bag.write(sensed, tick * 10**7, store.serialize_cdr(state, joints))
            if tick % 10 == 0:
                command = store.types[array](layout, rng.choice([-50.0, 0, 50], 1))
                bag.write(sent, tick * 10**7 + 1000, store.serialize_cdr(command, array))
    return path


def write_log(path: Path, count: int) -> Path:
    rng = np.random.default_rng(0)
    columns = [np.arange(count) / 10, *rng.uniform(-1, 1, (2, count)), rng.choice([-50, 50], count)]
    header = "time,angle,rate,force"
    np.savetxt(path, np.transpose(columns), "%.9g", ",", header=header, comments="")
    return path


def decode_each(path: Path) -> None:
    with AnyReader([path]) as reader:
        for connection, _, data in reader.messages():
            reader.deserialize(data, connection.msgtype)


def cpu_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(2):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def main() -> None:
    task = bagpilot.load_task("cartpole")

    def compare(case: str, path: Path, name: str, peer: Callable[[Path], object], aim: str) -> None:
        ours = cpu_seconds(lambda: bagpilot.load_samples(task, path))
        theirs = cpu_seconds(lambda: peer(path))
        row(case, f"{ours:.3g} s", f"{name} {theirs:.3g} s", theirs / ours, aim)

    with TemporaryDirectory() as name:
        folder = Path(name)
        own = write_states(folder / "own", task, 200_000)
        compare("Load our bag, 200,000 transitions", own, "rosbags", decode_each, ">= 3")
        robot = write_robot(folder / "robot", 100_000)
        compare("Load a robot's bag, 110,000 messages", robot, "rosbags", decode_each, "")
        compare(
            "Load a CSV log, a million rows",
            write_log(folder / "log.csv", 1_000_000),
            "numpy.loadtxt",
            lambda path: np.loadtxt(path, delimiter=",", skiprows=1),
            "",
        )


if __name__ == "__main__":
    main()

"""Loading recordings, against plain reading by rosbags and NumPy. Times are CPU seconds."""

import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from rosbags.highlevel import AnyReader
from table import row

import bagpilot
from bagpilot.samples.bags.writer import BagWriter
from bagpilot.samples.vectors import VectorWriter, state_names

sys.path.append(str(Path(__file__).parents[1] / "test"))
from robot_bags import joints, message, scan, transforms, twist, write_bag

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


def write_cart(path: Path, storage: str) -> Path:
    """A cart-pole's joint states at 100 Hz, and a command after every tenth."""
    rng, events = np.random.default_rng(0), []
    layout = message("std_msgs/MultiArrayLayout", [], 0)
    for tick in range(50_000):
        now = tick / 100
        state = joints(["pole_hinge", "cart_slider"], *rng.uniform(-1, 1, (2, 2)), stamp=now)
        events.append((now, "/joint_states", state))
        if tick % 10 == 0:
            command = message("std_msgs/Float64MultiArray", layout, rng.choice([-50.0, 0, 50], 1))
            events.append((now + 1e-3, "/effort_controller/commands", command))
    return write_bag(path, events, storage)


def write_rover(path: Path) -> Path:
    """Two links of tf at 30 Hz and 10 Hz, scans at 5 Hz, and commands at 20 Hz."""
    rng, events = np.random.default_rng(0), []
    for tick in range(30_000):
        now = tick / 60
        for every, link in ((2, ("odom", "base_link")), (6, ("map", "odom"))):
            if tick % every == 0:
                events.append((now, "/tf", transforms((*link, rng.random(3)), stamp=now)))
        if tick % 12 == 0:
            events.append((now, "/scan", scan(rng.uniform(0, 4, 360), stamp=now)))
        if tick % 3 == 0:
            events.append((now + 1e-3, "/cmd_vel", twist(x=rng.random() / 5)))
    return write_bag(path, events)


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

    def compare(
        case: str,
        path: Path,
        name: str,
        peer: Callable[[Path], object],
        aim: str,
        task: bagpilot.Task = task,
    ) -> None:
        ours = cpu_seconds(lambda: bagpilot.load_samples(task, path))
        theirs = cpu_seconds(lambda: peer(path))
        row(case, f"{ours:.3g} s", f"{name} {theirs:.3g} s", theirs / ours, aim)

    with TemporaryDirectory() as name:
        folder = Path(name)
        own = write_states(folder / "own", task, 200_000)
        compare("Load our bag, 200,000 transitions", own, "rosbags", decode_each, ">= 3")
        for storage in ("mcap", "sqlite3", "ros1"):
            robot = write_cart(folder / f"{storage}{'.bag' * (storage == 'ros1')}", storage)
            compare(
                f"Load 55,000 joint states and commands, {storage}",
                robot,
                "rosbags",
                decode_each,
                ">= 3",
            )
        rover, case = write_rover(folder / "rover"), "Load 32,500 transforms, scans and commands"
        compare(case, rover, "rosbags", decode_each, ">= 3", bagpilot.load_task("office"))
        compare(
            "Load a CSV log, a million rows",
            write_log(folder / "log.csv", 1_000_000),
            "numpy.loadtxt",
            lambda path: np.loadtxt(path, delimiter=",", skiprows=1),
            ">= 0.5",
        )


if __name__ == "__main__":
    main()

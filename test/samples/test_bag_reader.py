import random
import shutil
import sqlite3
import tracemalloc
from contextlib import closing, suppress

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer
from robot_bags import assert_same, drive, header, message, robot_task, write_bag

from bagpilot import BagpilotError, load_samples
from bagpilot.samples.summary import summarise

TASK = robot_task()
STEPS = 200


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("bags") / "plain", drive(STEPS))


@pytest.fixture(scope="module")
def expected(plain):
    return load_samples(TASK, plain)


def rewrite(source, target, rows=slice(None), **options):
    """The same messages, through the MCAP project's own reader and writer."""
    with next(source.glob("*.mcap")).open("rb") as old, target.open("wb") as new:
        writer, channels = Writer(new, **{"chunk_size": 4096, **options}), {}
        writer.start()
        for schema, channel, one in list(make_reader(old).iter_messages())[rows]:
            if channel.id not in channels:
                known = writer.register_schema(schema.name, schema.encoding, schema.data)
                channels[channel.id] = writer.register_channel(channel.topic, "cdr", known)
            writer.add_message(channels[channel.id], one.log_time, one.data, 0)
        writer.finish()
    return target


def data_file(bag):
    return bag if bag.is_file() else next(f for f in bag.iterdir() if f.suffix != ".yaml")


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        *[("sqlite3", mode) for mode in (None, "FILE", "MESSAGE")],
        *[("mcap", mode) for mode in ("FILE", "MESSAGE", "STORAGE")],
        *[("ros1", mode) for mode in (None, "BZ2", "LZ4")],
    ],
)
def test_every_format_gives_the_same_samples(tmp_path, expected, storage, compression):
    bag = write_bag(tmp_path / "run.bag", drive(STEPS), storage, compression)
    for path in (bag, data_file(bag)):
        samples = load_samples(TASK, path)
        assert_same(samples, expected)
        assert samples.notes == ()


@pytest.mark.parametrize(
    "options", [{"compression": CompressionType.LZ4}, {"use_chunking": False}], ids=str
)
def test_other_mcap_layouts(tmp_path, plain, expected, options):
    assert_same(load_samples(TASK, rewrite(plain, tmp_path / "x.mcap", **options)), expected)


def test_split_files_are_one_recording_in_the_order_of_their_numbers(tmp_path, plain, expected):
    (folder := tmp_path / "run").mkdir()
    files = [
        rewrite(plain, folder / f"run_{n}.mcap", slice(103 * n, 103 * (n + 1))) for n in range(12)
    ]
    assert_same(load_samples(TASK, folder), expected)
    assert_same(load_samples(TASK, *sorted(files)), expected)


def test_a_bag_without_definitions_uses_the_standard_ones(tmp_path, expected):
    bag = write_bag(tmp_path / "old", drive(STEPS), "sqlite3")
    with closing(sqlite3.connect(data_file(bag))) as database, database:
        database.execute("DROP TABLE message_definitions")
    assert_same(load_samples(TASK, bag), expected)
    with closing(sqlite3.connect(data_file(bag))) as database, database:
        database.execute("UPDATE topics SET type = 'my/msg/Own' WHERE name = '/joint_states'")
    with pytest.raises(BagpilotError, match=r"my/msg/Own.*does not define"):
        load_samples(TASK, bag)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_a_cut_off_file_gives_its_beginning_and_says_so(tmp_path, expected, storage):
    bag = write_bag(tmp_path / "run.bag", drive(STEPS), storage)
    file = data_file(bag)
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * 0.7)])
    samples = load_samples(TASK, bag)
    assert STEPS / 2 < len(samples) < STEPS
    assert_same(samples, expected[: len(samples)])
    assert "cut off" in samples.notes[0]
    assert storage == "ros1" or "of 1001" in samples.notes[1]


def test_messages_that_a_crash_left_in_the_write_ahead_log_are_read(tmp_path, expected):
    bag = write_bag(tmp_path / "live", drive(STEPS), "sqlite3")
    with closing(sqlite3.connect(data_file(bag))) as database:
        rows = database.execute("SELECT * FROM messages").fetchall()
        database.executescript("DELETE FROM messages; PRAGMA journal_mode = WAL")
        with database:
            database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        crashed = shutil.copytree(bag, tmp_path / "crashed")
    before = {file: file.read_bytes() for file in crashed.iterdir()}
    assert_same(load_samples(TASK, crashed), expected)
    assert {file: file.read_bytes() for file in crashed.iterdir()} == before


def test_a_damaged_chunk_is_left_out_and_not_bridged(tmp_path, plain):
    file = rewrite(plain, tmp_path / "x.mcap", compression=CompressionType.NONE)
    with file.open("rb") as stream:
        place = make_reader(stream).get_summary().chunk_indexes[5].chunk_start_offset + 500
    content = bytearray(file.read_bytes())
    content[place] ^= 1
    file.write_bytes(content)
    samples = load_samples(TASK, file)
    assert STEPS - 12 < len(samples) < STEPS
    np.testing.assert_allclose(samples.rewards, 0.1)
    assert "1 damaged chunk" in samples.notes[0]
    assert "differ from those declared" in samples.notes[1]


def test_a_missing_file_and_unreadable_metadata_are_reported(tmp_path, plain):
    bag = shutil.copytree(plain, tmp_path / "copy")
    data_file(bag).rename(bag / "other.mcap")
    assert "which is missing" in load_samples(TASK, bag).notes[0]
    (bag / "metadata.yaml").write_text("")
    assert "cannot be read" in load_samples(TASK, bag).notes[0]


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_random_damage_never_gives_a_traceback(tmp_path, storage):
    file = data_file(write_bag(tmp_path / "run.bag", drive(10), storage))
    whole, rng, read = file.read_bytes(), random.Random(0), 0
    for _ in range(60):
        content = bytearray(whole)
        for _ in range(4):
            content[rng.randrange(len(content))] = rng.randrange(256)
        file.write_bytes(content)
        with suppress(BagpilotError):
            read += len(load_samples(TASK, file))
    assert read


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_images_cost_no_memory(tmp_path, expected, storage):
    pixels = np.zeros(500_000, np.uint8)
    image = message("sensor_msgs/Image", header(), 500, 1000, "mono8", 0, 1000, pixels)
    events = sorted(
        drive(STEPS) + [(n / 5, "/image", image) for n in range(100)], key=lambda e: e[0]
    )
    bag = write_bag(tmp_path / "run.bag", events, storage)
    tracemalloc.start()
    samples = load_samples(TASK, bag)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_same(samples, expected)
    assert peak < 8e6
    assert summarise(bag)["messages"]["/image"] == 100


def test_what_is_no_recording_is_refused_with_the_cause(tmp_path):
    (tmp_path / "nothing").mkdir()
    (tmp_path / "junk.mcap").write_text("junk")
    write_bag(tmp_path / "empty", [])
    for name, cause in {
        "absent": "does not exist",
        "nothing": "is empty",
        "empty": "holds no messages",
        "junk.mcap": "does not begin as an MCAP",
    }.items():
        with pytest.raises(BagpilotError, match=cause):
            load_samples(TASK, tmp_path / name)


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("ros2/tb3_walker_a", {"/odom": 826, "/joint_states": 826, "/cmd_vel": 140}),
        ("ros2/tb3_walker_short", 22),
        ("ros2/nav2_zstd_mcap", 3 * 231),
        ("ros2/rosbag2_talker_mcap", 20),
        ("ros2/rosbag2_talker_sqlite3", 20),
        ("ros2/rosbag2_split_mcap", 6074),
        ("ros2/rosbag2_no_metadata_mcap", 3177),
        ("ros2/rosbag2_empty", 0),
        ("ros2/rosbag2_service_events_mcap", 10),
        ("ros1/fuse_turtlebot3.bag", {"/odom": 2741, "/joint_states": 2741, "/cmd_vel": 2335}),
    ],
)
def test_public_bags_give_their_published_counts(public_data, name, counts):
    summary = summarise(public_data / name)
    if isinstance(counts, dict):
        assert counts.items() <= summary["messages"].items()
    else:
        assert sum(summary["messages"].values()) == counts
    assert bool(summary["warnings"]) == (counts == 0)

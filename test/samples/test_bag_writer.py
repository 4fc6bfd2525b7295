import subprocess
import sys
from contextlib import closing

from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.reader import make_reader
from rosbags.rosbag2 import Reader

from bagpilot.samples.bags.writer import BagWriter
from bagpilot.samples.summary import summarise

messages = st.tuples(st.sampled_from(["/a/state", "/b/state"]), st.sampled_from([1, 300, 70_000]))


@settings(max_examples=25)
@given(plan=st.lists(messages | st.just("split"), max_size=12))
def test_other_readers_find_every_message_through_the_indices(tmp_path_factory, cartpole, plan):
    folder, written = tmp_path_factory.mktemp("bag"), []
    with closing(BagWriter(folder, cartpole)) as bag:
        for number, item in enumerate(plan, 1):
            if item == "split":
                bag.split()
            else:
                written.append((item[0], 1000 * number, bytes([number]) * item[1]))
                bag.write(*written[-1])
    with Reader(folder) as reader:
        assert [(c.topic, time, bytes(data)) for c, time, data in reader.messages()] == written
        assert reader.message_count == len(written)
    found = []
    for file in sorted(folder.glob("*.mcap")):
        with file.open("rb") as stream:
            reader = make_reader(stream, validate_crcs=True)
            assert [record.name for record in reader.iter_metadata()] == ["bagpilot"]
            chosen = reader.iter_messages(topics=["/b/state"])
            found += [
                (channel.topic, message.log_time, message.data) for _, channel, message in chosen
            ]
    assert found == [item for item in written if item[0] == "/b/state"]


WRITING = """
import os, resource, signal, sys, time
import bagpilot
from bagpilot.samples.bags.writer import BagWriter

bag = BagWriter(sys.argv[1], bagpilot.load_task("cartpole"))
if sys.argv[2] == "full":
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
    try:
        while True:
            bag.write("/state", 1, os.urandom(500))
    except bagpilot.BagpilotError as error:
        bag.close()
        sys.exit(str(error))
for tick in range(1, 71):
    time.monotonic = lambda: tick / 100
    bag.write("/state", tick, b"state")
    bag.flush_if_due()
os.kill(os.getpid(), signal.SIGKILL)
"""


def written(folder, how):
    command = [sys.executable, "-c", WRITING, str(folder), how]
    errors = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False).stderr
    return errors, summarise(folder)["messages"]["/state"]


def test_a_killed_writer_loses_a_quarter_of_a_second_at_most(tmp_path):
    assert 70 - 25 <= written(tmp_path / "bag", "killed")[1] < 70


def test_a_full_disk_is_named_and_leaves_what_was_written(tmp_path):
    errors, count = written(tmp_path / "bag", "full")
    assert errors.startswith(f"cannot write {tmp_path / 'bag'}: File too large")
    assert count > 450

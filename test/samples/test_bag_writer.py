from contextlib import closing

from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.reader import make_reader
from rosbags.rosbag2 import Reader

from bagpilot.samples.bags.writer import BagWriter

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

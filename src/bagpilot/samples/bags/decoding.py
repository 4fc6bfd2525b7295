"""From a bag's bytes to message objects. Only the types that are used are ever parsed."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import (
    Stores,
    TypesysError,
    get_types_from_idl,
    get_types_from_msg,
    get_typestore,
)

from bagpilot.errors import BagpilotError
from bagpilot.samples.bags.storage.base import Topic


@cache
def _standard_types() -> Any:
    # Bags carry their definitions from Iron on, so one without them is Humble's or older.
    return get_typestore(Stores.ROS2_HUMBLE)


def _own_types(kind: str, definition: str) -> Any:
    store = get_typestore(Stores.EMPTY)
    if re.search(r"^\s*module \w+ \{", definition, re.MULTILINE):
        types = {}
        for text in re.split(r"^=+\nIDL: .*\n", definition, flags=re.MULTILINE):
            types.update(get_types_from_idl(text) if text.strip() else {})
    else:
        types = get_types_from_msg(definition, kind)
    store.register(types)
    return store


@lru_cache(maxsize=256)
def decoder(topic: Topic) -> Callable[[bytes], Any]:
    """A function that gives a message of this topic, or None for one that is damaged."""
    if topic.encoding not in ("cdr", "ros1"):
        raise BagpilotError(f"{topic.name} is encoded as '{topic.encoding}', not as ROS does it")
    kind = topic.type if topic.type.count("/") == 2 else topic.type.replace("/", "/msg/")
    if not topic.definition and kind not in _standard_types().fielddefs:
        raise BagpilotError(
            f"{topic.name} has the type {kind}, which is not a standard one, and the bag does not "
            "define it: record with `-s mcap`, or with Iron or later"
        )
    try:
        store = _own_types(kind, topic.definition) if topic.definition else _standard_types()
        store.get_msgdef(kind)
    except (TypesysError, KeyError) as error:
        raise BagpilotError(
            f"the bag's definition of {kind}, for {topic.name}, cannot be read: {error!s:.200}"
        ) from None
    deserialize = store.deserialize_cdr if topic.encoding == "cdr" else store.deserialize_ros1

    def decode(message: bytes) -> Any:
        # rclpy may leave four bytes of padding after an empty array, and rosbags allows three.
        for length in (len(message), len(message) - 4):
            with suppress(SerdeError, AssertionError, IndexError):
                return deserialize(message[:length], kind)
        return None

    return decode

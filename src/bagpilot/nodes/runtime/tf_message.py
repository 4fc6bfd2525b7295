"""tf2_msgs/msg/TFMessage over DDS for the `ros` extra, since no wheel has that package.

To carry serialised messages, the middleware needs of a type only its name, its hash, and that its
size is unbounded. So this copies the type support of TransformStamped under the other name, and
rosbags does the serialising. The structures are those of the rclpy that the extra pins. A node's
`get_type_description` service still describes TransformStamped in its place.
"""

import ctypes
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from types import SimpleNamespace
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from bagpilot.errors import BagpilotError
from bagpilot.task.settings.signals import TF_MESSAGE

_LIBRARY = "libgeometry_msgs__rosidl_typesupport_fastrtps_c.so"
_HANDLE = (
    "rosidl_typesupport_fastrtps_c__get_message_type_support_handle"
    "__geometry_msgs__msg__TransformStamped"
)
_CONVERTERS = ("_CREATE_ROS_MESSAGE", "_CONVERT_FROM_PY", "_CONVERT_TO_PY", "_DESTROY_ROS_MESSAGE")
_STORE = get_typestore(Stores.ROS2_HUMBLE)
_HashFunction = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)


class _Callbacks(ctypes.Structure):
    """message_type_support_callbacks_t"""

    _fields_ = (
        ("namespace", ctypes.c_char_p),
        ("name", ctypes.c_char_p),
        ("functions", ctypes.c_void_p * 5),
    )


class _TypeSupport(ctypes.Structure):
    """rosidl_message_type_support_t"""

    _fields_ = (
        ("identifier", ctypes.c_void_p),
        ("callbacks", ctypes.POINTER(_Callbacks)),
        ("find", ctypes.c_void_p),
        ("type_hash", _HashFunction),
        ("descriptions", ctypes.c_void_p * 2),
    )


def endpoint(create: Callable[[type], Any]) -> Any:
    """What `create` makes of a class that rclpy takes for raw subscriptions and for bytes."""
    made = create(_wire_type())
    # Fast DDS's layer does without introspection, but leaves an error that the next would print.
    ctypes.CDLL("librcutils.so").rcutils_reset_error()
    return made


@cache
def _wire_type() -> type:
    try:
        pinned = version("ros-rclpy").startswith("9.")
    except PackageNotFoundError:
        pinned = False
    if not pinned:
        raise BagpilotError("tf needs the package tf2_msgs: install ros-$ROS_DISTRO-tf2-msgs")
    handle = getattr(ctypes.CDLL(_LIBRARY), _HANDLE)
    handle.restype = ctypes.POINTER(_TypeSupport)
    support = _TypeSupport.from_buffer_copy(handle().contents)
    callbacks = _Callbacks.from_buffer_copy(support.callbacks.contents)
    callbacks.namespace, callbacks.name = b"tf2_msgs::msg", b"TFMessage"
    support.callbacks = ctypes.pointer(callbacks)
    digest = bytes.fromhex(_STORE.hash_rihs01(TF_MESSAGE).removeprefix("RIHS01_"))
    type_hash = ctypes.create_string_buffer(b"\1" + digest)  # its version, and its value
    support.type_hash = _HashFunction(lambda _: ctypes.addressof(type_hash))
    capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
        ("PyCapsule_New", ctypes.pythonapi)
    )(ctypes.addressof(support), None, None)
    # rclpy looks on a message class's metaclass. It asks for converters, and uses none on bytes.
    found = dict.fromkeys(_CONVERTERS, False) | {"_TYPE_SUPPORT": capsule, "_kept_alive": support}
    kind: type = type("Meta", (type,), found)("TFMessage", (), {"__module__": "tf2_msgs.msg"})
    return kind


def encode(transforms: list[Any]) -> bytes:
    return bytes(_STORE.serialize_cdr(SimpleNamespace(transforms=transforms), TF_MESSAGE))


def decode(data: bytes) -> Any:
    """A damaged message holds no transforms."""
    with suppress(SerdeError, AssertionError, IndexError):
        return _STORE.deserialize_cdr(data, TF_MESSAGE)
    return SimpleNamespace(transforms=[])

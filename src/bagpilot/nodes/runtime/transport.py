"""How a node's Fast DDS differs from the usual: what it discovers, and how it sends.

Everyone who writes to a process through shared memory takes the same locks. A writer that dies or
freezes while it holds one blocks the others for a second at a time, and `stop` with them. So the
nodes that send `stop` use UDP alone.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from tempfile import NamedTemporaryFile
from xml.sax.saxutils import escape

import rclpy

_TRANSPORTS = "FASTDDS_BUILTIN_TRANSPORTS"
_PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
_PROFILE_FILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")
# What rmw_fastrtps sets up for discovery on localhost (participant.cpp), less its shared memory.
# The unicast locator keeps Fast DDS from adding a multicast one.
_PROFILE = """<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
      <maxInitialPeersRange>32</maxInitialPeersRange>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="bagpilot" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports><transport_id>udp</transport_id></userTransports>
      <builtin>
        <metatrafficUnicastLocatorList><locator/></metatrafficUnicastLocatorList>
        <initialPeersList>{peers}</initialPeersList>
      </builtin>
    </rtps>
  </participant>
</profiles>
"""


@contextmanager
def dds_settings(shared_memory: bool) -> Iterator[None]:
    """Start rclpy, and make the process's first node, inside this."""
    if os.environ.get("ROS_DISCOVERY_SERVER"):
        # An ordinary client learns only of the endpoints that match its own, so of no rival.
        os.environ["ROS_SUPER_CLIENT"] = "TRUE"
    if (
        shared_memory
        or os.environ.setdefault(_TRANSPORTS, "UDPv4") == "SHM"
        or "fastrtps" not in rclpy.get_rmw_implementation_identifier()
        or not _localhost_only()
        or _has_own_profile()
    ):
        yield
        return
    # For localhost ROS adds shared memory whatever it is told, so the profile takes its place.
    peers = filter(None, ["127.0.0.1", *os.environ.get("ROS_STATIC_PEERS", "").split(";")])
    locators = [f"<locator><udpv4><address>{escape(p)}</address></udpv4></locator>" for p in peers]
    usual = dict(os.environ)
    with NamedTemporaryFile("w", suffix=".xml") as profile:
        print(_PROFILE.format(peers="".join(locators)), file=profile, flush=True)
        before_kilted = int(version("rclpy").partition(".")[0]) < 9  # and so Fast DDS 2
        os.environ[_PROFILE_VARIABLES[before_kilted]] = profile.name
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"
        for name in ("ROS_LOCALHOST_ONLY", "ROS_STATIC_PEERS"):
            os.environ.pop(name, None)
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(usual)


def _localhost_only() -> bool:
    return (
        os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
        or os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    )


def _has_own_profile() -> bool:
    return any(map(os.environ.get, _PROFILE_VARIABLES)) or any(
        Path(name).exists() for name in _PROFILE_FILES
    )

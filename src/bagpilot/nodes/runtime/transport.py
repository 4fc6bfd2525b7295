"""Keeps the nodes that send `stop` off Fast DDS's shared memory, so that they use UDP.

Everyone who writes to a process through shared memory takes the same locks. A writer that dies or
freezes while it holds one blocks the others for a second at a time, and `stop` with them.
"""

import os
import re
import resource
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import rclpy

_TRANSPORTS = "FASTDDS_BUILTIN_TRANSPORTS"


@contextmanager
def without_shared_memory() -> Iterator[None]:
    """Make the process's first node inside this."""
    chosen = os.environ.setdefault(_TRANSPORTS, "UDPv4")
    if chosen == "SHM" or "fastrtps" not in rclpy.get_rmw_implementation_identifier():
        yield
        return
    # When discovery is limited to localhost, ROS adds shared memory whatever the variable or a
    # profile says. Fast DDS does go on without it if it cannot give its segment a size.
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with _complaints_withheld():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def _complaints_withheld() -> Iterator[None]:
    """Drop what Fast DDS prints about the missing transport, and its empty segment."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)  # nobody reads until the end
    with open(reading, errors="replace") as printed:
        try:
            with ExitStack() as restore:
                restore.callback(os.close, writing)
                for stream in (1, 2):  # which one depends on the version
                    restore.callback(os.close, original := os.dup(stream))
                    restore.callback(os.dup2, original, stream)
                    os.dup2(writing, stream)
                yield
        finally:
            for line in printed:
                if segment := re.search(r"Failed to create segment ([0-9a-f]{16})", line):
                    for file in Path("/dev/shm").glob(f"fast*_{segment[1]}"):
                        file.unlink()
                elif not re.search("RTPS_TRANSPORT_SHM|SHM Transport", line):
                    sys.stderr.write(line)

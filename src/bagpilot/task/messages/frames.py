"""A tree of frames, as tf gives it: the newest transform of each link, with no interpolation."""

import math
from typing import Any, NamedTuple

import numpy as np

from bagpilot.errors import BagpilotError, unknown
from bagpilot.task.messages.fields import Number, frame_of, stamp_of
from bagpilot.task.messages.poses import Pose
from bagpilot.task.settings.signals import TF_MESSAGE

_LONGEST_LEAD_NS = 5 * 10**9  # a stamp further ahead is on another clock


class Link(NamedTuple):
    """A frame's pose in its parent. Its numbers may be columns."""

    parent: str
    child: str
    pose: Pose
    stamp: Any  # nanoseconds
    received: Number = math.inf  # seconds; a static link never ages

    @property
    def static(self) -> bool:
        return isinstance(self.received, float) and self.received == math.inf


class Lookup(NamedTuple):
    pose: Pose
    stamp: Any  # of the moving link that lies furthest from the root
    received: Number  # of the link that has been silent for longest


def links_of(message: Any) -> list[Link]:
    try:
        return [
            Link(
                frame_of(one),
                one.child_frame_id.lstrip("/"),
                Pose.of(one.transform.translation, one.transform.rotation),
                stamp_of(one),
            )
            for one in message.transforms
        ]
    except AttributeError:
        raise BagpilotError(f"it is not a {TF_MESSAGE}") from None


class FrameTree:
    def __init__(self) -> None:
        self.links: dict[str, Link] = {}  # by child

    def chain(self, base: str, frame: str) -> tuple[list[Link], list[Link]]:
        """The links from each of two frames up to the nearest ancestor of both."""
        ends = base.lstrip("/"), frame.lstrip("/")
        from_base, from_frame = branches = [self.to_root(end) for end in ends]
        roots = [up[-1].parent if up else end for up, end in zip(branches, ends, strict=True)]
        if roots[0] != roots[1]:
            known = sorted({*self.links, *(link.parent for link in self.links.values())})
            for end in ends:
                if end not in known:
                    raise BagpilotError(unknown("frame", end, known))
            raise BagpilotError(
                f"no transform joins '{ends[0]}' and '{ends[1]}': one tree ends at '{roots[0]}', "
                f"and the other at '{roots[1]}'"
            )
        while from_base and from_frame and from_base[-1] is from_frame[-1]:
            del from_base[-1], from_frame[-1]
        return from_base, from_frame

    def lookup(self, base: str, frame: str) -> Lookup:
        """The pose of `frame` in `base`."""
        from_base, from_frame = self.chain(base, frame)
        pose = Pose()
        for link in from_base:
            pose = pose.then(link.pose.inverse())
        for link in reversed(from_frame):
            pose = pose.then(link.pose)
        moving = [link for link in (*from_frame, *from_base) if not link.static]
        if not moving:
            return Lookup(pose, 0, math.inf)
        last, received = moving[0], moving[0].received
        for link in moving[1:]:
            # A localiser dates its correction ahead, to say how long it holds.
            holds: Any = (link.stamp > last.stamp) & (link.stamp <= last.stamp + _LONGEST_LEAD_NS)
            received = np.minimum(received, np.where(holds, np.inf, link.received))
        return Lookup(pose, last.stamp, received)

    def to_root(self, frame: str) -> list[Link]:
        found: list[Link] = []
        while link := self.links.get(frame):
            if len(found) == len(self.links):
                raise BagpilotError(f"the transforms above '{frame}' form a circle")
            found.append(link)
            frame = link.parent
        return found

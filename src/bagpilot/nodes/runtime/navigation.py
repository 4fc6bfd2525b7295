"""What a hierarchical policy that drives has in mind, for RViz and for Nav2."""

import cmath
import math
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, PoseStamped, Vector3
from nav_msgs.msg import Path
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from bagpilot.errors import BagpilotError
from bagpilot.nodes.runtime import topics
from bagpilot.policy.agents import Agent
from bagpilot.policy.hierarchy.agents import DrivingAgent
from bagpilot.policy.hierarchy.options import Route
from bagpilot.policy.hierarchy.policy import HierarchicalPolicy
from bagpilot.policy.hierarchy.robot import position_columns
from bagpilot.task.settings.hierarchy import HierarchySettings
from bagpilot.task.task import Task

_MOST_TILES = 3000  # that show the rooms; making more would hold up an answer
_NEXT_SUBGOAL = 0.8  # metres before a doorway, so that Nav2 does not stop in it
_SAME_SUBGOAL = 0.3  # metres


class NavigationPublisher:
    """`rooms` and `route`, latched; and each subgoal on `learner.subgoal_topic`, if that is set."""

    def __init__(self, node: Any, task: Task, settings: HierarchySettings) -> None:
        self._node = node
        tf = task.signals[task.observation_names[position_columns(task, settings)[0]]].tf
        self._frame = tf[0] if tf else "odom"
        self._rooms = node.create_publisher(MarkerArray, "rooms", topics.LATCHED)
        self._route = node.create_publisher(Path, "route", topics.LATCHED)
        self._subgoals = None
        if topic := settings.subgoal_topic:
            if topic.lstrip("/") in {str(s.topic).lstrip("/") for s in task.inputs.values()}:
                raise BagpilotError(
                    f"learner.subgoal_topic: the task reads {topic} too, and would take each "
                    "subgoal for its goal. Give the goal another topic"
                )
            self._subgoals = node.create_publisher(PoseStamped, topic, 1)
        self._policy: HierarchicalPolicy | None = None
        self._planned: Route | None = None
        self._subgoal = complex(math.inf)

    def show_rooms(self, policy: object) -> None:
        if not isinstance(policy, HierarchicalPolicy) or policy is self._policy:
            return
        self._policy, rooms = policy, policy.rooms
        stride = math.ceil(math.sqrt(np.count_nonzero(rooms.regions >= 0) / _MOST_TILES))
        shown = np.zeros(rooms.regions.shape, bool)
        shown[::stride, ::stride] = True
        shown &= rooms.regions >= 0
        tiles, regions = rooms.centres_of(shown), rooms.regions[shown]
        side = float(stride * rooms.frame[2])
        markers = [Marker(header=self._header(), action=Marker.DELETEALL)]
        for region in range(len(rooms.centres)):
            # Hues a golden angle apart, so that no two are alike.
            red, green, blue = 0.55 + 0.4 * np.cos(2.4 * region + math.tau / 3 * np.arange(3))
            tile = self._marker("rooms", tiles[regions == region], (red, green, blue, 0.5))
            tile.id, tile.type, tile.scale = (
                region,
                Marker.CUBE_LIST,
                Vector3(x=side, y=side, z=0.01),
            )
            markers.append(tile)
        markers.append(self._marker("doorways", policy.doorways, (0.1, 0.1, 0.1, 1)))
        self._rooms.publish(MarkerArray(markers=[m for m in markers if m.points or not m.ns]))

    def show_route(self, agent: Agent) -> None:
        if not isinstance(agent, DrivingAgent):
            return
        route = agent.route()
        if agent.planned is not self._planned:
            self._planned = agent.planned
            points = np.append(route[:-1:3], route[-1:])
            headings = np.angle(np.diff(points, prepend=agent.position))
            poses = list(map(self._pose, points, headings))
            self._route.publish(Path(header=self._header(), poses=poses))
        if self._subgoals is None or not len(route):
            self._subgoal = complex(math.inf)
            return
        subgoal = agent.subgoal(_NEXT_SUBGOAL)[0]
        if abs(subgoal - self._subgoal) > _SAME_SUBGOAL:
            self._subgoal = subgoal
            before = route[: np.abs(route - subgoal).argmin()][-3:]
            heading = cmath.phase(subgoal - (before[0] if len(before) else agent.position))
            self._subgoals.publish(self._pose(subgoal, heading))

    def _header(self) -> Header:
        return Header(stamp=self._node.get_clock().now().to_msg(), frame_id=self._frame)

    def _pose(self, point: complex, heading: float) -> PoseStamped:
        message = PoseStamped(header=self._header())
        message.pose.position = _point(point)
        message.pose.orientation.z = math.sin(heading / 2)
        message.pose.orientation.w = math.cos(heading / 2)
        return message

    def _marker(self, name: str, points: Any, colour: tuple[float, ...]) -> Marker:
        return Marker(
            header=Header(frame_id=self._frame),
            ns=name,
            type=Marker.SPHERE_LIST,
            points=list(map(_point, points)),
            scale=Vector3(x=0.25, y=0.25, z=0.25),
            color=ColorRGBA(**dict(zip("rgba", map(float, colour), strict=True))),
        )


def _point(point: complex) -> Point:
    return Point(x=float(point.real), y=float(point.imag))

"""A world's state, as the usual ROS tools expect it."""

from collections.abc import Sequence
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Quaternion, TransformStamped, Vector3
from nav_msgs.msg import OccupancyGrid, Odometry
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState, LaserScan
from std_msgs.msg import ColorRGBA, Header, String
from visualization_msgs.msg import Marker, MarkerArray

from bagpilot import markers
from bagpilot.nodes.runtime import topics
from bagpilot.nodes.runtime.endpoints import TransformPublisher


def stamp(nanoseconds: int) -> Time:
    seconds, rest = divmod(nanoseconds, 10**9)
    return Time(sec=seconds, nanosec=rest)


def _filled(kind: Any, values: Sequence[float], fields: str = "xyzw") -> Any:
    return kind(**{field: float(value) for field, value in zip(fields, values, strict=False)})


def joint_message(joints: Any, time: Time) -> JointState:
    return JointState(
        header=Header(stamp=time),
        name=list(joints.names),
        position=list(map(float, joints.positions)),
        velocity=list(map(float, joints.velocities)),
    )


def odometry_message(odometry: Any, time: Time) -> Odometry:
    message = Odometry(header=Header(stamp=time, frame_id="odom"), child_frame_id="base_link")
    message.pose.pose.position = _filled(Point, odometry.position)
    message.pose.pose.orientation = _filled(Quaternion, odometry.orientation)
    message.twist.twist.linear = _filled(Vector3, odometry.linear)
    message.twist.twist.angular = _filled(Vector3, odometry.angular)
    return message


def transform_message(transform: Any, time: Time) -> TransformStamped:
    header = Header(stamp=time, frame_id=transform.parent or "odom")
    message = TransformStamped(header=header, child_frame_id=transform.child)
    message.transform.translation = _filled(Vector3, transform.position)
    message.transform.rotation = _filled(Quaternion, transform.orientation)
    return message


class MarkerPublisher:
    """Publishes, latched, when the markers change; and removes those that are gone."""

    def __init__(self, node: Any, topic: str) -> None:
        self._node, self._topic = node, topic
        self._publisher: Any = None
        self._shown: list[markers.Marker] = []

    def show(self, wanted: list[markers.Marker]) -> None:
        if wanted == self._shown:
            return
        if self._publisher is None:
            self._publisher = self._node.create_publisher(MarkerArray, self._topic, topics.LATCHED)
        header = Header(frame_id="odom")
        gone = {marker.name for marker in self._shown} - {marker.name for marker in wanted}
        messages = [Marker(header=header, ns=name, action=Marker.DELETE) for name in sorted(gone)]
        messages += [
            Marker(
                header=header,
                ns=marker.name,
                type=Marker.CUBE_LIST if marker.shape == "cube" else Marker.SPHERE_LIST,
                points=[_filled(Point, point) for point in marker.points],
                scale=_filled(Vector3, marker.size),
                color=_filled(ColorRGBA, marker.colour, "rgba"),
            )
            for marker in wanted
        ]
        self._publisher.publish(MarkerArray(markers=messages))
        self._shown = list(wanted)


class Telemetry:
    """Whichever of the usual topics the world has. With `clock`, `/clock` and `/tf` too."""

    def __init__(self, node: Any, world: Any, clock: bool) -> None:
        self._world = world
        self._clock = node.create_publisher(Clock, "/clock", topics.LATEST) if clock else None
        streams: list[tuple[Any, str, Any, Any]] = [
            (JointState, "joint_states", world.joints, joint_message),
            (Odometry, "odom", world.odometry, odometry_message),
        ]
        if hasattr(world, "scan"):
            from bagpilot.nodes.runtime.building import map_message, scan_message

            streams.append((LaserScan, "scan", world.scan, scan_message))
            plan = map_message(world.building.plan, stamp(0))
            node.create_publisher(OccupancyGrid, "map", topics.LATCHED).publish(plan)
        self._streams = [
            (node.create_publisher(kind, topic, topics.LATEST), read, convert)
            for kind, topic, read, convert in streams
            if read() is not None
        ]
        self._tf = None
        if (urdf := world.description()) is not None:
            description = node.create_publisher(String, "robot_description", topics.LATCHED)
            description.publish(String(data=urdf))
            self._tf = TransformPublisher(node, "/tf", topics.LATEST) if clock else None
        self._markers = MarkerPublisher(node, "markers")

    def publish(self, nanoseconds: int) -> None:
        time = stamp(nanoseconds)
        if self._clock is not None:
            self._clock.publish(Clock(clock=time))
        if self._tf is not None and self._tf.publisher.get_subscription_count():
            self._tf.publish([transform_message(link, time) for link in self._world.transforms()])
        for publisher, read, convert in self._streams:
            if publisher.get_subscription_count():
                publisher.publish(convert(read(), time))
        self._markers.show(self._world.markers())

"""The motion of a link's own frame. The engine tells only that of its centre of mass."""

from collections.abc import Sequence

from bagpilot.worlds.base import Odometry, Quaternion, Vector
from bagpilot.worlds.engine import BASE, Body, bullet

Pose = tuple[Vector, Quaternion]
_CENTRED = ((0, 0, 0), (0, 0, 0, 1))


def rotated(q: Sequence[float], vector: Sequence[float]) -> Vector:
    m, (x, y, z) = bullet.getMatrixFromQuaternion(q), vector
    return (
        m[0] * x + m[1] * y + m[2] * z,
        m[3] * x + m[4] * y + m[5] * z,
        m[6] * x + m[7] * y + m[8] * z,
    )


def unrotated(q: Sequence[float], vector: Sequence[float]) -> Vector:
    return rotated((-q[0], -q[1], -q[2], q[3]), vector)


def composed(outer: Pose, inner: Pose) -> Pose:
    """In double precision, which the engine's `multiplyTransforms` lacks."""
    (x, y, z), (a, b, c, d) = outer
    (east, north, up), (e, f, g, h) = rotated(outer[1], inner[0]), inner[1]
    return (x + east, y + north, z + up), (
        d * e + a * h + b * g - c * f,
        d * f - a * g + b * h + c * e,
        d * g + a * f - b * e + c * h,
        d * h - a * e - b * f - c * g,
    )


def inverted(pose: Pose) -> Pose:
    (x, y, z), (a, b, c, d) = unrotated(pose[1], pose[0]), pose[1]
    return (-x, -y, -z), (-a, -b, -c, d)


class Frame:
    """The frame of one link, as its URDF has it."""

    def __init__(self, body: Body, link: int) -> None:
        self._body, self._link = body, link
        self.centre: Pose = bullet.getDynamicsInfo(body.number, link, body.client)[3:5]
        self._from_centre = None if self.centre == _CENTRED else inverted(self.centre)

    def motion(self) -> Odometry:
        client, body = self._body.client, self._body.number
        if self._link == BASE:
            pose = bullet.getBasePositionAndOrientation(body, client)
            linear, angular = bullet.getBaseVelocity(body, client)
        else:
            state = bullet.getLinkState(body, self._link, 1, 1, client)
            pose, (linear, angular) = state[:2], state[6:8]
        if self._from_centre:
            pose = composed(pose, self._from_centre)
        (u, v, w), (p, q, r) = unrotated(pose[1], linear), unrotated(pose[1], angular)
        x, y, z = self.centre[0]
        at_origin = u - (q * z - r * y), v - (r * x - p * z), w - (p * y - q * x)
        return Odometry(pose[0], pose[1], at_origin, (p, q, r))

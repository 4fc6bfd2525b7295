"""The motion of a link's own frame. The engine tells only that of its centre of mass."""

from collections.abc import Sequence

from bagpilot.task.messages.poses import Pose
from bagpilot.worlds.base import Odometry, Vector
from bagpilot.worlds.engine import BASE, Body, bullet


def rotated(q: Sequence[float], vector: Sequence[float]) -> Vector:
    return unrotated((-q[0], -q[1], -q[2], q[3]), vector)


def unrotated(q: Sequence[float], vector: Sequence[float]) -> Vector:
    return _transposed_times(bullet.getMatrixFromQuaternion(q), *vector)


def _transposed_times(m: Sequence[float], x: float, y: float, z: float) -> Vector:
    return (
        m[0] * x + m[3] * y + m[6] * z,
        m[1] * x + m[4] * y + m[7] * z,
        m[2] * x + m[5] * y + m[8] * z,
    )


class Frame:
    """The frame of one link, as its URDF has it."""

    def __init__(self, body: Body, link: int) -> None:
        self._body, self._link = body, link
        self.centre = Pose(*bullet.getDynamicsInfo(body.number, link, body.client)[3:5])
        self._from_centre = None if self.centre == Pose() else self.centre.inverse()

    def pose(self) -> Pose:
        return Pose(*self.motion()[:2])

    def motion(self) -> Odometry:
        client, body = self._body.client, self._body.number
        if self._link == BASE:
            pose = bullet.getBasePositionAndOrientation(body, client)
            linear, angular = bullet.getBaseVelocity(body, client)
        else:
            state = bullet.getLinkState(body, self._link, 1, 1, client)
            pose, (linear, angular) = state[:2], state[6:8]
        if self._from_centre:
            pose = [tuple(map(float, part)) for part in Pose(*pose).then(self._from_centre)]
        matrix = bullet.getMatrixFromQuaternion(pose[1])
        linear, angular = _transposed_times(matrix, *linear), _transposed_times(matrix, *angular)
        if self._from_centre:
            (u, v, w), (p, q, r), (x, y, z) = linear, angular, map(float, self.centre.position)
            linear = u - (q * z - r * y), v - (r * x - p * z), w - (p * y - q * x)
        return Odometry(pose[0], pose[1], linear, angular)

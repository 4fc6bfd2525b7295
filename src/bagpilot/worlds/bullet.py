"""One robot in a PyBullet client of its own, with the engine's misleading defaults undone."""

import math
import os
import sys
import time
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from bagpilot.errors import BagpilotError, unknown
from bagpilot.streams import diverted
from bagpilot.task.settings.worlds import BulletSettings
from bagpilot.task.task import Task
from bagpilot.worlds.base import Joints, Odometry, Picture, Vector, World, world_file

with open(os.devnull, "wb") as _nowhere, diverted(2, _nowhere.fileno()):  # it prints its build date
    bullet: Any = import_module("pybullet")


# The fields of nav_msgs/Odometry, in the order of `Odometry`'s numbers.
_ODOMETRY_FIELDS = [
    *(f"pose.pose.position.{axis}" for axis in "xyz"),
    *(f"pose.pose.orientation.{axis}" for axis in "xyzw"),
    *(f"twist.twist.{part}.{axis}" for part in ("linear", "angular") for axis in "xyz"),
]
_YAW = len(_ODOMETRY_FIELDS)  # follows them
_CAMERA_SECONDS = 1 / 30  # between moves of the window's camera, each of which waits for a frame


def _unrotated(m: Sequence[float], x: float, y: float, z: float) -> Vector:
    """A vector of the world, in the frame that has the rotation matrix `m`."""
    return (
        m[0] * x + m[3] * y + m[6] * z,
        m[1] * x + m[4] * y + m[7] * z,
        m[2] * x + m[5] * y + m[8] * z,
    )


class BulletWorld(World):
    """Senses joints and odometry as the task names them. Subclasses drive and reset the body.

    Every call to `bullet` needs `physicsClientId=self.client`.
    """

    # Signals that a subclass adds to `signals` itself.
    own_signals: tuple[str, ...] = ()
    has_window = True

    def __init__(
        self, task: Task, settings: BulletSettings, gui: bool = False, *, fixed_base: bool = False
    ) -> None:
        super().__init__(task, settings, gui)
        if gui and sys.platform == "linux" and not os.environ.get("DISPLAY"):
            raise BagpilotError("--gui needs a display, and DISPLAY is not set; try eval --gif")
        self.settings, self.gui, self.fixed_base = settings, gui, fixed_base
        urdf = world_file(settings.urdf, "urdf")
        self.client = bullet.connect(bullet.GUI if gui else bullet.DIRECT)
        self._span = self._camera_due = 0.0
        if gui:  # the user may close the window at any moment
            for name in ("reset", "advance", "signals", "joints", "odometry", "markers"):
                setattr(self, name, self._while_open(getattr(self, name)))
        try:
            self.call("configureDebugVisualizer", bullet.COV_ENABLE_GUI, 0)
            self.call("setGravity", 0, 0, -settings.gravity)
            self.call(
                "setPhysicsEngineParameter",
                numSolverIterations=settings.solver_iterations,
                deterministicOverlappingPairs=1,
            )
            self.body = self.load_body(str(urdf))
            self._read_joints()
            self._bind_signals()
        except BaseException:
            self.close()
            raise

    def call(self, function: str, *arguments: Any, **options: Any) -> Any:
        """Call PyBullet on this client; for set-up, not for every step."""
        return getattr(bullet, function)(*arguments, **options, physicsClientId=self.client)

    def load_body(self, urdf: str) -> int:
        flags = bullet.URDF_USE_INERTIA_FROM_FILE | bullet.URDF_USE_IMPLICIT_CYLINDER
        try:
            return int(self.call("loadURDF", urdf, useFixedBase=self.fixed_base, flags=flags))
        except bullet.error:
            raise BagpilotError(f"PyBullet cannot load {urdf}: see its message above") from None

    def add_ground(self, friction: float = 1.0) -> int:
        """An endless plane; the bundled plane.urdf has an edge."""
        ground = self.call(
            "createMultiBody", 0, self.call("createCollisionShape", bullet.GEOM_PLANE)
        )
        self.call("changeDynamics", ground, -1, lateralFriction=friction)
        return int(ground)

    def joint(self, name: str) -> int:
        if name not in self.joint_indices:
            raise BagpilotError(
                f"{self.settings.urdf}: {unknown('joint', name, self.joint_indices)}"
            )
        return self.joint_indices[name]

    def place(self, position: Sequence[float], orientation: Sequence[float]) -> None:
        """Put the base's centre of mass at rest there, for a reset.

        Cached contacts would spoil a replay, so the body is lifted clear first.
        """
        self.call("resetBasePositionAndOrientation", self.body, (0, 0, 1e3), orientation)
        self.call("performCollisionDetection")
        self.call("resetBasePositionAndOrientation", self.body, position, orientation)

    def simulate(self, seconds: float) -> None:
        """Step the engine. Sub-steps hold a torque, which lasts only one call."""
        if seconds != self._span:
            steps = max(1, math.ceil(seconds / self.settings.time_step - 1e-6))
            self.call("setPhysicsEngineParameter", fixedTimeStep=seconds, numSubSteps=steps)
            self._span = seconds
        bullet.stepSimulation(self.client)
        if self.gui and time.monotonic() >= self._camera_due:
            self.prepare_view(target := self.camera_target())
            view = self.call("getDebugVisualizerCamera")  # the user may have turned or zoomed it
            self.call("resetDebugVisualizerCamera", view[10], view[8], view[9], target)
            self._camera_due = time.monotonic() + _CAMERA_SECONDS

    def signals(self) -> dict[str, float]:
        found = {}
        if self._sensed_joints:
            states = bullet.getJointStates(self.body, self._sensed_joints, self.client)
            for name, joint, field in self._joint_signals:
                found[name] = states[joint][field]
        if self._odometry_signals and (odometry := self.odometry()):
            position, orientation, linear, angular = odometry
            yaw = bullet.getEulerFromQuaternion(orientation)[2]
            numbers = (*position, *orientation, *linear, *angular, yaw)
            for name, index in self._odometry_signals:
                found[name] = numbers[index]
        return found

    def joints(self) -> Joints | None:
        states = self.call("getJointStates", self.body, list(self.joint_indices.values())) or ()
        return Joints(list(self.joint_indices), [s[0] for s in states], [s[1] for s in states])

    def odometry(self) -> Odometry | None:
        if self.fixed_base:
            return None
        position, orientation = bullet.getBasePositionAndOrientation(self.body, self.client)
        m = bullet.getMatrixFromQuaternion(orientation)
        linear, angular = bullet.getBaseVelocity(self.body, self.client)
        return Odometry(position, orientation, _unrotated(m, *linear), _unrotated(m, *angular))

    def camera_target(self) -> Sequence[float]:
        camera = self.settings.camera
        if camera.follow is None:
            x, y, z = self.call("getBasePositionAndOrientation", self.body)[0]
        else:
            link = self.link_indices[camera.follow]
            x, y, z = self.call("getLinkState", self.body, link, computeForwardKinematics=True)[4]
        return x, y, z + camera.height

    def prepare_view(self, target: Sequence[float]) -> None:
        """Bring what is only there to be seen up to date, before a camera looks at `target`."""

    def render(self, width: int, height: int) -> Picture:
        camera = self.settings.camera
        self.prepare_view(target := self.camera_target())
        view = bullet.computeViewMatrixFromYawPitchRoll(
            target, camera.distance, camera.yaw, camera.pitch, 0, 2
        )
        projection = bullet.computeProjectionMatrixFOV(45, width / height, 0.05, 500)
        image = self.call(
            "getCameraImage",
            width,
            height,
            view,
            projection,
            lightDirection=(1, -3, 4),
            flags=bullet.ER_NO_SEGMENTATION_MASK,
            renderer=bullet.ER_TINY_RENDERER,
        )
        return np.asarray(image[2], np.uint8).reshape(height, width, 4)[..., :3]

    def close(self) -> None:
        if self.client >= 0 and bullet.isConnected(self.client):
            bullet.disconnect(self.client)
        self.client = -1  # the number may be given to another world

    def _while_open(self, method: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(*arguments: Any) -> Any:
            try:
                return method(*arguments)
            except bullet.error:
                if bullet.isConnected(self.client):
                    raise
                raise BagpilotError("PyBullet's window was closed") from None

        return guarded

    def _read_joints(self) -> None:
        infos = [
            self.call("getJointInfo", self.body, index)
            for index in range(self.call("getNumJoints", self.body))
        ]
        self.link_indices = {info[12].decode(): info[0] for info in infos}
        self.joint_indices: dict[str, int] = {
            i[1].decode(): i[0] for i in infos if i[2] != bullet.JOINT_FIXED
        }
        # By default bodies are damped, joints are capped at speed 100, and motors hold them still.
        self.call(
            "changeDynamics", self.body, -1, linearDamping=0, angularDamping=0, maxJointVelocity=1e6
        )
        for index in self.joint_indices.values():
            self.call("setJointMotorControl2", self.body, index, bullet.VELOCITY_CONTROL, force=0)
        camera = self.settings.camera
        if camera.follow is not None and camera.follow not in self.link_indices:
            raise BagpilotError(
                f"world.camera: {unknown('link', camera.follow, self.link_indices)}"
            )
        if self.gui:
            self.call(
                "resetDebugVisualizerCamera", camera.distance, camera.yaw, camera.pitch, (0, 0, 0)
            )

    def _bind_signals(self) -> None:
        self._sensed_joints: list[int] = []
        self._joint_signals: list[tuple[str, int, int]] = []
        self._odometry_signals: list[tuple[str, int]] = []
        for name, signal in self.task.sensed.items():
            if name in self.own_signals:
                continue
            if signal.joint:
                if (index := self.joint(signal.joint)) not in self._sensed_joints:
                    self._sensed_joints.append(index)
                field = {"position": 0, "velocity": 1, "effort": 3}[str(signal.field)]
                self._joint_signals.append((name, self._sensed_joints.index(index), field))
            elif not self.fixed_base and (signal.yaw or signal.field in _ODOMETRY_FIELDS):
                index = _YAW if signal.yaw else _ODOMETRY_FIELDS.index(str(signal.field))
                self._odometry_signals.append((name, index))
            else:
                raise BagpilotError(
                    f"the world cannot sense '{name}': give it a 'joint' and a 'field' or, where "
                    "the base is free, a field of nav_msgs/Odometry"
                )

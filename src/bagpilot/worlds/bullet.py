"""One robot in a PyBullet client of its own, with the engine's misleading defaults undone."""

import math
import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from bagpilot.errors import BagpilotError, unknown
from bagpilot.task.settings.worlds import BulletSettings
from bagpilot.task.task import Task
from bagpilot.worlds.base import Joints, Odometry, Picture, Transform, World, world_file
from bagpilot.worlds.body_sensors import BodySensors
from bagpilot.worlds.descriptions import link_tree, loadable, read_description
from bagpilot.worlds.engine import BASE, TOP_SPEED, Body, bullet
from bagpilot.worlds.frames import Frame
from bagpilot.worlds.joints import change_joints, read_joints
from bagpilot.worlds.mechanism import Mechanism

__all__ = ["BulletWorld", "bullet"]

_CAMERA_SECONDS = 1 / 30  # between moves of the window's camera, each of which waits for a frame
_DIVERGED = TOP_SPEED / 10  # m/s or rad/s


class BulletWorld(World):
    """Senses joints, odometry and an IMU as the task names them. Subclasses drive and reset.

    Every call to `bullet` needs `physicsClientId=self.client`. Set motors by `handle.set_motor`,
    which keeps their limits right when the length of a step changes.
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
        self._robot = read_description(urdf, settings.arguments)
        change_joints(self._robot, settings)
        self.client = bullet.connect(bullet.GUI if gui else bullet.DIRECT)
        self._camera_due = 0.0
        if gui:  # the user may close the window at any moment
            for name in ("reset", "advance", "signals", "joints", "odometry", "markers"):
                setattr(self, name, self._while_open(getattr(self, name)))
        try:
            self.call("configureDebugVisualizer", bullet.COV_ENABLE_GUI, 0)
            self.call(
                "setPhysicsEngineParameter",
                numSolverIterations=settings.solver_iterations,
                deterministicOverlappingPairs=1,
            )
            self._load(urdf)
            self.call("setGravity", 0, 0, -settings.gravity)
            self.time_step = self.longest_step()
            self.handle.set_step(task.period / self._steps_in(task.period))
            sensed = {n: s for n, s in task.sensed.items() if n not in self.own_signals}
            joints = {name: self.joint(s.joint) for name, s in sensed.items() if s.joint}
            self._sensors = BodySensors(
                self.handle, self._frames, sensed, joints, settings, fixed_base
            )
            self._aim_camera()
        except BaseException:
            self.close()
            raise

    def call(self, function: str, *arguments: Any, **options: Any) -> Any:
        """Call PyBullet on this client; for set-up, not for every step."""
        return getattr(bullet, function)(*arguments, **options, physicsClientId=self.client)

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
        self._sensors.imu.reset()

    def longest_step(self) -> float:
        """In seconds. It is asked for once, when the body has been loaded."""
        return self.mechanism.longest_step(self.task.period, self.settings.time_step, {}, ())

    def simulate(self, seconds: float, *before_steps: Callable[[float], None]) -> None:
        """Step the engine; before each step, call those functions with its length.

        The engine's own sub-steps would hold damping stale, and multiply the motors' limits.
        """
        steps = self._steps_in(seconds)
        self.handle.set_step(step := seconds / steps)
        imu = self._sensors.imu
        velocity = imu.velocity() if imu.feels_acceleration else None
        advance, client = bullet.stepSimulation, self.client
        for _ in range(steps):
            for act in before_steps:
                act(step)
            advance(client)
        if velocity:
            imu.accelerated(velocity, seconds)
        self._check_speeds()
        if self.gui and time.monotonic() >= self._camera_due:
            self.prepare_view(target := self.camera_target())
            view = self.call("getDebugVisualizerCamera")  # the user may have turned or zoomed it
            self.call("resetDebugVisualizerCamera", view[10], view[8], view[9], target)
            self._camera_due = time.monotonic() + _CAMERA_SECONDS

    def signals(self) -> dict[str, float]:
        return self._sensors.read()

    def joints(self) -> Joints | None:
        states = self.call("getJointStates", self.body, self._movable) or ()
        return Joints(list(self.joint_indices), [s[0] for s in states], [s[1] for s in states])

    def odometry(self) -> Odometry | None:
        return None if self.fixed_base else self.base.motion()

    def description(self) -> str | None:
        return ElementTree.tostring(self._robot, encoding="unicode")

    def transforms(self) -> list[Transform]:
        poses = {name: frame.pose() for name, frame in self._frames.items()}
        root = next(iter(poses))
        return [Transform(None, root, *poses[root])] + [
            Transform(parent, child, *poses[parent].inverse().then(poses[child]))
            for parent, child in link_tree(self._robot).values()
        ]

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

    def _load(self, urdf: Path) -> None:
        flags = bullet.URDF_USE_INERTIA_FROM_FILE | bullet.URDF_USE_IMPLICIT_CYLINDER
        joints = read_joints(self._robot)
        with loadable(self._robot, urdf, fixed_base=self.fixed_base) as plain:
            try:
                self.body: int = self.call(
                    "loadURDF", plain, useFixedBase=self.fixed_base, flags=flags
                )
            except bullet.error:
                raise BagpilotError(f"PyBullet cannot load {urdf}: see its message above") from None
        count, self.handle = self.call("getNumJoints", self.body), Body(self.client, self.body)
        infos = [self.call("getJointInfo", self.body, index) for index in range(count)]
        self.link_indices: dict[str, int] = {info[12].decode(): info[0] for info in infos}
        self.joint_indices: dict[str, int] = {
            name: info[0] for info in infos if (name := info[1].decode()) in joints
        }
        self._movable = list(self.joint_indices.values())
        root = self.call("getBodyInfo", self.body)[0].decode()
        self._frames = {
            n: Frame(self.handle, i) for n, i in ({root: BASE} | self.link_indices).items()
        }
        self.base = self._frames[root]
        # By default bodies are damped, and joints are capped at speed 100.
        self.call(
            "changeDynamics",
            self.body,
            BASE,
            linearDamping=0,
            angularDamping=0,
            maxJointVelocity=TOP_SPEED,
        )
        self.mechanism = Mechanism(self.handle, joints, self.joint_indices)

    def _steps_in(self, seconds: float) -> int:
        return max(1, math.ceil(seconds / self.time_step - 1e-6))

    def _check_speeds(self) -> None:
        """Whatever diverges soon shows in a joint."""
        states = bullet.getJointStates(self.body, self._movable, self.client) or ()
        if not sum([abs(state[1]) for state in states]) < _DIVERGED:
            raise BagpilotError(
                f"the simulation of {self.settings.urdf} diverged: check its masses and inertias "
                "and the size of the command, or shorten world.time_step"
            )

    def _aim_camera(self) -> None:
        camera = self.settings.camera
        if camera.follow is not None and camera.follow not in self.link_indices:
            raise BagpilotError(
                f"world.camera: {unknown('link', camera.follow, self.link_indices)}"
            )
        if self.gui:
            self.call(
                "resetDebugVisualizerCamera", camera.distance, camera.yaw, camera.pitch, (0, 0, 0)
            )

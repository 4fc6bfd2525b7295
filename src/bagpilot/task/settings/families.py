"""The kinds of plug-in that a task file can name, with the keys that each kind shares."""

from typing import Annotated, ClassVar

from pydantic import BeforeValidator

from bagpilot.task.settings.base import Count, Model, NonNegative, Range, Section, listed
from bagpilot.task.settings.hardware import MotorSpec, SensorSpec


class Noise(Model):
    """Noise that the simulation adds, whatever the world."""

    # Half-width of uniform noise, drawn each period: for every command value, or one for each.
    command: NonNegative | list[NonNegative] = 0.0
    # Standard deviation of Gaussian noise: for every sensed signal, or by name.
    sensor: NonNegative | dict[str, NonNegative] = 0.0


class WorldSettings(Section):
    """`implementation` is a `World`, built from the task and these settings."""

    family = "world"
    default = "pybullet"
    # Keys that name a file, which is looked for beside the task file first.
    file_keys: ClassVar[tuple[str, ...]] = ()

    kind: str
    start: dict[str, Range] = {}
    noise: Noise = Noise()
    delay: NonNegative = 0.0
    # For every one of the command's values, or one for each.
    motor: Annotated[list[MotorSpec], BeforeValidator(listed)] = []
    sensors: dict[str, SensorSpec] = {}


class LearnerSettings(Section):
    """`implementation` is a function (task, samples, settings, seed, progress) -> Result."""

    family = "algorithm"
    selector = "algorithm"
    default = "auto"
    # Whether it takes any command: real-valued ones, and recorded ones that are no action's.
    takes_commands: ClassVar[bool] = False

    algorithm: str
    mirror: bool = True


class BasisSettings(Section):
    """`implementation` is a function (settings, observation names, observations) -> Basis."""

    family = "basis"

    kind: str


class BehaviourSettings(Section):
    """`implementation` is a `Behaviour`, built from the task and these settings."""

    family = "behaviour"
    # Signals that the behaviour adds to those sensed.
    provides: ClassVar[tuple[str, ...]] = ()

    kind: str


class ExplorerSettings(Section):
    """`implementation` is an `Agent`, built for each episode from task, settings and generator."""

    family = "explorer"
    default = "random"
    implementation = "bagpilot.policy.explorers.random:RandomExplorer"

    kind: str = "random"
    episodes: Count = 100
    rounds: Count = 1  # the most trainings of `demo`
    # Seconds for which a random action is held, drawn anew for each.
    hold: Range | None = None
    # Where given, these replace the task's own in exploring episodes.
    max_steps: Count | None = None
    start: dict[str, Range] = {}

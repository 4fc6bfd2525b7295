"""The keys of what hardware adds to an ideal world."""

from pydantic import model_validator

from bagpilot.task.settings.base import Model, NonNegative, Positive, Range


class MotorSpec(Model):
    """What lies between one of the command's values and the world."""

    dead_band: NonNegative = 0.0  # in the command's unit
    lag: NonNegative = 0.0  # seconds
    # Of a DC motor on a joint that is driven in `volts`, as seen after any gears.
    torque_constant: Positive | None = None  # N m / A, and so also V s / rad of back-EMF
    resistance: Positive | None = None  # ohms


class SensorSpec(Model):
    """What lies between the world and one sensed signal."""

    counts: Positive | None = None  # of an encoder, in one turn
    resolution: Positive | None = None  # in the signal's unit
    filter: NonNegative = 0.0  # seconds
    delay: NonNegative = 0.0  # seconds
    bias: Range = (0.0, 0.0)  # drawn for each episode

    @model_validator(mode="after")
    def _one_step(self) -> "SensorSpec":
        if self.counts and self.resolution:
            raise ValueError("give 'counts' or 'resolution', not both")
        return self

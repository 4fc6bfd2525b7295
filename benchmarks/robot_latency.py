"""From `state` to `action` in a deployed controller, against a bare rclpy echo in the same run."""

from robot_soak import soak
from table import row

if __name__ == "__main__":
    medians = soak(34, 15, ["max_age=0.2", "command.timeout=0.2"])
    ours, echo = medians["action"], medians["echo"]
    row(
        "state to action",
        f"{ours:.0f} us",
        f"bare rclpy echo, {echo:.0f} us",
        ours / echo,
        "<= 1.5",
    )

"""Being armed as a lifecycle state, so that `ros2 lifecycle` and lifecycle managers work too."""

from collections.abc import Callable
from typing import Any

from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from bagpilot.errors import BagpilotError


class ArmingNode(LifecycleNode):
    """rclpy binds these methods when the node is made, before there is anything to arm."""

    enter: Callable[[str], Any]

    def on_configure(self, _: Any) -> Any:
        return self.enter("inactive")

    def on_cleanup(self, _: Any) -> Any:
        return self.enter("unconfigured")

    def on_activate(self, _: Any) -> Any:
        return self.enter("active")

    def on_deactivate(self, _: Any) -> Any:
        return self.enter("inactive")

    def on_shutdown(self, _: Any) -> Any:
        return self.enter("finalized")


class Lifecycle:
    """The node configures itself, and so starts `inactive`."""

    def __init__(
        self, node: ArmingNode, activate: Callable[[], None], deactivate: Callable[[], None]
    ) -> None:
        """`activate` raises BagpilotError to refuse."""
        self._node, self._activate, self._deactivate = node, activate, deactivate
        self.state, self._refusal = "unconfigured", ""
        node.enter = self._enter
        node.trigger_configure()

    def activate(self) -> None:
        self._refusal = f"cannot arm: the bridge's lifecycle state is {self.state}"
        if self.state == "inactive":
            self._node.trigger_activate()
        if self.state != "active":
            raise BagpilotError(self._refusal)

    def follow(self, armed: bool) -> None:
        """The robot has been stopped already, which must not wait for a transition."""
        if self.state == "active" and not armed:
            self._node.trigger_deactivate()

    def _enter(self, state: str) -> Any:
        if state == "active":
            try:
                self._activate()
            except BagpilotError as error:
                self._refusal = str(error)
                self._node.get_logger().info(self._refusal)
                return TransitionCallbackReturn.FAILURE
        elif self.state == "active":
            self._deactivate()
        self.state = state
        return TransitionCallbackReturn.SUCCESS

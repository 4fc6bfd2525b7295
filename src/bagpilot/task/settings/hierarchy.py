"""The keys of the hierarchical learners."""

from typing import Annotated, Literal

from pydantic import Field

from bagpilot.task.settings.families import LearnerSettings


class HierarchySettings(LearnerSettings):
    """What both hierarchical learners share. The explorer `frontier` reads the robot here too."""

    implementation = "bagpilot.learn.hierarchy.learner:learn"
    takes_commands = True

    # The observations that hold the robot's position; by default x and y, or else the first two.
    position: tuple[str, str] | None = None
    # Those that hold a goal. Without them, the targets are found in the rewards.
    goal: tuple[str, str] | None = None
    gamma: Annotated[float, Field(ge=0.9, lt=1)] = 0.99
    variant: Literal["regional", "global"] = "regional"

    # For a real-valued command:
    heading: str = "yaw"
    radius: Annotated[float, Field(ge=0.05, le=1)] = 0.15  # metres, of a circle around the robot
    lidar: tuple[float, float, float] = (0.0, 0.0, 0.0)  # its x, y and yaw on the robot
    subgoal_topic: str | None = None  # where the controller sends each subgoal, as a pose

    @property
    def by_clearance(self) -> bool:
        """Whether rooms are found through free space, and not by straight distance."""
        return False


Clusters = Annotated[int, Field(gt=0, le=1000)]


class DpcHrlSettings(HierarchySettings):
    """DPC-HRL: regions by density peaks."""

    # Either of these asks for the paper's clustering, by straight distance.
    clusters: Clusters | None = None
    density: Literal["gaussian", "cutoff"] | None = None

    @property
    def by_clearance(self) -> bool:
        return self.clusters is None and self.density is None


class KmeansHrlSettings(HierarchySettings):
    """The same learner with regions by K-means."""

    clusters: Clusters = 4

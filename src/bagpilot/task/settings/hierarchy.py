"""The keys of the hierarchical learners."""

from typing import Annotated, Literal

from pydantic import Field

from bagpilot.task.settings.families import LearnerSettings


class HierarchySettings(LearnerSettings):
    """What both hierarchical learners share."""

    implementation = "bagpilot.learn.hierarchy.learner:learn"

    # The observations that hold the robot's position; by default the first two.
    position: tuple[str, str] | None = None
    gamma: Annotated[float, Field(ge=0.9, lt=1)] = 0.99
    variant: Literal["regional", "global"] = "regional"


Clusters = Annotated[int, Field(gt=0, le=50)]


class DpcHrlSettings(HierarchySettings):
    """DPC-HRL: regions by density peaks."""

    clusters: Clusters | None = None
    density: Literal["gaussian", "cutoff"] = "gaussian"


class KmeansHrlSettings(HierarchySettings):
    """The same learner with regions by K-means."""

    clusters: Clusters = 4

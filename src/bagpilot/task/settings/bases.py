"""The keys of each basis."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, SerializeAsAny

from bagpilot.task.settings.base import Count, Formula, Positive, Range
from bagpilot.task.settings.families import BasisSettings

Degree = Annotated[int, Field(ge=0, le=100)]


def _basis(given: Any) -> Any:
    return BasisSettings.choose(
        {"kind": "sum", "parts": given} if isinstance(given, list) else given
    )


AnyBasis = Annotated[SerializeAsAny[BasisSettings], BeforeValidator(_basis)]


class RadialSettings(BasisSettings):
    """Gaussians on a grid, and a constant."""

    implementation = "bagpilot.policy.bases.builders:radial"

    # For each observation, the centres, or how many to spread over the data.
    centres: Annotated[
        dict[str, Count | Annotated[list[float], Field(min_length=1)]], Field(min_length=1)
    ]
    # By default, the spacing of the centres.
    sigma: Positive | dict[str, Positive] | None = None
    constant: bool = True


class PolynomialSettings(BasisSettings):
    """Every product of the inputs up to a total degree."""

    implementation = "bagpilot.policy.bases.builders:polynomial"

    degree: Degree = 2
    inputs: list[str] = []


class FourierSettings(BasisSettings):
    """Cosines of every whole frequency up to an order."""

    implementation = "bagpilot.policy.bases.builders:fourier"

    order: Degree = 3
    inputs: list[str] = []
    ranges: dict[str, Range] = {}


class TabularSettings(BasisSettings):
    """One feature a cell."""

    implementation = "bagpilot.policy.bases.builders:tabular"

    # For each observation, the edges between cells, or how many cells to spread over the data.
    # By default, a cell for each value that the data holds.
    bins: dict[str, Count | list[float]] = {}


class ExpressionSettings(BasisSettings):
    """Features written out."""

    implementation = "bagpilot.policy.bases.builders:expressions"

    features: Annotated[list[Formula], Field(min_length=1, max_length=500)]


class SumSettings(BasisSettings):
    """The features of several bases side by side."""

    implementation = "bagpilot.policy.bases.builders:joined"

    parts: Annotated[list[AnyBasis], Field(min_length=1, max_length=16)]

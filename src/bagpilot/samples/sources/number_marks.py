"""Whether a comma or a point in a log's numbers is a decimal mark, or separates thousands."""

import re
from collections.abc import Iterable

import numpy as np

from bagpilot.arrays import Floats

# One mark before three digits could be either: 1,234 or 1.234.
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d*)?")
_DECIMAL = re.compile(r"[-+]?\d*([.,])\d*([eE][-+]?\d+)?")
_HUNDREDS = re.compile(r"[-+]?[1-9]\d\d([.,]\d*)?")
_SPACED = re.compile(r"[-+]?\d{1,3}([ '\xa0\u202f\u2019]\d{3})+([.,]\d*)?")
_OTHER = {".": ",", ",": "."}
_TRUTH = {"true": 1.0, "false": 0.0}


class AmbiguousError(ValueError):
    """Its one argument is the cell that could be read either way."""


def shown_marks(cells: Iterable[str]) -> dict[str, str]:
    """The decimal marks that the cells show beyond doubt, each with a cell that does."""
    shown = {}
    for cell in cells:
        if grouped := _GROUPED.fullmatch(cell):
            if grouped[2] or grouped[3]:
                shown[_OTHER[grouped[1]]] = cell
        elif decimal := _DECIMAL.fullmatch(cell):
            shown[decimal[1]] = cell
    return shown


def decimal_mark(cells: set[str], elsewhere: set[str], separator: str) -> str:
    """A column's, by its own cells; failing that, by the marks that the log shows `elsewhere`."""
    shown = shown_marks(cells)
    either = {found[1]: cell for cell in sorted(cells) if (found := _EITHER.fullmatch(cell))}
    # A column that passes 1,000 has passed the hundreds.
    hundreds = any(_HUNDREDS.fullmatch(cell) and not _EITHER.fullmatch(cell) for cell in cells)
    if len(shown) == 2:
        raise AmbiguousError(shown[","])
    for mark, cell in shown.items():
        if _OTHER[mark] in either and not (hundreds or _OTHER[mark] in cell):
            raise AmbiguousError(either[_OTHER[mark]])
        return mark
    if len(either) == 2:
        raise AmbiguousError(either[","])
    for mark, cell in either.items():
        if hundreds and (mark == "," or separator != ",") and elsewhere != {mark}:
            return _OTHER[mark]
        if len(elsewhere) == 1:
            return next(iter(elsewhere))
        if mark == "," and separator != ";":
            raise AmbiguousError(cell)
        return mark
    return "."


def may_hide_thousands(values: Floats) -> bool:
    """Whether numbers that were read with a decimal point look like 999 beside 1.001."""
    sizes = np.abs(values[:100_000])
    broken = sizes[sizes != np.floor(sizes)]
    return bool(len(broken) and broken.min() > 1 and broken.max() < sizes.max() < 1000)


def number(cell: str, mark: str) -> float:
    """NaN for a text. `true` and `false` are 1 and 0."""
    cell = cell.replace("\u2212", "-")
    if _SPACED.fullmatch(cell):
        cell = re.sub(r"[^-\d.,]", "", cell).replace(",", ".")
    elif _OTHER[mark] in cell:
        grouped = _GROUPED.fullmatch(cell)
        cell = cell.replace(grouped[1], "") if grouped and grouped[1] != mark else ""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return _TRUTH.get(cell.lower(), np.nan)

"""A log's text as rows of cells: its separator, its header, and what serial monitors add."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from statistics import median
from typing import TextIO

from bagpilot.errors import BagpilotError

MAX_COLUMNS = 4096
RECEIVED = "received"  # the column that a serial monitor's own stamps become
_HEAD_LINES = 200  # the header is looked for among these
_SEPARATORS = ",;\t| "
_NUMBER = r"[-+]?(?:\d+(?:[.,]\d+)*\.?|[.,]\d+)(?:[eE][-+]?\d+)?"
# As the Arduino IDE, PlatformIO and minicom write it.
_STAMP = re.compile(r"(\d\d:\d\d:\d\d\.\d+) -?> ?|\[([-\d ]*\d\d:\d\d:\d\d[.\d]*)\] ?")
_LABELLED = re.compile(
    r"(?<![\w.])([A-Za-z][\w./()\[\]]{0,60}) ?[:=] *"
    r"([-+]?(?:\d+\.?\d*|\.\d+|nan|inf)(?:[eE][-+]?\d+)?)(?![:\d])"
)


def is_number(cell: str) -> bool:
    return re.fullmatch(_NUMBER, cell.strip()) is not None


class Rows:
    """`names` are the header's cells, or the labels before the values."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self.open() as text:
            head = [line for line in (text.readline(1 << 20) for _ in range(_HEAD_LINES)) if line]
        if "".join(head)[:100].count("\0") > 3:
            raise BagpilotError(
                f"{path} is neither a bag nor UTF-8 text: save a log as CSV (UTF-8)"
            )
        if not (filled := sum(bool(line.strip()) for line in head)):
            raise BagpilotError(f"{path} is empty")
        self._stamped = 2 * sum(bool(_STAMP.match(line)) for line in head) > filled
        bare = [_STAMP.sub("", line, 1) for line in head] if self._stamped else head
        labels = [found for line in bare if len(found := dict(_LABELLED.findall(line))) > 1]
        self._labelled = 2 * len(labels) > filled
        self.separator, self.header_line = ",", 0
        if self._labelled:
            counts = Counter(name for found in labels for name in found)
            self.names = [name for name, count in counts.items() if 10 * count > len(labels)]
        else:
            self.separator = max(_SEPARATORS, key=lambda one: self._share_of_numbers(bare, one))
            self._find_header(bare)
        self.names += [RECEIVED] * self._stamped

    @property
    def plain(self) -> bool:
        """Whether a line holds nothing but cells."""
        return not (self._stamped or self._labelled)

    def open(self) -> TextIO:
        return self.path.open(encoding="utf-8-sig", errors="replace")

    def __iter__(self) -> Iterator[tuple[int, list[str], bool]]:
        """Below the header: each row's line, a cell for each name, and whether it was cut short."""
        stamp, width = "", len(self.names) - self._stamped
        names = self.names[:width]

        def without_stamps(lines: Iterable[str]) -> Iterator[str]:
            nonlocal stamp
            for line in lines:
                found = _STAMP.match(line)
                stamp = found[found.lastindex or 0] if found else ""
                yield line[found.end() :] if found else line

        with self.open() as text:
            lines: Iterable[str] = islice(text, self.header_line, None)
            lines = without_stamps(lines) if self._stamped else lines
            rows = self._by_label(lines, names) if self._labelled else self._by_header(lines, names)
            for line, cells, short in rows:
                yield line, [*cells, stamp] if self._stamped else cells, short

    def _by_label(
        self, lines: Iterable[str], names: list[str]
    ) -> Iterator[tuple[int, list[str], bool]]:
        for number, line in enumerate(lines, 1):
            if found := dict(_LABELLED.findall(line)):
                yield number, [found.get(name, "") for name in names], False

    def _by_header(
        self, lines: Iterable[str], names: list[str]
    ) -> Iterator[tuple[int, list[str], bool]]:
        """A later header, as where two logs were joined, may have its columns in another order."""
        folded = [name.casefold() for name in names]
        spellings = {
            form(name) for name in names for form in (str, str.lower, str.upper, str.title)
        } - {""}
        width, order = len(names), None
        for number, cells in self._split(lines, self.separator):
            line = self.header_line + number
            if not spellings.isdisjoint(cells) and not any(map(is_number, cells)):
                if len(again := [name.casefold() for name in self._names(cells)]) > 1:
                    width = len(again)
                    places = [again.index(name) if name in again else width for name in folded]
                    order = None if again == folded else places
                continue
            short = len(cells) < width
            if len(cells) > width and "".join(cells[width:]).strip():
                if cells[0].startswith("#") or not any(map(is_number, cells)):
                    continue
                raise BagpilotError(
                    f"{self.path}, line {line} has more cells than the header's {width}: quote a "
                    "text that holds the separator"
                )
            if order or len(cells) != width:
                cells = cells[:width] + [""] * (max(width - len(cells), 0) + 1)
                cells = [cells[place] for place in order or range(width)]
            yield line, cells, short

    def _split(self, lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
        if separator == " ":
            lines = map(str.strip, lines)
        # Python before 3.11 refuses a NUL, which a logger that lost power leaves behind.
        lines = (line.replace("\0", "") for line in lines)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            for cells in filter(None, reader):
                yield reader.line_num, cells
        except csv.Error as error:
            raise BagpilotError(
                f'{self.path} cannot be read as CSV: {error}. Close each " that is opened'
            ) from None

    def _share_of_numbers(self, head: list[str], separator: str) -> float:
        rows = [cells for _, cells in self._split(head, separator) if len(cells) > 1]
        cells = [cell for row in rows for cell in row[:MAX_COLUMNS] if cell.strip()]
        return (sum(map(is_number, cells)) + 0.1) / (len(cells) + 1) * len(rows)

    def _find_header(self, head: list[str]) -> None:
        """Titles and notes may stand above it: it is the first row with the most names."""
        rows = list(self._split(head, self.separator))
        widths = [len(cells) for _, cells in rows if any(map(is_number, cells))]
        usual = median(widths or [MAX_COLUMNS])

        def fit(row: tuple[int, list[str]]) -> int:
            names = self._names(row[1])
            count = len({name for name in names if name and not is_number(name)})
            return count - 2 * max(len(names) - int(usual), 0)

        self.header_line, cells = best = max(rows, key=fit)
        self.names = self._names(cells)
        prose = (
            self.separator == " "
            and 2 * sum(any(map(is_number, c[:1] + c[-1:])) for _, c in rows) < len(rows) - 2
        )
        if prose or not 2 <= len(self.names) <= MAX_COLUMNS:
            raise BagpilotError(
                f"{self.path} is neither a bag nor a CSV log: a log has 2 to {MAX_COLUMNS} "
                "columns, with commas, semicolons, tabs, spaces or | between them"
            )
        if 2 * fit(best) <= len(self.names) or not (widths or len(rows) < 3):
            raise BagpilotError(
                f"{self.path} is no CSV log, or has no header: name the columns in its first line"
            )

    def _names(self, cells: list[str]) -> list[str]:
        names = [cell.strip() for cell in cells]
        names[0] = names[0].lstrip("#% \ufeff")  # as NumPy and rostopic mark a header
        if self.separator == " " and not names[0]:
            del names[0]
        while names and not names[-1]:
            names.pop()
        return names

"""A log as named columns of numbers."""

import re
import warnings
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.errors import BagpilotError, unknown
from bagpilot.samples.sources import number_marks
from bagpilot.samples.sources.csv_rows import Rows, is_number

MAX_BYTES = 10**9
_BLOCK_CELLS = 100_000
_BLANKS = frozenset({"", "na", "n/a", "#n/a", "null", "none"})


class Column(NamedTuple):
    values: Floats  # NaN where there is no number
    blank: Bools

    @property
    def numeric(self) -> Bools:
        return ~np.isnan(self.values)


class _Texts(NamedTuple):
    columns: list[list[str]]  # each in blocks, whose cells are joined by NUL to save memory
    lines: Ints
    short: Bools


def words_of(heading: str) -> list[str]:
    """`timeMs`, `time_ms` and `Time [ms]` all give time and ms."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=[A-Z])", " ", heading)
    return re.findall(r"[a-z]+", re.sub("[\xb5\u03bc]", "u", spaced.lower()))


class Table:
    """`names` are the header's cells. Rows are counted from the one below the header."""

    def __init__(self, path: Path) -> None:
        if path.stat().st_size > MAX_BYTES:
            raise BagpilotError(f"{path} is too large: split it into logs of at most 1 GB")
        self.path, self._rows = path, Rows(path)
        self.names = self._rows.names
        self._head = [cells for _, cells, _ in islice(self._rows, 200)]
        # The row below the header, if it holds no number.
        below = self._head[0] if self._head and not any(map(is_number, self._head[0])) else []
        self.units = below or [""] * len(self.names)
        self._plain = None if below else self._read_plain()
        self.short: Bools = (
            self._texts.short if self._plain is None else np.zeros(len(self._plain), bool)
        )

    def __len__(self) -> int:
        return len(self.short)

    def find(self, name: str) -> int | None:
        """The column of that name; failing that, of that name in another case or with a unit."""
        for same in (str, str.casefold, _without_unit):
            found = [at for at, own in enumerate(self.names) if same(own) == same(name.strip())]
            if len(found) > 1:
                raise BagpilotError(f"{self.path} has two columns called '{name}': rename one")
            if found and (same is not _without_unit or same(name) == name.casefold()):
                return found[0]
        return None

    def require(self, name: str, remedy: str) -> int:
        if (index := self.find(name)) is None:
            raise BagpilotError(
                f"{self.path}: {unknown('column', name, filter(None, self.names))}. {remedy}"
            )
        return index

    def numbers(self, index: int, decimal: str | None = None) -> Column:
        """A column's numbers. `decimal` is `point` or `comma`, where the log cannot show which."""
        if self._plain is not None and decimal != "comma":
            values = self._plain[:, index]
            if self._rows.separator == "," or not number_marks.may_hide_thousands(values):
                return Column(values, np.zeros(len(self), bool))
        texts = self.texts(index)
        distinct = set(texts)
        mark = {"point": ".", "comma": ","}.get(decimal or "") or self._mark(index, texts, distinct)
        read = {text: number_marks.number(text, mark) for text in distinct}
        return Column(
            np.fromiter(map(read.__getitem__, texts), float, len(texts)),
            self._blank(texts, distinct),
        )

    def texts(self, index: int) -> list[str]:
        return [cell.strip() for block in self._texts.columns[index] for cell in block.split("\0")]

    def labels(self, index: int) -> tuple[Floats, Bools]:
        """A number for each different text, and which cells are blank."""
        if self._plain is not None:
            return self._plain[:, index], np.isnan(self._plain[:, index])
        texts = self.texts(index)
        numbered = {text: at for at, text in enumerate(dict.fromkeys(texts))}
        return np.array([numbered[text] for text in texts], float), self._blank(
            texts, set(numbered)
        )

    def is_nan(self, index: int) -> Bools:
        return np.array([text.lower().lstrip("-") == "nan" for text in self.texts(index)], bool)

    def place(self, row: int, index: int) -> str:
        """Where a cell is and what it holds, for a message."""
        cell = self.texts(index)[row][:40]
        return f"{self.path}, line {self._texts.lines[row]}: '{self.names[index]}' is {cell!r}"

    def _read_plain(self) -> Floats | None:
        """Most large logs hold nothing but numbers, which NumPy reads many times as fast."""
        rows = self._rows
        if rows.plain and self._head:
            with suppress(ValueError, OSError), warnings.catch_warnings():
                warnings.simplefilter("ignore")  # of empty lines
                separator = None if rows.separator == " " else rows.separator
                # Given a path, NumPy reads in blocks. Numbers are ASCII, whatever the header is.
                table = np.loadtxt(
                    self.path,
                    comments=None,
                    delimiter=separator,
                    skiprows=rows.header_line,
                    ndmin=2,
                    encoding="latin-1",
                )
                if table.shape[1] == len(self.names):
                    return table
        return None

    @cached_property
    def _texts(self) -> _Texts:
        columns: list[list[str]] = [[] for _ in self.names]
        lines, short, rows = [np.empty(0, int)], [np.empty(0, bool)], iter(self._rows)
        while block := list(islice(rows, max(_BLOCK_CELLS // len(columns), 1))):
            numbers, cells, cut = zip(*block, strict=True)
            for column, part in zip(columns, zip(*cells, strict=True), strict=True):
                column.append("\0".join(part))
            lines.append(np.array(numbers))
            short.append(np.array(cut))
        return _Texts(columns, np.concatenate(lines), np.concatenate(short))

    def _mark(self, index: int, texts: list[str], distinct: set[str]) -> str:
        try:
            return number_marks.decimal_mark(distinct, self._marks_shown, self._rows.separator)
        except number_marks.AmbiguousError as error:
            raise BagpilotError(
                f"{self.place(texts.index(error.args[0]), index)}, whose mark may be decimal or "
                "separate thousands: write all numbers with one decimal mark, or set log.decimal "
                "to point or comma"
            ) from None

    @cached_property
    def _marks_shown(self) -> set[str]:
        return set(number_marks.shown_marks(cell.strip() for row in self._head for cell in row))

    @staticmethod
    def _blank(texts: list[str], distinct: set[str]) -> Bools:
        blanks = {text for text in distinct if len(text) < 5 and text.lower() in _BLANKS}
        return np.fromiter(map(blanks.__contains__, texts), bool, len(texts))


def _without_unit(name: str) -> str:
    return re.sub(r"\s*[(\[].*", "", name).casefold()

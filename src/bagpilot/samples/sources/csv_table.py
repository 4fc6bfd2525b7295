"""A CSV file as named columns of numbers. DuckDB detects the dialect, and parses."""

import shutil
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TextIO

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.errors import BagpilotError, unknown

MAX_BYTES = 10**9
MAX_COLUMNS = 4096
_HEAD_LINES = 200  # the header is looked for among these
# Every cell stays text; NULL stands for a cell that a short row lacks.
_AS_TEXT = "header = false, null_padding = true, quote = '\"', escape = '\"', comment = ''"
_BLANKS = "('', 'na', 'n/a', 'null', 'none')"


class Column(NamedTuple):
    values: Floats  # NaN where there is no number
    blank: Bools

    @property
    def numeric(self) -> Bools:
        return ~np.isnan(self.values)


def _is_name(cell: str | None) -> bool:
    try:
        float((cell or "").strip().replace(",", ".") or 0)
    except ValueError:
        return True
    return False


class Table:
    """`names` are the header's cells. Rows are counted from the one below the header."""

    def __init__(self, path: Path) -> None:
        import duckdb

        self.path = path
        if path.stat().st_size > MAX_BYTES:
            raise BagpilotError(f"{path} is too large: split it into logs of at most 1 GB")
        self._database = duckdb.connect(
            config={"autoinstall_known_extensions": False, "temp_directory": ""}
        )
        self._database.execute("SET enable_progress_bar = false")
        with TemporaryDirectory() as folder, self._open() as text:
            head = "".join(text.readline(1 << 20) for _ in range(_HEAD_LINES))
            if head[:100].count("\0") > 3:
                raise BagpilotError(
                    f"{path} is neither a bag nor UTF-8 text: save a log as CSV (UTF-8)"
                )
            if not head.strip():
                raise BagpilotError(f"{path} is empty")
            # A copy has one kind of line end, and a name that DuckDB cannot take for a pattern.
            copy = Path(folder) / "log.csv"
            with copy.open("w", encoding="utf-8") as plain:
                plain.write(head)
                shutil.copyfileobj(text, plain)
            try:
                self._load(str(copy))
            except duckdb.Error as error:
                cause = str(error).partition("Possible")[0].replace(str(copy), path.name)
                raise BagpilotError(
                    f"{path} cannot be read as CSV: {' '.join(cause.split()):.300}"
                ) from None
        self._find_header()
        self._check_widths()

    def __len__(self) -> int:
        return len(self.short)

    def find(self, name: str) -> int | None:
        """The column of that name; failing that, of that name in another case."""
        for same in (str, str.casefold):
            found = [at for at, own in enumerate(self.names) if same(own) == same(name.strip())]
            if len(found) > 1:
                raise BagpilotError(f"{self.path} has two columns called '{name}': rename one")
            if found:
                return found[0]
        return None

    def require(self, name: str, remedy: str) -> int:
        if (index := self.find(name)) is None:
            raise BagpilotError(
                f"{self.path}: {unknown('column', name, filter(None, self.names))}. {remedy}"
            )
        return index

    def numbers(self, index: int) -> Column:
        """A column's numbers, with either decimal mark. `true` and `false` are 1 and 0."""
        cell = f"c{index}"
        values = self._select(f"coalesce(TRY_CAST({cell} AS DOUBLE), 'nan')")
        if not np.isnan(values).any():
            return Column(values, np.zeros(len(self), bool))
        values = self._select(
            f"coalesce(TRY_CAST(replace({cell}, ',', '.') AS DOUBLE), "
            f"CASE lower(trim({cell})) WHEN 'true' THEN 1 WHEN 'false' THEN 0 END, 'nan')"
        )
        return Column(values, self._blank(index))

    def seconds(self, index: int) -> Column:
        """A column of ISO 8601 dates with times, or of times of day."""
        cell = f"replace(trim(c{index}), ',', '.')"
        casts = ", ".join(f"epoch(TRY_CAST({cell} AS {kind}))" for kind in ("TIMESTAMPTZ", "TIME"))
        return Column(self._select(f"coalesce({casts}, 'nan')"), self._blank(index))

    def labels(self, index: int) -> tuple[Ints, Bools]:
        """A number for each different text, and which cells are blank."""
        return self._select(f"hash(trim(c{index}))"), self._blank(index)

    def is_nan(self, index: int) -> Bools:
        return np.asarray(self._select(f"coalesce(isnan(TRY_CAST(c{index} AS DOUBLE)), false)"))

    def check_decimal_marks(self, indices: Sequence[int], rows: Bools) -> None:
        """Beside decimal points, 1,234 may be a thousand; beside decimal commas, 1.234 may."""
        places = []
        for mark in ",.":
            for index in indices:
                marked = self._select(f"coalesce(contains(c{index}, '{mark}'), false)") & rows
                if marked.any():
                    places.append(self.place(int(np.argmax(marked)), index))
                    break
            else:
                return
        raise BagpilotError(
            f"{places[0]}, but {places[1].removeprefix(f'{self.path}, ')}: write all numbers "
            "with one decimal mark, and without thousands separators"
        )

    def place(self, row: int, index: int) -> str:
        """Where a cell is and what it holds, for a message."""
        query = f"SELECT c{index} FROM cells WHERE rowid = {self._header + 1 + row}"
        cell = self._database.execute(query).fetchall()[0][0] or ""
        return f"{self.path}, line {self.line(row)}: '{self.names[index]}' is {cell[:40]!r}"

    def line(self, row: int) -> int:
        """The line of a row in the file: DuckDB skips empty ones."""
        with self._open() as text:
            numbers = (number for number, line in enumerate(text, 1) if line != "\n")
            return next(islice(numbers, self._header + 1 + row, None), 0)

    def _open(self) -> TextIO:
        return self.path.open(encoding="utf-8-sig", errors="replace")

    def _load(self, file: str) -> None:
        ((delimiter, width),) = self._database.execute(
            f"SELECT Delimiter, len(Columns) FROM sniff_csv(?, {_AS_TEXT}, all_varchar = true, "
            f"ignore_errors = true, sample_size = {_HEAD_LINES})",
            [file],
        ).fetchall()
        if not 2 <= width <= MAX_COLUMNS:
            raise BagpilotError(
                f"{self.path} is neither a bag nor a CSV log: a log has 2 to {MAX_COLUMNS} columns "
                'with commas, semicolons, tabs or | between them, and closes each " that it opens'
            )
        self._width = width + 1  # one more, to see a row that is too long
        columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(self._width))
        self._database.execute(
            f"CREATE TABLE cells AS SELECT * FROM read_csv(?, {_AS_TEXT}, auto_detect = false, "
            f"delim = ?, columns = {{{columns}}}, nullstr = '\x01', parallel = false)",
            [file, delimiter],
        )

    def _find_header(self) -> None:
        """Titles and notes may stand above it: it is the first row with the most names."""
        rows = self._database.execute(f"SELECT * FROM cells LIMIT {_HEAD_LINES}").fetchall()
        cells = [[cell for cell in row if cell is not None] for row in rows]
        usual = median([len(row) for row in cells if not all(map(_is_name, row))] or [self._width])
        counts = [len(set(filter(_is_name, row))) * (len(row) <= usual + 1) for row in cells]
        self._header = counts.index(max(counts))
        self.names = [cell.strip() for cell in cells[self._header]]
        self.names[0] = self.names[0].lstrip("#% ")  # as NumPy and rostopic mark a header
        while self.names and not self.names[-1]:
            self.names.pop()
        if 2 * max(counts) <= len(self.names) or max(counts) < 2:
            raise BagpilotError(
                f"{self.path} is no CSV log, or has no header: name the columns in its first line"
            )

    def _check_widths(self) -> None:
        """In a row with too few or too many cells, values may stand under the wrong names."""
        self.short: Bools = self._select(f"c{len(self.names) - 1} IS NULL")
        beyond = ", ".join(f"c{index}" for index in range(len(self.names), self._width))
        long = self._select(f"trim(concat('', {beyond or 'NULL'})) <> '' AND c0 NOT LIKE '#%'")
        if long.any():
            raise BagpilotError(
                f"{self.path}, line {self.line(int(np.argmax(long)))} has more cells than the "
                f"header's {len(self.names)}: quote a text that holds the separator"
            )

    def _blank(self, index: int) -> Bools:
        return np.asarray(self._select(f"coalesce(lower(trim(c{index})), '') IN {_BLANKS}"))

    def _select(self, expression: str) -> Any:
        """Only our own words and numbers are ever part of a query, and none of the file's."""
        query = f"SELECT {expression} AS value FROM cells WHERE rowid > {self._header}"
        return np.asarray(self._database.execute(query).fetchnumpy()["value"])

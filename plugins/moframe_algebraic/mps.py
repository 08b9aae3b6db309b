"""MPS files, free or fixed, in which each N row is an objective.

Where dialects differ, it follows CPLEX: the right-hand side of an objective is minus its constant,
a marked integer variable without any bound is binary, and an upper bound below 0 on a variable
without a lower bound removes the usual lower bound of 0. Some writers keep a part of their meaning
outside the format: PuLP has the sense in a comment, and GLPK has it nowhere.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from math import inf, isfinite, isnan
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

import moframe as mf
from moframe_algebraic.cones import Cones
from moframe_algebraic.formulation import Formulation
from moframe_algebraic.logic import Logic, OrderedSet
from moframe_algebraic.program import Program

SENSES = {word + end: word == "MAX" for word in ("MIN", "MAX") for end in ("", "IMIZE", "IMISE")}
WITH_ARGUMENT = "NAME", "OBJSENSE", "OBJNAME", "LAZYCONS", "QSECTION"
"""The sections whose heading may have more on its line."""
FIXED_BOUNDS: dict[str, tuple[float | None, float | None]] = {
    "FR": (-inf, inf), "MI": (-inf, None), "PL": (None, inf), "BV": (0, 1),
}  # fmt: skip
GLPK_HEADINGS = [["*", "Format:", layout, "MPS"] for layout in ("Free", "Fixed")]
Entries = dict[tuple[int, int], float]


class _BadLine(Exception):
    pass


def read_mps(lines: Iterable[str], path: Path) -> Formulation:
    """Its `maximize` is None if the writer is known to leave the senses out."""
    reader, number = _Reader(), 0
    try:
        for number, line in enumerate(lines, 1):  # noqa: B007
            if line.split()[:1] == ["ENDATA"]:
                return reader.model()
            reader.read(line)
        raise _BadLine("the file ends without ENDATA, so it may have been cut off")
    except _BadLine as error:
        raise mf.InputError(f"{path}, line {max(number, 1)}: {error}.") from None


class _Reader:
    def __init__(self) -> None:
        self.rows: dict[str, int] = {}
        self.kinds: list[str] = []
        self.columns: dict[str, int] = {}
        self.entries: Entries = {}
        self.hessians: dict[int, Entries] = {}
        self.vectors: dict[str, dict[int, float]] = {
            name: {} for name in ("RHS", "RANGES", "lower", "upper")
        }
        self.integers: set[int] = set()
        self.opposed: set[int] = set()
        """Objectives with a negative weight, by which Gurobi and CPLEX write the other sense."""
        self.sets: list[tuple[str, int, dict[int, float]]] = []
        """The name, the order and the members' weights of each special ordered set."""
        self.conditions: dict[int, tuple[int, int]] = {}
        self.set_names: dict[str, str] = {}
        self.section = ""
        self.quadratic_row = 0
        self.marked = False
        """Whether the columns are between markers of integers."""
        self.first_objective: str | None = None
        self.maximize: bool | None = False
        self.sections: dict[str, Callable[[list[str]], None]] = {
            "NAME": self._nothing,
            "OBJSENSE": self._sense,
            "OBJNAME": self._objective_name,
            **dict.fromkeys(["ROWS", "LAZYCONS", "USERCUTS"], self._row),
            "COLUMNS": self._column,
            **dict.fromkeys(["RHS", "RANGES"], self._vector),
            "BOUNDS": self._bound,
            **dict.fromkeys(["QUADOBJ", "QMATRIX", "QSECTION"], self._quadratic),
            "SOS": self._ordered_set,
            "INDICATORS": self._indicator,
        }

    def read(self, line: str) -> None:
        fields = line.split()
        if line.startswith("*") and not self.section:
            self._heading(fields)
        if not fields or line.startswith("*"):  # an indented name may begin with a star
            return
        if "\0" in line:
            raise _BadLine("this is not text in UTF-8 or ASCII; it may be UTF-16, or compressed")
        word = fields[0].upper()
        is_heading = not line[0].isspace() and (len(fields) == 1 or word in WITH_ARGUMENT)
        may_be_argument = word in SENSES or (self.section == "OBJNAME" and not self.first_objective)
        if is_heading and word in self.sections:
            self._begin(word, fields[1:])
        elif not self.section or (is_heading and not may_be_argument):
            raise _BadLine(f"{fields[0][:40]!r} is none of {', '.join(self.sections)} and ENDATA")
        else:
            self.sections[self.section](fields)

    def _heading(self, fields: list[str]) -> None:
        if fields[0].upper().startswith("*SENSE:"):
            self._sense([fields[0].partition(":")[2]])
        elif fields in GLPK_HEADINGS:
            self.maximize = None

    def _begin(self, section: str, rest: list[str]) -> None:
        self.section = section
        if section.startswith("OBJ") and rest:
            self.sections[section](rest)
        elif section.startswith("Q"):
            row = _find(self.rows, rest[0], "row") if rest else next(iter(self._objectives()), None)
            if row is None or self.kinds[row] != "N":
                raise _BadLine("only an objective can have quadratic terms")
            self.quadratic_row = row

    def _nothing(self, fields: list[str]) -> None:
        raise _BadLine(f"expected a section such as ROWS, and found {fields[0][:40]!r}")

    def _sense(self, fields: list[str]) -> None:
        if len(fields) > 1 or fields[0].upper() not in SENSES:
            raise _BadLine("the sense must be MIN or MAX")
        self.maximize = SENSES[fields[0].upper()]

    def _objective_name(self, fields: list[str]) -> None:
        if len(fields) > 1 or self.first_objective:
            raise _BadLine("OBJNAME takes one name, without spaces")
        self.first_objective = fields[0]

    def _objectives(self) -> list[int]:
        """The N rows, with that of OBJNAME first."""
        rows = [row for row, kind in enumerate(self.kinds) if kind == "N"]
        if self.first_objective is None:
            return rows
        if (first := self.rows.get(self.first_objective)) not in rows:
            raise _BadLine(f"OBJNAME has named {self.first_objective[:40]!r}, which is no N row")
        return sorted(rows, key=lambda row: row != first)

    def _row(self, fields: list[str]) -> None:
        kind = fields[0].upper()
        if kind not in ("N", "L", "G", "E") or len(fields) not in (2, 6 if kind == "N" else 2):
            raise _BadLine("a row is N, L, G or E, and then a name without spaces")
        if fields[1] in self.rows:
            raise _BadLine(f"there is already a row {fields[1]!r}")
        if len(fields) == 6 and _number(fields[3]) < 0:
            self.opposed.add(len(self.rows))
        self.rows[fields[1]] = len(self.rows)
        self.kinds.append(kind)

    def _column(self, fields: list[str]) -> None:
        if len(fields) == 3 and fields[1] == "'MARKER'":
            if fields[2] not in ("'INTORG'", "'INTEND'"):
                raise _BadLine(f"the marker {fields[2]} is neither 'INTORG' nor 'INTEND'")
            self.marked = fields[2] == "'INTORG'"
            return
        if fields[3:4] == ["$"]:  # a comment, as GLPK writes beside an unused variable
            fields = fields[:3]
        column = self.columns.setdefault(fields[0], len(self.columns))
        if self.marked:
            self.integers.add(column)
        for row, value in self._pairs(fields[1:]):
            _put(self.entries, (row, column), _finite(value))

    def _vector(self, fields: list[str]) -> None:
        if len(fields) % 2:
            self._require_one_set(fields.pop(0))
        for row, value in self._pairs(fields):
            constant = self.kinds[row] == "N"
            _put(self.vectors[self.section], row, _finite(value) if constant else value)

    def _bound(self, fields: list[str]) -> None:
        kind, *rest = fields
        if (kind := kind.upper()) in FIXED_BOUNDS:
            (lower, upper), rest = FIXED_BOUNDS[kind], rest[:2]
        elif kind in ("LO", "LI", "UP", "UI", "FX") and rest:
            value = _number(rest.pop())
            lower, upper = (None if kind[0] == "U" else value), (None if kind[0] == "L" else value)
        else:
            raise _BadLine(f"the bound {kind!r} is none of LO, UP, FX, FR, MI, PL, BV, LI and UI")
        if len(rest) not in (1, 2):
            raise _BadLine("a bound is its kind, the name of the set, a column and a number")
        column = _find(self.columns, rest[-1], "column")
        if len(rest) == 2:
            self._require_one_set(rest[0])
        if kind in ("BV", "LI", "UI"):
            self.integers.add(column)
        if kind == "BV":  # Gurobi writes a fixed binary as FX and then BV
            lower = max(self.vectors["lower"].get(column, 0), 0)
            upper = min(self.vectors["upper"].get(column, 1), 1)
        if lower is not None:
            self.vectors["lower"][column] = lower
        if upper is not None:
            self.vectors["upper"][column] = upper
            if upper < 0:
                self.vectors["lower"].setdefault(column, -inf)

    def _quadratic(self, fields: list[str]) -> None:
        """An entry of H in ½xᵀHx. QMATRIX has both triangles, and the others have one."""
        if len(fields) != 3:
            raise _BadLine("a quadratic term is two columns and a number")
        i, j = (_find(self.columns, name, "column") for name in fields[:2])
        entries, value = self.hessians.setdefault(self.quadratic_row, {}), _number(fields[2])
        for key in {(i, j)} if self.section == "QMATRIX" else {(i, j), (j, i)}:
            _put(entries, key, _finite(value))

    def _ordered_set(self, fields: list[str]) -> None:
        """A line such as `S1 name` or `S2 SOS name 1` begins a set."""
        if fields[0] in ("S1", "S2") and not (len(fields) == 2 and fields[0] in self.columns):
            names = [field for field in fields[1:3] if field != "SOS"] or [f"sos[{len(self.sets)}]"]
            self.sets.append((names[0], int(fields[0][1]), {}))
        elif self.sets and len(fields) in (2, 3):
            column = _find(self.columns, fields[-2], "column")
            _put(self.sets[-1][2], column, _finite(_number(fields[-1])))
        else:
            raise _BadLine("a set is S1 or S2, and then a line with each column and its weight")

    def _indicator(self, fields: list[str]) -> None:
        if len(fields) != 4 or fields[0].upper() != "IF" or _number(fields[3]) not in (0, 1):
            raise _BadLine("an indicator is IF, a row, a column, and 0 or 1")
        row = _find(self.rows, fields[1], "row")
        if row in self.conditions or self.kinds[row] == "N":
            raise _BadLine("only a constraint can have an indicator, and only one")
        self.conditions[row] = _find(self.columns, fields[2], "column"), int(_number(fields[3]))

    def _pairs(self, fields: list[str]) -> Iterator[tuple[int, float]]:
        if not fields or len(fields) % 2:
            raise _BadLine("expected a name, and then rows without spaces, each with a number")
        for name, value in zip(fields[::2], fields[1::2], strict=True):
            yield _find(self.rows, name, "row"), _number(value)

    def _require_one_set(self, name: str) -> None:
        if (first := self.set_names.setdefault(self.section, name)) != name:
            raise _BadLine(f"{self.section} has a second set, {name!r}, after {first!r}")

    def model(self) -> Formulation:
        kinds, n = np.array(self.kinds, "U1"), len(self.columns)
        objectives, rows = self._objectives(), np.flatnonzero(kinds != "N")
        if len(objectives) == 0 or n == 0:
            raise _BadLine(f"a model needs N rows and columns; this has {len(objectives)} and {n}")
        names = list(self.rows)
        objective_names = [names[row] for row in objectives]
        free_rows = [name for name in objective_names if re.fullmatch(r"r\d+", name)]
        if free_rows and objective_names[0] == "Obj":
            raise _BadLine(
                f"the N row {free_rows[0]} is how HiGHS writes a constraint without limits; "
                "remove it, or give it another name if it is an objective"
            )
        limits = _dense(self.vectors["RHS"], np.zeros(len(kinds)))
        widths = np.select([kinds == "L", kinds == "G"], [-inf, inf], 0.0)
        ranges = _dense(self.vectors["RANGES"], widths)
        widths = np.where(kinds == "E", ranges, np.copysign(ranges, widths))
        others = np.where(np.isinf(widths), 0, limits) + widths
        bounded = self.vectors["lower"].keys() | self.vectors["upper"].keys()
        upper = dict.fromkeys(self.integers - bounded, 1.0) | self.vectors["upper"]
        matrix = _sparse(self.entries, (len(kinds), n))
        hessians = [_sparse(self.hessians.get(row, {}), (n, n)) for row in objectives]
        program = Program(
            C=matrix[objectives].toarray(),
            constants=-limits[objectives],
            H={i: ((H + H.T) / 2).tocsr() for i, H in enumerate(hessians)},
            A=matrix[rows],
            row_lower=np.minimum(limits, others)[rows],
            row_upper=np.maximum(limits, others)[rows],
            lower=_dense(self.vectors["lower"], np.zeros(n)),
            upper=_dense(upper, np.full(n, inf)),
            integers=np.isin(np.arange(n), list(self.integers)),
            cones=Cones.none(n),
        )
        maximize = [self.maximize != (row in self.opposed) for row in objectives]
        sets = [OrderedSet.by_weights(*parts) for parts in self.sets]
        return Formulation(
            program,
            maximize=None if self.maximize is None else maximize,
            objective_names=objective_names,
            variable_names=list(self.columns),
            row_names=[names[row] for row in rows],
            logic=Logic(sets, self.conditions).with_rows(kinds != "N"),
        )


def _find(known: dict[str, int], name: str, kind: str) -> int:
    if name not in known:
        raise _BadLine(f"there is no {kind} {name[:40]!r}")
    return known[name]


def _number(text: str) -> float:
    try:
        value = float(text.lower().replace("d", "e"))  # Fortran writes 1D3 for 1000
    except ValueError:
        value = np.nan
    if isnan(value):
        raise _BadLine(f"{text[:40]!r} is not a number")
    return value


def _finite(value: float) -> float:
    if not isfinite(value):
        raise _BadLine("a coefficient must be finite")
    return value


def _put(entries: dict[Any, float], key: object, value: float) -> None:
    if key in entries:
        raise _BadLine("this entry has been given before")
    entries[key] = value


def _dense(entries: dict[int, float], defaults: mf.Array) -> mf.Array:
    vector = defaults.copy()
    vector[list(entries)] = list(entries.values())
    return vector


def _sparse(entries: Entries, shape: tuple[int, int]) -> Any:
    rows, columns = np.array(list(entries), int).reshape(-1, 2).T
    matrix = sparse.csr_array((list(entries.values()), (rows, columns)), shape=shape, dtype=float)
    matrix.eliminate_zeros()
    return matrix

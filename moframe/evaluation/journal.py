"""The journal on disk: a line of JSON for each evaluation, and no header.

Each line stands alone, so that pandas reads a plain table, and lines can be filtered. One run holds
the file at a time, and only appends to it.
"""

import json
import time
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from enum import StrEnum
from math import inf
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from moframe.errors import InputError
from moframe.evaluation.outcomes import (
    Evaluation,
    FailedEvaluation,
    Outcome,
    describe,
    is_undefined_value,
    key_of,
)
from moframe.evaluation.stamps import Stamp
from moframe.problems.base import Problem
from moframe.problems.named_outputs import CONSTRAINT, lengths_unknown, output_names
from moframe.problems.simulation import Simulation
from moframe.problems.variables import Designs
from moframe.support.disk import locked, sync
from moframe.support.formats import require_format
from moframe.support.labels import distinct, plain

FORMAT, VERSION = "moframe-journal", 2
OPENING = f'{{"format": "{FORMAT}"'.encode()
OWN_KEYS = ("format", "version", "problem", "status", "failure", "evaluation_seconds")
REPEAT = "known_repeat"
"""Marks a known line that repeats its design. One without it corrects those before it."""

# A write outlives its process at once, but a power cut only after a sync, which takes milliseconds.
WORTH_A_SYNC = 0.01  # seconds of an evaluation
LONGEST_UNSYNCED = 1.0  # seconds


Entry = TypeVar("Entry")


class Codec(Protocol[Entry]):
    """Between what a journal keeps and its lines."""

    def encode(self, entry: Entry, /) -> bytes: ...

    def decode(self, row: Mapping[str, Any], path: Path, /) -> Entry: ...

    def is_costly(self, entry: Entry, /) -> bool:
        """Whether it is worth a sync of its own."""


class Kind(StrEnum):
    """Of a line. It is also the status, unless an evaluation has failed."""

    PAID = "ok"
    KNOWN = "known"
    """It was paid for elsewhere."""
    CHECKED = "checked"
    """A stored design has given its outputs again, so all lines above hold for this one's code."""
    PENDING = "pending"
    """`Search` has handed the design out."""


class Line(NamedTuple):
    evaluation: Evaluation
    kind: Kind
    stamp: str
    """Of the code and data that it was written under. Empty if that is not known."""


def by_design(known: Iterable[Line]) -> dict[bytes, list[Line]]:
    """The lines of each design that have not been corrected."""
    groups: dict[bytes, list[Line]] = {}
    for line in known:
        key, outputs = key_of(line.evaluation.x), line.evaluation.outcome.outputs
        groups[key] = [*(groups.get(key, []) if REPEAT in outputs else []), line]
    return groups


class Lines:
    """Of one problem's evaluations."""

    def __init__(self, problem: Problem) -> None:
        self._designs, self._open = Designs(problem), lengths_unknown(problem)
        self.variables, self.outputs = columns(problem, before=OWN_KEYS)
        self.stamp = Stamp(problem)
        self._taken = [*OWN_KEYS, *self.variables, *self.outputs.values()]
        self._digests = {
            aspect: f"{zlib.crc32(json.dumps(plain(facts)).encode()):08x}"
            for aspect, facts in _identity(problem, self._designs).items()
        }

    def encode(self, line: Line) -> bytes:
        (x, (outputs, error, seconds)), kind, stamp = line
        identity = "-".join(self._digests.values())
        row = {"format": FORMAT, "version": VERSION, "problem": f"{identity}/{stamp}"}
        row |= dict(zip(self.variables, self._designs.cells(x), strict=True))
        row["status"] = kind
        if error is not None:
            row["status"] = "undefined" if is_undefined_value(error) else "failed"
        further = [name for name in outputs if name not in self.outputs]
        renamed = distinct([*self._taken, *further])[len(self._taken) :]
        names = self.outputs | dict(zip(further, renamed, strict=True))
        row |= {names[name]: plain(value) for name, value in outputs.items()}
        row["failure"] = None if error is None else describe(error)
        row["evaluation_seconds"] = seconds and round(seconds, 6)
        return json.dumps(row).encode() + b"\n"

    def decode(self, row: Mapping[str, Any], path: Path) -> Line:
        """Another problem's line is an InputError, and a damaged one any other error."""
        identity = row["problem"].partition("/")[0].split("-")
        for aspect, theirs in zip(self._digests, identity, strict=True):
            if theirs != self._digests[aspect]:
                raise of_another_problem(path, aspect)
        try:
            x = self._designs.read(row, self.variables, strict=False)
        except InputError:
            raise ValueError from None
        if failure := _FAILURES.get(row["status"]):
            kind, outcome = Kind.PAID, Outcome({}, failure(row["failure"]))
        else:
            kind = Kind(row["status"])
            outcome = Outcome({} if kind is Kind.PENDING else self._outputs_in(row))
        return Line(Evaluation(x, outcome), kind, stamp_in(row))

    def is_costly(self, line: Line) -> bool:
        seconds = line.evaluation.outcome.seconds
        return seconds is None or seconds > WORTH_A_SYNC

    def has_same_variables(self, row: Mapping[str, Any]) -> bool:
        return str(row.get("problem")).startswith(self._digests["variables"])

    def _outputs_in(self, row: Mapping[str, Any]) -> dict[str, Any]:
        outputs = {name: cell for name, cell in row.items() if name not in self._taken}
        for name, column in self.outputs.items():
            # A constraint's vector may be empty.
            if column in row or not (self._open and CONSTRAINT.fullmatch(name)):
                outputs[name] = float(row[column])
        return outputs


_FAILURES = {"failed": FailedEvaluation, "undefined": OverflowError}


def stamp_in(row: Mapping[str, Any]) -> str:
    """Version 1 has none."""
    return str(row.get("problem")).partition("/")[2]


def of_another_problem(path: Path, aspect: str, evidence: str = "") -> InputError:
    return InputError(
        f"{path} is the journal of another problem, whose {aspect} differ; give a new journal, and "
        f"this one as `known` to go on with all of it that still holds. {evidence}".rstrip()
    )


def columns(problem: Problem, before: tuple[str, ...] = ()) -> tuple[list[str], dict[str, str]]:
    """Of the variables, and by each needed output. Without `before`, as in `Front.to_frame`."""
    outputs, k = output_names(problem), problem.n_obj
    own = [*before, *outputs[:k]] if before else [*outputs[:k], "status"]
    names = distinct([*own, *problem.variable_names, *outputs[k:]])
    variables, rest = names[len(own) :][: problem.n_var], names[len(own) + problem.n_var :]
    return variables, dict(zip(outputs, names[len(before) :][:k] + rest, strict=True))


def rows_of(content: bytes, path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each whole line's number and content."""
    for number, line in enumerate(whole_lines(content, path).split(b"\n"), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
            require_format(row, FORMAT, VERSION, path)
        except InputError:
            raise
        except (ValueError, TypeError, KeyError, RecursionError):
            raise damaged(path, number) from None
        yield number, row


def whole_lines(content: bytes, path: Path) -> bytes:
    """Without a last line that a crash has torn. One that lacks only its line end is whole."""
    if not OPENING.startswith(content[: len(OPENING)]):
        raise InputError(f"{path} is not a journal of moframe's.")
    end = content.rfind(b"\n") + 1
    try:
        json.loads(content[end:])
    except ValueError:
        return content[:end]
    return content


def damaged(path: Path, line: int) -> InputError:
    return InputError(f"{path} is damaged at line {line}; mend that line, or delete it.")


def _identity(problem: Problem, designs: Designs) -> dict[str, object]:
    """What gives a line its meaning. The code is not part of it, so that it can be mended."""
    limits: object = problem.n_ieq_constr, problem.n_eq_constr
    if isinstance(problem, Simulation):
        limits = limits, [(name, sign, at + 0.0) for name, sign, at in problem.columns]
    coded = problem.variable_steps or problem.variable_conditions
    options = [(j, options.shown) for j, options in sorted(designs.options.items())]
    return {
        "variables": (
            problem.variable_names,
            problem.integers,
            sorted(problem.log_scaled),
            options,
            *([problem.variable_steps, problem.variable_conditions] if coded else []),
        ),
        "bounds": (problem.lower + 0.0, problem.upper + 0.0),
        "objectives": (problem.objective_names, problem.signs),
        "limits": limits,
    }


class Journal(Generic[Entry]):
    def __init__(self, path: str | PathLike[str], lines: Codec[Entry]) -> None:
        """A file that is refused is left as it is."""
        if not isinstance(path, str | PathLike):
            raise InputError(f"journal must be a path, not {path!r}.")
        self.path, self._lines = Path(path), lines
        self._writing, self._synced_at = Lock(), -inf
        with ExitStack() as stack:
            try:
                if self.path.exists() and not self.path.is_file():
                    raise InputError(f"The journal {path} must be a plain file.")
                self.path.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(locked(Path(f"{self.path.resolve()}.lock")))
                self._file = stack.enter_context(self.path.open("a+b", buffering=0))
                self._file.seek(0)
                content = self._file.read()
            except BlockingIOError:
                raise InputError(f"Another run is using the journal {path}.") from None
            except OSError as error:
                raise self._cannot_write(error) from None
            self._content = whole_lines(content, self.path)
            self._numbers, self.stored = self._decode(self._content)
            self._size, self._lacks_line_end = len(self._content), self._content[-1:] not in b"\n"
            self._has_waste = self._size < len(content)
            self._moved = b""
            """Lines behind dropped ones, which are to be written again."""
            self._resources = stack.pop_all()

    def drop(self, indices: Collection[int]) -> None:
        """Of those stored. They leave the file when the next entry comes."""
        lines, first = self._content.split(b"\n"), min(indices)
        kept = [i for i in range(len(self.stored)) if i not in indices]
        self._size = sum(len(line) + 1 for line in lines[: self._numbers[first] - 1])
        self._moved = b"".join(lines[self._numbers[i] - 1] + b"\n" for i in kept[first:])
        self.stored = [self.stored[i] for i in kept]
        self._lacks_line_end, self._has_waste = False, True

    def append(self, entries: Sequence[Entry]) -> None:
        """All of them, or none."""
        lines = b"".join(map(self._lines.encode, entries))
        costly = any(map(self._lines.is_costly, entries))
        with self._writing:
            lines = (b"\n" if self._lacks_line_end else self._moved) + lines
            try:
                if self._has_waste:
                    self._file.truncate(self._size)
                self._has_waste, written = True, 0
                while written < len(lines):
                    written += self._file.write(lines[written:])
                if costly or time.monotonic() - self._synced_at > LONGEST_UNSYNCED:
                    sync(self._file.fileno())
                    self._synced_at = time.monotonic()
            except OSError as error:
                with suppress(OSError):
                    self._file.truncate(self._size)
                raise self._cannot_write(error) from None
            self._size, self._lacks_line_end, self._has_waste = self._size + written, False, False
            self._moved = b""

    def close(self) -> None:
        with self._writing, self._resources, suppress(OSError, ValueError):
            sync(self._file.fileno())

    def _decode(self, content: bytes) -> tuple[list[int], list[Entry]]:
        """The entries, after the numbers of their lines."""
        numbers, stored = [], []
        for number, row in rows_of(content, self.path):
            numbers.append(number)
            try:
                stored.append(self._lines.decode(row, self.path))
            except InputError:
                raise
            except (AttributeError, KeyError, TypeError, ValueError):
                raise damaged(self.path, number) from None
        return numbers, stored

    def _cannot_write(self, error: OSError) -> InputError:
        return InputError(f"Cannot write {self.path}: {str(error.strerror).lower()}.")

"""The journal of an algebraic model: a line for each solve, with its design and its bound.

A later run asks the same subproblems in the same order, as it gets the same answers. Those come
from the journal until it is used up. They pass the checker as any answer does. But nothing can
check an engine's bound on an integer model, so another solver's lines give only their designs.
"""

import json
from base64 import b64decode, b64encode
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from hashlib import sha256
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from moframe.errors import InputError
from moframe.evaluation.journal import FORMAT, VERSION, Journal
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.solvers.base import Session, Solution, Solutions, Solver, Status


class Solve(NamedTuple):
    subproblem: Subproblem
    solution: Solution
    solver: str


class SolveLines:
    """Of one model."""

    def __init__(self, problem: Problem) -> None:
        if problem.digest is None:
            raise InputError("This model has no digest, by which a journal could recognize it.")
        self._problem, self._digest = problem, problem.digest

    def encode(self, solve: Solve) -> bytes:
        subproblem, solution, solver = solve
        certificate = solution.certificate
        row = {
            "format": FORMAT,
            "version": VERSION,
            "problem": self._digest,
            "solver": solver,
            "weights": subproblem.W.tolist(),
            "offsets": subproblem.c.tolist(),
            "caps": [None if cap == inf else cap for cap in subproblem.caps.tolist()],
            "gap": subproblem.gap,
            "status": solution.status,
            "message": solution.message,
            "bound": solution.bound,
            "x": None if solution.x is None else solution.x.tolist(),
            "certificate": None
            if certificate is None
            else b64encode(certificate.astype("<f8").tobytes()).decode(),
        }
        return json.dumps(row).encode() + b"\n"

    def decode(self, row: Mapping[str, Any], path: Path) -> Solve:
        """Another problem's line is an InputError, and a damaged one any other error."""
        problem, certificate = self._problem, row.get("certificate")
        if row["problem"] != self._digest:
            raise InputError(
                f"{path} is the journal of another model, or of this one with other numbers; give "
                "another journal."
            )
        subproblem = Subproblem(
            problem,
            W=np.array(row["weights"], float).reshape(len(row["offsets"]), problem.n_obj),
            c=np.array(row["offsets"], float),
            caps=np.array([inf if cap is None else cap for cap in row["caps"]], float).reshape(
                problem.n_obj
            ),
            gap=float(row["gap"]),
        )
        solution = Solution(
            None if row["x"] is None else np.array(row["x"], float).reshape(problem.n_var),
            Status(row["status"]),
            message=str(row["message"]),
            certificate=None
            if certificate is None
            else np.frombuffer(b64decode(certificate), "<f8"),
            bound=None if row["bound"] is None else float(row["bound"]),
        )
        return Solve(subproblem, solution, str(row.get("solver")))

    def is_costly(self, solve: Solve) -> bool:
        """An easy model has a solve each millisecond, and a hard one is synced by the second."""
        return False


class JournalledSession:
    """Around a solver's session. One that has a method `recall` is told of all stored solves."""

    def __init__(self, inner: Session, solver: Solver, journal: Journal[Solve]) -> None:
        self._inner, self._solver, self._journal = inner, _signature(solver), journal
        self._stored = defaultdict[bytes, deque[Solution]](deque)
        for subproblem, solution, author in journal.stored:
            if is_own := author == self._solver:
                self._stored[_key(subproblem)].append(solution)
            if recall := getattr(inner, "recall", None):
                recall(subproblem, solution if is_own else replace(solution, bound=None))

    def __call__(self, batch: Subproblems) -> Iterator[Solution]:
        answers = deque(map(self._replayed, batch))
        new = batch[[i for i, answer in enumerate(answers) if answer is None]]
        yield from _up_to_missing(answers)
        for i, solution in enumerate(_singly(self._inner(new)) if new else ()):
            if solution.status != Status.FAILED:
                self._journal.append([Solve(new[i], solution, self._solver)])
            answers[0] = solution
            yield from _up_to_missing(answers)

    def _replayed(self, subproblem: Subproblem) -> Solution | None:
        """An answer that was cut short will not do for a solve that has all the time."""
        stored = self._stored.get(_key(subproblem))
        while stored:
            solution = stored.popleft()
            if solution.status != Status.LIMIT or subproblem.seconds < inf:
                return solution
        return None


def _signature(solver: Solver) -> str:
    """Its class, and a digest of any options, as those may hold the key of a licence."""
    name, options = type(solver).__name__, getattr(solver, "options", None)
    if not (options and isinstance(options, Mapping)):
        return name
    return f"{name} {sha256(repr(sorted(options.items())).encode()).hexdigest()[:16]}"


def _key(subproblem: Subproblem) -> bytes:
    return np.hstack([*subproblem.W, subproblem.c, subproblem.caps, subproblem.gap]).tobytes()


def _up_to_missing(answers: deque[Solution | None]) -> Iterator[Solution]:
    while answers and (answer := answers[0]) is not None:
        answers.popleft()
        yield answer


def _singly(answers: Iterable[Solution | Solutions]) -> Iterator[Solution]:
    for answer in answers:
        if isinstance(answer, Solution):
            yield answer
            continue
        for i, bound in enumerate(np.broadcast_to(answer.bounds, len(answer.X)).tolist()):
            yield replace(answer[i], bound=None if np.isnan(bound) else bound)

"""A journal of evaluations: which of its lines a run may use, and which it adds."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from math import isfinite
from os import PathLike

from moframe.errors import InputError
from moframe.evaluation.journal import (
    REPEAT,
    Journal,
    Kind,
    Line,
    Lines,
    by_design,
    of_another_problem,
)
from moframe.evaluation.outcomes import PATIENCE, Evaluation, key_of
from moframe.evaluation.recheck import Calls, Refuted, Unchecked, recheck
from moframe.problems.base import Problem
from moframe.problems.named_outputs import fitted, output_names, values_of
from moframe.problems.tolerances import breaks_inequality
from moframe.support.labels import plain


class EvaluationJournal(Journal[Line]):
    def __init__(self, path: str | PathLike[str], problem: Problem) -> None:
        self._problem, lines = problem, Lines(problem)
        self._stamp = lines.stamp
        super().__init__(path, lines)

    def of(self, kind: Kind) -> list[Evaluation]:
        """Among the lines that it had when it was opened."""
        return [line.evaluation for line in self.stored if line.kind is kind]

    def add(self, kind: Kind, evaluations: Iterable[Evaluation]) -> None:
        stamp = str(self._stamp)
        if lines := [Line(evaluation, kind, stamp) for evaluation in evaluations]:
            self.append(lines)

    @property
    def presumed(self) -> bool:
        """Whether it has outputs of other code, of which a check covers only a sample."""
        lines = (line for line in self.stored if line.evaluation.outcome.outputs)
        return not all(self._stamp.covers(line.stamp) for line in lines)

    def keep(
        self, known: Sequence[Line], witnesses: Sequence[Evaluation] = ()
    ) -> tuple[Evaluation, ...]:
        """Store the new or corrected ones, and what has confirmed them. Returns all it keeps."""
        kept = by_design(line for line in self.stored if line.kind is Kind.KNOWN)
        paid: dict[bytes, list[Line]] = {}
        for line in (line for line in self.stored if line.kind is Kind.PAID):
            paid.setdefault(key_of(line.evaluation.x), []).append(line)
        new = {
            key: lines
            for key, lines in by_design(known).items()
            if not _are_among(lines, kept.get(key) or paid.get(key, []))
            or len(lines) < len(kept.get(key, []))
        }
        if new:
            self.append([line for lines in new.values() for line in lines])
            self.add(Kind.CHECKED, witnesses[:1])
        return tuple(line.evaluation for lines in (kept | new).values() for line in lines)

    def drop_outage(self) -> None:
        """Failures alone, or many at the end, were a bug that may have been mended."""
        paid = [i for i, line in enumerate(self.stored) if line.kind is Kind.PAID]
        failed = set(takewhile(lambda i: not self._has_worked(self.stored[i]), reversed(paid)))
        if failed and (len(failed) == len(paid) or len(failed) >= PATIENCE):
            self.drop(failed)

    def require_to_hold(self, calls: Calls) -> None:
        """Refuse it if it was written under other code or data, and a design's outputs differ."""
        try:
            witnesses = recheck(self._problem, self.stored, self._stamp, calls)
        except Refuted as evidence:
            raise of_another_problem(self.path, "code or data", str(evidence)) from None
        except Unchecked as cause:
            raise InputError(
                f"{self.path} was written under other code or data, and cannot be checked. {cause}"
            ) from None
        self.add(Kind.CHECKED, witnesses[:1])

    def _has_worked(self, line: Line) -> bool:
        """A call that finds a limit broken may skip its objectives."""
        outputs, error, _ = line.evaluation.outcome
        if error is not None:
            return False
        problem = fitted(self._problem, outputs)
        if all(isfinite(outputs[name]) for name in output_names(problem)[: problem.n_obj]):
            return True
        return bool(breaks_inequality(problem, values_of(problem, outputs)))


def _are_among(lines: Sequence[Line], stored: Sequence[Line]) -> bool:
    return len(lines) <= len(stored) and all(
        any(_is_copy(line.evaluation, other.evaluation) for other in stored) for line in lines
    )


def _is_copy(evaluation: Evaluation, stored: Evaluation) -> bool:
    """They are compared as they are written, where NaN equals itself."""
    return all(
        name == REPEAT or plain(value) == plain(stored.outcome.outputs.get(name))
        for name, value in evaluation.outcome.outputs.items()
    )

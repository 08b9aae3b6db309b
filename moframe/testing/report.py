"""The outcome of some checks."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from moframe.errors import InputError, unknown_name


class Report:
    """The outcome of some conformance checks. `faults` has the evidence of each failure."""

    def __init__(self, subject: str, checks: Collection[str], skip: Collection[str]) -> None:
        for name in set(skip) - set(checks):
            raise InputError(unknown_name("check", name, checks))
        self.subject, self.checks = subject, [name for name in checks if name not in skip]
        self.applied: set[str] = set()
        self.faults: dict[str, str] = {}
        """The first evidence against each check that failed."""

    def require(self, check: str, holds: object, evidence: str) -> None:
        """Record that a check has applied, and the evidence if it does not hold."""
        if check in self.checks:
            self.applied.add(check)
            if not holds:
                self.faults.setdefault(check, evidence)

    @contextmanager
    def guard(self, where: str, but: type[Exception] | tuple[()] = ()) -> Iterator[None]:
        """An exception is a fault too, and the other checks go on."""
        try:
            yield
        except but:
            raise
        except Exception as error:
            self.require("runs", False, f"{where} raised {type(error).__name__}: {error}")
        else:
            self.require("runs", True, "")

    def verify(self) -> None:
        """Raise an AssertionError with the evidence if any check has failed."""
        if self.faults:
            raise AssertionError(str(self))

    def __str__(self) -> str:
        lines = [f"{self.subject} {'fails' if self.faults else 'passes'}:"]
        for check in self.checks:
            outcome = "ok" if check in self.applied else "does not apply"
            fault = self.faults.get(check)
            lines.append(f"  {check:<12} {outcome if fault is None else f'FAILED: {fault}'}")
        return "\n".join(lines)

"""`moframe plugins`: what is installed, and whether it conforms."""

import inspect
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from moframe.errors import InputError, MoframeError, unknown_name
from moframe.problems.base import Problem
from moframe.registry.catalogue import HOOKS, conflict, installed
from moframe.registry.specs import Specs, in_file
from moframe.scalarizations.base import Scalarization
from moframe.strategies.base import Strategy
from moframe.support.output import printable
from moframe.support.terminal import parsed_options, print_table

if TYPE_CHECKING:
    from moframe.testing import Report


def plugins(
    check: Annotated[str | None, Option(help="What to check: a name, or FILE.py:VARIABLE.")] = None,
    option: Annotated[list[str] | None, Option(help="KEY=VALUE for it; repeatable.")] = None,
) -> None:
    """List all that is installed, or check a solver, strategy, scalarization or problem."""
    if check is None:
        _list()
        return
    subjects = _subjects(check, parsed_options(option))
    own = {repr(check): subject for subject in subjects if hasattr(subject, "n_obj")}
    reports = [_examine(subject, own) for subject in subjects]
    for report in reports:
        print("\n".join(map(printable, str(report).splitlines())))
    if any(report.faults for report in reports):
        raise Exit(1)


def _examine(subject: object, problems: dict[str, object]) -> "Report":
    from moframe import testing

    if hasattr(subject, "n_obj") or isinstance(subject, Problem):
        return testing.examine_problem(subject)
    if isinstance(subject, Scalarization):
        return testing.examine_scalarization(subject)
    examine = testing.examine_strategy if isinstance(subject, Strategy) else testing.examine_solver
    return examine(subject, problems)


def _subjects(spec: str, options: dict[str, Any]) -> list[object]:
    """One name may be both a solver's and a problem's."""
    specs = Specs()
    if in_file(spec) or ":" in spec:
        return [specs.make("solver" if in_file(spec) else "problem", spec, options)]
    catalogue = installed()
    kinds = "solver", "strategy", "scalarization"
    subjects = [specs.make(kind, spec, options) for kind in kinds if spec in catalogue.claims(kind)]
    if spec in catalogue.claims("example") and not options:
        subjects.append(catalogue.find("example", spec).factory())
    elif spec in catalogue.claims("problem"):
        subjects.append(specs.make("problem", spec, options))
    if not subjects:
        names = (name for kind in (*kinds, "problem") for name in catalogue.claims(kind))
        raise InputError(unknown_name("plugin", spec, names))
    return subjects


def _list() -> None:
    catalogue = installed()
    rows, conflicts = [], []
    for kind in (kind for kind in HOOKS if kind != "example"):
        for name, rivals in catalogue.claims(kind).items():
            for entry in rivals:
                summary = (inspect.getdoc(entry.factory) or "").partition("\n")[0]
                rows.append((kind, name, entry.owner, summary))
            if len(rivals) > 1:
                conflicts.append(conflict(rivals))
    print_table(("kind", "name", "from", "what it is"), rows, words=range(4))
    for owner, reason in catalogue.broken.items():
        print(printable(f"broken: {owner}: {reason}"))
    if conflicts:
        raise MoframeError(" ".join(map(str, conflicts)))

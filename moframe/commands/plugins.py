"""`moframe plugins`: what is installed, and whether it conforms."""

import inspect
from typing import Annotated, Any

from typer import Exit, Option

from moframe.errors import InputError, MoframeError, unknown_name
from moframe.registry.catalogue import HOOKS, conflict, installed
from moframe.registry.specs import Specs, in_file
from moframe.scalarizations.base import Scalarization
from moframe.strategies.base import Strategy
from moframe.support.options import parsed_options
from moframe.support.output import printable
from moframe.support.terminal import print_table


def plugins(
    check: Annotated[
        str | None, Option(help="A solver, strategy or problem: a name, or FILE.py:VARIABLE.")
    ] = None,
    option: Annotated[list[str] | None, Option(help="KEY=VALUE for it; repeatable.")] = None,
) -> None:
    """List the problems, scalarizations, solvers, strategies and commands, or check one."""
    if check is None:
        _list()
        return
    from moframe.testing import examine_problem, examine_solver, examine_strategy

    subjects = _subjects(check, parsed_options(option))
    if isinstance(subjects[0], Scalarization):
        raise InputError("A scalarization has no checks; solvers, strategies and problems have.")
    own = {repr(check): subject for subject in subjects if hasattr(subject, "n_obj")}
    reports = [
        examine_problem(subject)
        if hasattr(subject, "n_obj")
        else (examine_strategy if isinstance(subject, Strategy) else examine_solver)(subject, own)
        for subject in subjects
    ]
    for report in reports:
        print("\n".join(map(printable, str(report).splitlines())))
    if any(report.faults for report in reports):
        raise Exit(1)


def _subjects(spec: str, options: dict[str, Any]) -> list[object]:
    """One name may be both a solver's and a problem's."""
    specs = Specs()
    if in_file(spec) or ":" in spec:
        return [specs.make("solver" if in_file(spec) else "problem", spec, options)]
    catalogue = installed()
    solvers, problems, examples = map(catalogue.claims, ("solver", "problem", "example"))
    subjects = [specs.make("solver", spec, options)] if spec in solvers else []
    if spec in (strategies := catalogue.claims("strategy")):
        subjects.append(specs.make("strategy", spec, options))
    if spec in examples and not options:
        subjects.append(catalogue.find("example", spec).factory())
    elif spec in problems:
        subjects.append(specs.make("problem", spec, options))
    if not subjects:
        raise InputError(unknown_name("plugin", spec, [*solvers, *strategies, *problems]))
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

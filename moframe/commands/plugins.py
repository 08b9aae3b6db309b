"""`moframe plugins`: what is installed, and whether it conforms."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from moframe.errors import InputError, MoframeError, PluginError, unknown_name
from moframe.problems.base import Problem
from moframe.registry.catalogue import Entry, conflict, installed
from moframe.registry.hooks import HOOKS
from moframe.registry.specs import Specs, in_file
from moframe.scalarizations.base import Scalarization
from moframe.strategies.base import Strategy
from moframe.support.inputs import require_positive
from moframe.support.output import printable
from moframe.support.terminal import parsed_options, print_table, progress_bar

if TYPE_CHECKING:
    from moframe.testing import Pace, Report

KINDS = ("solver", "strategy", "scalarization", "loss", "penalty", "problem")  # that have checks


def plugins(
    check: Annotated[
        str | None, Option(help="What to check: a name, a package, or FILE.py:VARIABLE.")
    ] = None,
    option: Annotated[list[str] | None, Option(help="KEY=VALUE for it; repeatable.")] = None,
    seconds: Annotated[float, Option(help="The most time for each thing that is checked.")] = 45,
) -> None:
    """List all that is installed, or check a plugin or a whole package."""
    if check is None:
        _list()
        return
    from rich.markup import escape

    from moframe.testing import Pace

    require_positive(seconds, "--seconds")
    subjects = _subjects(check, parsed_options(option))
    own = {repr(name): subject for name, subject in subjects if _is_problem(subject)}
    failed = False
    for name, subject in subjects:
        with progress_bar(escape(printable(f"Checking {name}"))) as progress:
            report = _examine(subject, own, Pace(seconds, progress))
        print("\n".join(map(printable, str(report).splitlines())), flush=True)
        if report.unfinished:
            print("  Give more --seconds to try them.")
        failed |= bool(report.faults)
    if failed:
        raise Exit(1)


def _is_problem(subject: object) -> bool:
    """Ours or pymoo's."""
    return isinstance(subject, Problem) or hasattr(subject, "n_obj")


def _examine(subject: object, problems: dict[str, object], pace: "Pace") -> "Report":
    from moframe import testing

    if _is_problem(subject):
        return testing.examine_problem(subject, pace=pace)
    if isinstance(subject, Scalarization):
        return testing.examine_scalarization(subject, pace=pace)
    if hasattr(subject, "slope_range"):
        return testing.examine_loss(subject, pace=pace)
    if hasattr(subject, "steepest"):
        return testing.examine_penalty(subject, pace=pace)
    examine = testing.examine_strategy if isinstance(subject, Strategy) else testing.examine_solver
    return examine(subject, problems, pace=pace)


def _subjects(spec: str, options: dict[str, Any]) -> list[tuple[str, object]]:
    """Each with its name. One name may be both a solver's and a problem's."""
    specs, catalogue = Specs(), installed()
    is_name = any(spec in catalogue.claims(kind) for kind in KINDS)
    if in_file(spec) or (":" in spec and not is_name):
        return [(spec, specs.make("solver" if in_file(spec) else "problem", spec, options))]
    if is_name:
        entries = [entry for entry in catalogue.entries if entry.name == spec]
    else:
        entries = _entries_of(spec)
        if options:
            raise InputError("--option needs the name of one plugin, and not of a package.")
    if options and spec in catalogue.claims("problem"):  # elastic-net is a penalty too
        entries = [entry for entry in entries if entry.kind != "penalty"]
    entries.sort(key=lambda entry: entry.kind in ("problem", "example"))
    examples = {entry.name for entry in entries if entry.kind == "example" and not options}
    subjects: list[tuple[str, object]] = []
    for entry in entries:
        try:
            if entry.kind == "example" and not options:
                subjects.append((entry.name, entry.factory()))
            elif entry.kind in KINDS and not (entry.kind == "problem" and entry.name in examples):
                subjects.append((entry.name, specs.make(entry.kind, entry.name, options)))
        except InputError as error:
            if entry.name == spec:
                raise
            print(printable(f"The {entry.kind} {entry.name!r} is not checked: {error}"))
    if not subjects:
        raise InputError(f"{spec} has nothing that can be checked.")
    return subjects


def _entries_of(package: str) -> list[Entry]:
    """Those of a distribution, or of a module that is an entry point."""

    def names(owner: str) -> set[str]:
        module, _, distribution = owner.partition(" (")
        return {_normal(module.partition(":")[0]), _normal(distribution.partition(" ")[0])}

    catalogue = installed()
    for owner, reason in catalogue.broken.items():
        if _normal(package) in names(owner):
            raise PluginError(f"The plugin {owner} is broken: {reason}")
    if entries := [entry for entry in catalogue.entries if _normal(package) in names(entry.owner)]:
        return entries
    known = {name for entry in catalogue.entries for name in names(entry.owner)}
    known |= {name for kind in KINDS for name in catalogue.claims(kind)}
    raise InputError(unknown_name("plugin or package", package, sorted(known)))


def _normal(name: str) -> str:
    return name.lower().replace("_", "-")


def _list() -> None:
    catalogue = installed()
    rows, conflicts = [], []
    for kind in (kind for kind in HOOKS if kind != "example"):
        for name, rivals in catalogue.claims(kind).items():
            rows += [(kind, name, entry.owner, entry.summary) for entry in rivals]
            if len(rivals) > 1:
                conflicts.append(conflict(rivals))
    print_table(("kind", "name", "from", "what it is"), rows, words=range(4))
    for owner, reason in catalogue.broken.items():
        print(printable(f"broken: {owner}: {reason}"))
    if conflicts:
        raise MoframeError(" ".join(map(str, conflicts)))

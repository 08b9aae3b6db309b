"""The `moframe` command. Every subcommand but `plugins` comes from a plugin."""

import atexit
import gc
import io
import logging
import sys
import warnings
from collections.abc import Callable

import typer

from moframe.commands.plugins import plugins
from moframe.errors import MoframeError
from moframe.evaluation.outcomes import FailedEvaluation
from moframe.registry.catalogue import Entry, conflict, installed
from moframe.support.output import printable
from moframe.support.signals import sigterm


def application() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Pareto fronts by scalarization.")(lambda: None)
    catalogue = installed()
    for name, rivals in catalogue.claims("command").items():
        if name == "plugins":
            catalogue.broken[rivals[0].owner] = "the command name 'plugins' is moframe's own"
            continue
        command = rivals[0].factory if len(rivals) == 1 else _contested(rivals)
        try:  # typer reads all signatures together, so one that it rejects would stop them all
            trial = typer.Typer()
            trial.command(name)(command)
            typer.main.get_command(trial)
        except Exception as error:
            catalogue.broken[rivals[0].owner] = f"typer cannot read its command {name!r}: {error}"
        else:
            lenient = {"ignore_unknown_options": True, "allow_extra_args": True}
            app.command(name, context_settings=lenient if len(rivals) > 1 else None)(command)
    app.command()(plugins)
    return app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every terminal has λ, or the user's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("moframe").setLevel(logging.INFO)
    with warnings.catch_warnings(), sigterm.ends_program():
        warnings.showwarning = lambda message, *_, **__: _complain("warning", message)
        try:
            application()(prog_name="moframe")
        except MoframeError as error:
            _complain("error", error)
            sys.exit(2)
        finally:
            atexit.register(gc.freeze)  # collecting the libraries' objects at exit takes 0.2 s


def _contested(rivals: list[Entry]) -> Callable[[], None]:
    def command() -> None:
        """Unavailable: more than one plugin claims this name."""
        raise conflict(rivals)

    return command


def _complain(level: str, message: object) -> None:
    traced = level == "warning" or isinstance(message, FailedEvaluation)
    first, *rest = str(message).split("\n") if traced else [str(message)]
    print(
        f"{level}: {printable(first)}",
        *(f"  {printable(line)}" for line in rest),
        sep="\n",
        file=sys.stderr,
    )

"""The hooks that a plugin may implement. Each registers things by name; none runs in a solve."""

from collections.abc import Callable, Mapping
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("moframe")
hookimpl = pluggy.HookimplMarker("moframe")

HOOKS = {
    "problem": "moframe_problems",
    "suite": "moframe_suites",
    "scalarization": "moframe_scalarizations",
    "solver": "moframe_solvers",
    "strategy": "moframe_strategies",
    "loss": "moframe_losses",
    "penalty": "moframe_penalties",
    "adapter": "moframe_adapters",
    "reader": "moframe_readers",
    "table_reader": "moframe_table_readers",
    "command": "moframe_commands",
    "example": "moframe_examples",
}
"""By the kind of thing that each registers."""


@hookspec
def moframe_problems() -> Mapping[str, Callable[..., Any]]:
    """Names for `get_problem`, each with a class or function that makes a Problem."""
    raise NotImplementedError


@hookspec
def moframe_suites() -> Mapping[str, Callable[..., Any]]:
    """Names for a study's problems, each with a function that gives a dict of names and Cases."""
    raise NotImplementedError


@hookspec
def moframe_scalarizations() -> Mapping[str, Callable[..., Any]]:
    """Names for `get_scalarization`, each with a class or function that makes a Scalarization."""
    raise NotImplementedError


@hookspec
def moframe_solvers() -> Mapping[str, Callable[..., Any]]:
    """Names for `get_solver`, each with a class or function that makes either kind of solver."""
    raise NotImplementedError


@hookspec
def moframe_strategies() -> Mapping[str, Callable[..., Any]]:
    """Names for `get_strategy`, each with a class or function that makes a Strategy."""
    raise NotImplementedError


@hookspec
def moframe_losses() -> Mapping[str, Callable[..., Any]]:
    """Names for a regression's `loss`, each with a class or function that makes a Loss."""
    raise NotImplementedError


@hookspec
def moframe_penalties() -> Mapping[str, Callable[..., Any]]:
    """Names for a regression's `penalty`, each with a class or function that makes a Penalty."""
    raise NotImplementedError


@hookspec
def moframe_adapters() -> Mapping[str, Callable[..., Any]]:
    """Full names of another library's classes, each with a function that makes ours of one.

    That is a solver or a problem.
    """
    raise NotImplementedError


@hookspec
def moframe_readers() -> Mapping[str, Callable[..., Any]]:
    """Endings of files' names, each with a function that makes a Problem from the option `file`."""
    raise NotImplementedError


@hookspec
def moframe_table_readers() -> Mapping[str, Callable[..., Any]]:
    """Endings of files' names, or "*" for any other, each with a function that reads `known`."""
    raise NotImplementedError


@hookspec
def moframe_commands() -> Mapping[str, Callable[..., Any]]:
    """Subcommands of `moframe`, each with a function whose parameters typer can read."""
    raise NotImplementedError


@hookspec
def moframe_examples() -> Mapping[str, Callable[[], Any]]:
    """Names of problems, each with a function that makes a small one for `moframe.testing`."""
    raise NotImplementedError

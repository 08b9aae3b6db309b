"""What the installed plugins offer, and who offers it."""

import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import pluggy

from moframe.errors import InputError, MoframeWarning, PluginError, unknown_name
from moframe.registry import hooks
from moframe.registry.hooks import HOOKS

METHOD_KINDS = ("solver", "strategy", "scalarization")  # which are easily taken for each other


@dataclass(frozen=True)
class Entry:
    kind: str
    name: str
    factory: Callable[..., Any]
    owner: str

    @property
    def summary(self) -> str:
        """The first line of its own docstring. For lack of one, a dataclass has its signature."""
        line = (self.factory.__doc__ or "").strip().partition("\n")[0]
        return "" if re.match(r"\w+\(", line) else line


class Catalogue:
    def __init__(self, entry_points: Iterable[metadata.EntryPoint]) -> None:
        self.entries: list[Entry] = []
        self.broken: dict[str, str] = {}
        """The reason, by owner."""
        for entry_point in entry_points:
            owner = entry_point.value
            if package := entry_point.dist:
                owner += f" ({package.name} {package.version})"
            try:
                self.entries += _entries(entry_point.load(), owner)
            except (Exception, SystemExit) as error:
                self.broken[owner] = f"{type(error).__name__}: {error}"
        self._claims: dict[str, dict[str, list[Entry]]] = {kind: {} for kind in HOOKS}
        for entry in sorted(self.entries, key=lambda entry: entry.name):
            self._claims[entry.kind].setdefault(entry.name, []).append(entry)

    def claims(self, kind: str) -> dict[str, list[Entry]]:
        """The entries of one kind by name. More than one under a name is a conflict."""
        return self._claims[kind]

    def name_of(self, kind: type) -> str:
        """That under which a class is registered, or else its own."""
        return next((entry.name for entry in self.entries if entry.factory is kind), kind.__name__)

    def find(self, kind: str, name: str) -> Entry:
        claims = self.claims(kind)
        if name not in claims:
            raise InputError(self._unknown(kind, name))
        if len(claims[name]) > 1:
            raise conflict(claims[name])
        return claims[name][0]

    def _unknown(self, kind: str, name: str) -> str:
        others = [other for other in METHOD_KINDS if name in self.claims(other)]
        if kind in METHOD_KINDS and others:
            return f"{name!r} is a {others[0]}, and no {kind}; give it as the {others[0]}."
        return unknown_name(kind, str(name), self.claims(kind))


def conflict(rivals: list[Entry]) -> PluginError:
    owners = " and ".join(entry.owner for entry in rivals)
    kind, name = rivals[0].kind, rivals[0].name
    return PluginError(f"The {kind} name {name!r} is claimed by {owners}; uninstall one of them.")


@cache
def installed() -> Catalogue:
    catalogue = Catalogue(metadata.entry_points(group="moframe"))
    for owner, reason in catalogue.broken.items():
        warnings.warn(f"The plugin {owner} is broken: {reason}", MoframeWarning, stacklevel=2)
    return catalogue


def read_table(path: Path, numbers: list[str], labels: list[str]) -> Any:
    """By the plugin that claims the file's ending."""
    endings = [e for e in installed().claims("table_reader") if path.name.lower().endswith(e)]
    reader = installed().find("table_reader", max(endings, key=len, default="*"))
    return reader.factory(path, numbers, labels)


def _entries(plugin: object, owner: str) -> list[Entry]:
    # A manager for each plugin: a shared one stops at the first broken plugin, skips a second
    # entry point of the same name, and does not say who returned what.
    manager = pluggy.PluginManager("moframe")
    manager.add_hookspecs(hooks)
    manager.register(plugin)
    for name in dir(plugin):
        if name.startswith("moframe_") and callable(getattr(plugin, name)):
            if name not in HOOKS.values():
                raise PluginError(unknown_name("hook", name, HOOKS.values()))
            if manager.parse_hookimpl_opts(plugin, name) is None:
                raise PluginError(f"{name} lacks the decorator @moframe.hookimpl.")
    manager.check_pending()

    entries = []
    for kind, hook in HOOKS.items():
        for offer in getattr(manager.hook, hook)():
            if not isinstance(offer, Mapping) or not all(
                isinstance(name, str) and callable(factory) for name, factory in offer.items()
            ):
                raise PluginError(f"{hook} must return a dict of names and classes or functions.")
            entries += [Entry(kind, name, factory, owner) for name, factory in offer.items()]
    if not entries:
        raise PluginError(
            "It registers nothing; the entry point must name a module whose hooks return dicts."
        )
    return entries

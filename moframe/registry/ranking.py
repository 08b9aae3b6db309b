"""How "auto" picks among the installed plugins of a kind. One that is faulty is left out."""

import warnings
from collections.abc import Callable, Iterable
from functools import lru_cache
from math import inf
from typing import Any, Generic, NamedTuple, TypeVar

from moframe.errors import MoframeWarning
from moframe.registry.catalogue import Catalogue, installed
from moframe.registry.lookup import make

Plugin = TypeVar("Plugin")


class Named(NamedTuple, Generic[Plugin]):
    name: str
    plugin: Plugin


class Ranking(NamedTuple, Generic[Plugin]):
    willing: list[Named[Plugin]]
    """Best suited first."""
    refusers: dict[str, list[str]]
    """The others' names, by their reason."""

    @property
    def reasons(self) -> list[str]:
        return [
            f"Not {' or '.join(map(repr, names))}, since {reason}"
            for reason, names in self.refusers.items()
        ]

    def advice(self, kind: str) -> str:
        return f"use {self.willing[0].name!r}" if self.willing else f"no installed {kind} fits"


def rank(
    kind: str,
    candidates: Iterable[Named[Plugin]],
    refusal: Callable[[Plugin], str | None],
    suitability: Callable[[Plugin], float],
) -> Ranking[Plugin]:
    scores: list[tuple[float, Named[Plugin]]] = []
    refusers: dict[str, list[str]] = {}
    for candidate in candidates:
        try:
            if reason := refusal(candidate.plugin):
                refusers.setdefault(reason, []).append(candidate.name)
            elif (score := float(suitability(candidate.plugin))) > -inf:
                scores.append((-score, candidate))
            else:
                refusers.setdefault("it runs only when it is named", []).append(candidate.name)
        except Exception as error:
            _leave_out(kind, candidate.name, error)
    return Ranking([named for _, named in sorted(scores, key=lambda pair: pair[0])], refusers)


def all_installed(kind: str, base: type) -> list[Named[Any]]:
    """Those of a kind, such as "solver", that are instances of a class."""
    return [named for named in _with_defaults(installed(), kind) if isinstance(named.plugin, base)]


@lru_cache(maxsize=2)
def _with_defaults(catalogue: Catalogue, kind: str) -> list[Named[object]]:
    """They are immutable, so one of each serves as long as the catalogue does."""
    made = []
    for name in catalogue.claims(kind):
        try:
            made.append(Named(name, make(kind, name, {})))
        except Exception as error:
            _leave_out(kind, name, error)
    return made


def _leave_out(kind: str, name: str, error: Exception) -> None:
    warnings.warn(f"The {kind} {name!r} is left out: {error}", MoframeWarning, stacklevel=2)

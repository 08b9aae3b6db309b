"""A second face for an object: the same state and class, with some members replaced.

Solvers test a problem's class and read its attributes, and its methods call one another through
`self`. A proxy would fail the first, and a copy would let the two states drift apart.
"""

from copy import copy
from functools import lru_cache
from typing import Any, TypeVar, cast

Target = TypeVar("Target")


def overlay(target: Target, **members: object) -> Target:
    """An instance of a subclass that shares the target's `__dict__`. The target is not changed."""
    if isinstance(target, _Quiet):  # a view of a view has the members of both
        beneath, *names = vars(type(target))["__slots__"]
        members = {name: getattr(target, name) for name in names} | members
        target = getattr(target, beneath)
    view: Any = object.__new__(_subclass(cast(Any, type(target)), tuple(members)))
    for name, value in {"__dict__": vars(target), "_beneath": target, **members}.items():
        object.__setattr__(view, name, value)
    return cast(Target, view)


class _Quiet:
    """A view must neither close what its target holds, nor register as a class of the user's."""

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        pass

    def __del__(self) -> None:
        pass


@lru_cache(maxsize=64)
def _subclass(kind: type, names: tuple[str, ...]) -> type:
    def from_beneath(view: Any, name: str) -> object:  # what the class keeps in slots of its own
        return getattr(view._beneath, name)

    def copied(view: Any) -> object:
        return overlay(copy(view._beneath), **{name: getattr(view, name) for name in names})

    namespace = {
        "__slots__": ("_beneath", *names),  # a slot takes precedence over the shared dict
        "__module__": kind.__module__,
        "__qualname__": kind.__qualname__,
        "__getattr__": from_beneath,
        "__copy__": copied,
        "__deepcopy__": lambda view, _: copied(view),
    }
    return type.__new__(type(kind), kind.__name__, (_Quiet, kind), namespace)  # no metaclass hears

"""What moframe raises and warns. Each message is one sentence that names the cause."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class MoframeError(Exception):
    """The base of every error that moframe raises on purpose."""


class InputError(MoframeError, ValueError):
    """Data, an option or a combination of them that cannot work."""


class Refusal(InputError):
    """A solver or a strategy cannot take the problem. Nothing has been solved."""


class ModelError(InputError):
    """A problem's function is wrong in a way that no other x could mend, so the run ends."""


class PluginError(MoframeError):
    """Installed plugins contradict each other."""


class MoframeWarning(UserWarning):
    """A plugin is broken, or a front holds less than was asked for."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """A sentence that rejects `name` and offers the nearest of the known names."""
    by_folded = {choice.casefold(): choice for choice in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"There is no {kind} {name!r}; did you mean {by_folded[nearest[0]]!r}?"
    choices = [repr(choice) for choice in by_folded.values()]
    if not choices:
        return f"There is no {kind} {name!r}, nor any other."
    more = f" and {len(choices) - 12} more" if len(choices) > 12 else ""
    return f"There is no {kind} {name!r}; the choices are {', '.join(choices[:12])}{more}."


def index_of(name: object, names: Sequence[str], kind: str) -> int:
    if name not in names:
        raise InputError(unknown_name(kind, str(name), names))
    return names.index(name)

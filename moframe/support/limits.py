"""The largest inputs that are taken. Beyond them a request is refused before any work."""

from moframe.errors import InputError

MOST_VARIABLES = 10**7
MOST_OBJECTIVES = 100
MOST_POINTS = 10**6
MOST_CELLS = 10**9
"""Points times variables, of which a front holds one float each."""


def require_at_most(count: int, most: int, name: str) -> None:
    if count > most:
        raise InputError(f"{name} may be at most {most:,}, but is {count:,}.")

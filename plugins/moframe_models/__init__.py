"""Commands for people who fit regression models."""

from collections.abc import Callable

import moframe as mf
from moframe_models.regress import regress


@mf.hookimpl
def moframe_commands() -> dict[str, Callable[..., None]]:
    return {"regress": regress}

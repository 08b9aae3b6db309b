"""The command line. `solve`, `show` and `study` register as any plugin's commands would."""

from collections.abc import Callable

from moframe.registry.hooks import hookimpl


@hookimpl
def moframe_commands() -> dict[str, Callable[..., None]]:
    from moframe.commands.show import show
    from moframe.commands.solve import solve
    from moframe.commands.study import study

    return {"solve": solve, "show": show, "study": study}

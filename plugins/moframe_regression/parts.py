"""A loss and a penalty from their names and options, or as they are given."""

from collections.abc import Iterable, Mapping
from typing import Any

import moframe as mf
from moframe_regression.losses.base import Loss
from moframe_regression.penalties.base import Penalty


def loss_and_penalty(
    loss: Loss | str, penalty: Penalty | str, options: Mapping[str, Any],
    others: Iterable[str],
) -> tuple[Loss, Penalty]:  # fmt: skip
    """Each option goes to the named part that knows it. A slip may also mean one of `others`."""
    made, known = list[Any](), list[str]()
    for kind, given, base in (("loss", loss, Loss), ("penalty", penalty, Penalty)):
        if isinstance(given, str):
            known += (own := mf.options_of(kind, given))
            given = mf.get_part(kind, given, **{k: v for k, v in options.items() if k in own})
        elif not isinstance(given, base):
            raise mf.InputError(f"{kind} must be a name or a {base.__name__}, not {given!r}.")
        if not type(given).__module__.startswith("moframe_regression."):  # the tests audit ours
            for fault in filter(None, given.audit().values()):
                raise mf.PluginError(f"The {kind} {type(given).__name__} is wrong. {fault}")
        made.append(given)
    for name in options.keys() - known:
        owners = [
            f"the {kind} {n!r}"
            for kind in ("loss", "penalty")
            for n in mf.names_of(kind)
            if name in mf.options_of(kind, n)
        ]
        if owners:
            raise mf.InputError(f"The option {name!r} needs {' or '.join(owners)}.")
        raise mf.InputError(mf.unknown_name("option", name, [*known, *others]))
    return made[0], made[1]

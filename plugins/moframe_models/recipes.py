"""From a model's name and options to the regression that is posed on each set of rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import moframe as mf
from moframe_paths import is_small
from moframe_regression import Loss, Penalty, Power, Regression, loss_and_penalty
from moframe_tables import Predictor

PENALTIES = {"ridge": "l2", "lasso": "l1", "elastic-net": "elastic-net", "lmp-l1": "l1"}
POWERS = (1.0, 1.25, 1.5, 1.75, 2.0)


@dataclass(frozen=True)
class Recipe:
    model: str
    loss_name: str
    loss: Loss
    penalty: Penalty
    options: dict[str, Any]
    """Those that were given for the loss and the penalty."""
    form: dict[str, Any] = field(default_factory=dict)
    """The other options of a Regression."""

    def pose(self, **rows: Any) -> Regression:
        return Regression(loss=self.loss, penalty=self.penalty, **self.form | rows)

    def is_small(self, rows: int, columns: int) -> bool:
        """Whether its folds are solved without compiling. A kink with limits is left to NFDA."""
        has_limits = any(self.form.get(side) is not None for side in ("lower", "upper"))
        if self.loss.degree == 1 and has_limits:
            return False
        return is_small(self.loss, self.penalty, rows, columns)

    def check_link(self, log_target: bool, has_exposure: bool) -> None:
        if log_target and self.loss.link != "identity":
            raise mf.InputError(
                f"The {self.loss_name} loss takes the target as it is, not its log."
            )
        if has_exposure and not (log_target or self.loss.link == "log"):
            raise mf.InputError(
                "An exposure multiplies the mean, so it needs the poisson loss or a log target."
            )


def recipes(
    model: str | Penalty, loss: str | Loss | None, p: float | str | None, options: dict[str, Any],
    others: Sequence[str],
) -> list[Recipe]:  # fmt: skip
    """One, or for p = "auto" one for each power. An unknown option may be a slip for `others`."""
    plugins = [name for name in mf.names_of("penalty") if name not in PENALTIES.values()]
    if not isinstance(model, Penalty) and model not in (known := [*PENALTIES, *plugins]):
        if model in mf.names_of("loss"):
            raise mf.InputError(f"{model!r} is a loss, and no model; give it as the loss.")
        raise mf.InputError(mf.unknown_name("model", str(model), known))
    losses: list[str | Loss] = [loss or "squared"]
    if model == "lmp-l1" and loss is not None:
        raise mf.InputError("LMP-L1 has its own loss; for another, use the model lasso.")
    if model == "lmp-l1" or loss == "power":
        if p not in (None, "auto") and (isinstance(p, str) or not 1 <= p <= 2):
            raise mf.InputError(f"p must be between 1 and 2, or 'auto', not {p!r}.")
        losses = [Power(float(power)) for power in (POWERS if p == "auto" else [p or 1])]
    elif p is not None:
        raise mf.InputError(f"p belongs to the model lmp-l1, and not to {model}.")
    penalty = PENALTIES.get(model, model) if isinstance(model, str) else model
    return [
        Recipe(
            _name(model),
            _name(each),
            *loss_and_penalty(each, penalty, options, others),
            options,
        )
        for each in losses
    ]


def default_loss(
    model: str | Penalty, classes: object, log_target: bool, has_exposure: bool
) -> str | None:
    if model == "lmp-l1" or log_target:
        return None
    return "poisson" if has_exposure else "logistic" if classes else None


def factors_of(
    predictors: Sequence[Predictor], unpenalized: str | Iterable[str | int], given: ArrayLike | None
) -> mf.Array | None:
    """The penalty factor of each term. Columns go by name or by number, or by a mask."""
    names = [predictor.name for predictor in predictors]
    free = set()
    places: dict[Any, int] = {name.casefold(): j for j, name in enumerate(names)}
    places |= {name: j for j, name in enumerate(names)} | {j: j for j in range(len(names))}
    items: list[Any] = [unpenalized] if isinstance(unpenalized, str | int) else list(unpenalized)
    if any(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(names):
            raise mf.InputError(f"unpenalized has {len(items)} flags for {len(names)} predictors.")
        items = np.flatnonzero(items).tolist()
    for item in items:
        for name in [item] if item in places else map(str.strip, str(item).split(",")):
            if (j := places.get(name, places.get(str(name).casefold()))) is None:
                raise mf.InputError(mf.unknown_name("predictor", str(name), names))
            free.add(j)
    paid = [j not in free for j, predictor in enumerate(predictors) for _ in predictor.terms]
    factors = mf.as_array(1 if given is None else given, "penalty_factors")
    if factors.shape not in ((), (len(paid),)):
        raise mf.InputError(f"penalty_factors has {factors.size} values for {len(paid)} terms.")
    return factors * paid if free or given is not None else None


def _name(part: object) -> str:
    return part if isinstance(part, str) else type(part).__name__.lower()

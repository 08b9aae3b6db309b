"""The arguments of `solve` as the user gave them. `plan` checks them against the problem."""

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike

from moframe.support.inputs import require_count, require_positive

CLUSTER_BATCH = 8
"""Fixed, as a result must not depend on a cluster's size. A search loses little up to this."""


@dataclass(frozen=True)
class Request:
    solver: object = "auto"
    scalarization: object = "auto"
    placement: str = "adaptive"
    points: int | str | None = None
    strategy: object = "auto"
    tol: float | None = None
    max_evaluations: int | None = None
    time_limit: float | None = None
    seed: int = 0
    progress: Callable[[int, int], None] | None = None
    jobs: int | None = None
    scheduler: str | None = None
    timeout: float | None = None
    batch: int | None = None
    journal: str | PathLike[str] | None = None
    known: object = None
    within: object = None
    unaided: bool = False

    def __post_init__(self) -> None:
        require_count(self.seed, "seed", least=0)
        if self.max_evaluations is not None:
            require_count(self.max_evaluations, "max_evaluations")
        if self.time_limit is not None:
            require_positive(self.time_limit, "time_limit")
        if self.batch is not None:
            require_count(self.batch, "batch")

    @property
    def batch_size(self) -> int:
        return self.batch or (self.jobs or 1 if self.scheduler is None else CLUSTER_BATCH)

    @property
    def costly_options(self) -> list[str]:
        """The names of those given that only make sense for costly functions."""
        names = "scheduler", "timeout", "journal", "known"
        return [name for name in names if getattr(self, name) is not None]

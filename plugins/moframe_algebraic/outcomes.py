"""Why a subproblem has no answer, in the same words for every engine."""

import moframe as mf


def no_answer(
    subproblem: mf.Subproblem, status: mf.Status, failure: str, best: mf.Array | None = None
) -> mf.Solution:
    """`failure` is the engine's own word, for when nothing is wrong with the model."""
    if status == mf.Status.INFEASIBLE:
        limits = " and the bounds on the objectives" * subproblem.capped
        return mf.Solution(None, status, message=f"no point meets the constraints{limits}")
    if status == mf.Status.UNBOUNDED:
        names = zip(subproblem.problem.objective_names, subproblem.W.max(axis=0), strict=True)
        weighed = " or ".join(name for name, weight in names if weight)
        return mf.Solution(None, status, message=f"{weighed} can be improved without limit")
    mf.spend(0, subproblem.problem)  # if it was the time that ran out, that ends the run
    return mf.Solution(best, mf.Status.FAILED if best is None else mf.Status.LIMIT, message=failure)

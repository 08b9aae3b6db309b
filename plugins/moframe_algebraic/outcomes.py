"""Why a subproblem has no answer, in the same words for every engine."""

import moframe as mf


def reason_for(subproblem: mf.Subproblem, status: mf.Status) -> str | None:
    """What is wrong with the model, if anything is."""
    if status == mf.Status.INFEASIBLE:
        limits = " and the bounds on the objectives" if subproblem.capped else ""
        return f"no point meets the constraints{limits}"
    if status == mf.Status.UNBOUNDED:
        names = zip(subproblem.problem.objective_names, subproblem.W.max(axis=0), strict=True)
        weighed = " or ".join(name for name, weight in names if weight)
        return f"{weighed} can be improved without limit"
    return None


def end_if_overdue(problem: mf.Problem) -> None:
    """An engine that has stopped for the run's time limit has not failed. The run ends here."""
    mf.spend(0, problem)


def no_answer(subproblem: mf.Subproblem, status: mf.Status, failure: str) -> mf.Solution:
    """`failure` is the engine's own word, for when nothing is wrong with the model."""
    if reason := reason_for(subproblem, status):
        return mf.Solution(None, status, message=reason)
    end_if_overdue(subproblem.problem)
    return mf.Solution(None, mf.Status.FAILED, message=failure)

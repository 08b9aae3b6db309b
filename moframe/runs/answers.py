"""A solver's answers to a batch, in order. Numerical trouble in one solve costs only that point."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf

import numpy as np

from moframe.errors import MoframeError
from moframe.evaluation.budget import Budget
from moframe.problems.subproblem import Subproblems
from moframe.solvers.base import Session, Solution, Solutions, Status
from moframe.support.clock import clock

FIRST_SHARE = 64  # subproblems, for a solver that may answer all that it gets at once


def answers_to(batch: Subproblems, session: Session, budget: Budget) -> Iterator[Solutions]:
    """Under a time limit the batch goes in shares, each no larger than the time left can hold."""
    done, share = 0, len(batch) if budget.deadline == inf else FIRST_SHARE
    while done < len(batch):
        budget.spend(0)
        started, before = clock(), done
        part = batch if done == 0 and share >= len(batch) else batch[done : done + share]
        for answers in _until_trouble(part, session, budget):
            done += len(answers.X)
            yield answers
        if budget.deadline < inf:
            pace = max(clock() - started, 1e-9) / (done - before)
            share = int(np.clip(budget.seconds_left / pace / 2, 1, 4 * share))


def _until_trouble(batch: Subproblems, session: Session, budget: Budget) -> Iterator[Solutions]:
    done, n_var, spent = 0, batch.problem.n_var, budget.spent
    try:
        for answer in session(batch):
            answers = Solutions.of([answer], n_var) if isinstance(answer, Solution) else answer
            if not isinstance(answers, Solutions):
                kind = type(answer).__name__
                raise MoframeError(f"A solver must return a Solution, not a {kind}.")
            done += len(answers.X)
            if done > len(batch) or answers.X.shape[1:] != (n_var,) or len(answers.X) == 0:
                raise MoframeError("A solver must return one x for each subproblem.")
            if each := (budget.spent - spent) // len(answers.X):
                answers = replace(answers, evaluations=np.maximum(answers.evaluations, each))
            yield answers
            if done == len(batch):
                return
            budget.spend(0)
            spent = budget.spent
        message = "the solver gave no answer"
    except (ArithmeticError, RuntimeError, np.linalg.LinAlgError) as error:
        message = f"{type(error).__name__}: {error}"
    failure = Solution(None, Status.FAILED, evaluations=budget.spent - spent, message=message)
    yield Solutions.of([failure], n_var)

"""Variance against mean return: the exact frontier, and what a limit of three assets costs.

It needs the extras moframe[cvxpy,scip]. The returns are simulated.
"""

import cvxpy as cp
import numpy as np

import moframe as mf

rng = np.random.default_rng(0)
risks = np.linspace(0.02, 0.06, 10)
returns = (
    0.002 + 0.2 * risks + risks * (rng.normal(size=(500, 10)) + 0.4 * rng.normal(size=(500, 1)))
)

shares, held = (
    cp.Variable(10, nonneg=True, name="share"),
    cp.Variable(10, boolean=True, name="held"),
)
options = {
    "objectives": [
        cp.quad_form(shares, np.cov(returns.T)),
        cp.Maximize(returns.mean(axis=0) @ shares),
    ],
    "objective_names": ["variance", "mean return"],
}
invested = [cp.sum(shares) == 1]
free = mf.get_problem("cvxpy", constraints=invested, **options)
limited = mf.get_problem(
    "cvxpy", constraints=[*invested, shares <= held, cp.sum(held) <= 3], **options
)

if __name__ == "__main__":
    frontier, front = mf.solve(free), mf.solve(limited, points=15)
    print(f"{frontier} with {frontier.corners.sum()} corners\n{front}")
    print(limited.unpack(front.select().x)[shares].round(3))
    ax = front.plot(frontier.plot(label="any assets"), label="at most three")
    ax.figure.savefig("portfolio.png")

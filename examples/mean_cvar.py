"""A long-only portfolio: its mean return against its CVaR, the mean of the worst 5% of losses.

It needs the extra moframe[cvxpy]. The returns are simulated.
"""

import cvxpy as cp
import numpy as np

import moframe as mf

rng = np.random.default_rng(0)
risks = np.linspace(0.01, 0.06, 8)
returns = (
    0.002 + 0.2 * risks + risks * (rng.standard_t(4, (500, 8)) + rng.standard_t(4, (500, 1))) / 2
)

shares, threshold = cp.Variable(8, nonneg=True, name="share"), cp.Variable(name="value at risk")
cvar = threshold + cp.mean(cp.pos(-returns @ shares - threshold)) / 0.05
problem = mf.get_problem(
    "cvxpy",
    objectives=[cp.Minimize(cvar), cp.Maximize(returns.mean(axis=0) @ shares)],
    constraints=[cp.sum(shares) == 1],
    objective_names=["CVaR", "mean return"],
)

if __name__ == "__main__":
    front = mf.solve(problem, tol=5e-4)
    choice = front.select(reference={"CVaR": 0.06})
    print(front, f"within {front.error_bound:.1e}\n{problem.unpack(choice.x)[shares].round(3)}")
    front.plot().figure.savefig("mean_cvar.png")

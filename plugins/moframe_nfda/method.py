"""The main loop of NFDA (Freire, Trends in Computational and Applied Mathematics 25, 2024).

To minimize F, minimize z over the epigraph F(x) <= z, which is known only through cuts. From a
point (x, z) strictly inside, two linear systems with one matrix give a direction that lowers z and
bends away from the cuts. If a step along it stays inside, the point moves (a serious step). Either
way the trial point gives a new cut. docs/methods.md lists the departures from the paper.
"""

import numpy as np

import moframe as mf
from moframe_nfda.bundle import Bundle
from moframe_nfda.systems import Systems, single_threaded

XI = 0.7  # ξ: the share of d₁'s descent that the deflection must leave
RHO = 0.5  # the largest deflection
MU = 0.75  # μ: the share of the way to the nearest cut that a step goes
CLEARANCE = 0.3  # after a serious step, z is above the graph by this share of its fall
MU_CONSTRAINTS = 0.45  # μ for the cuts of constraints
KEPT_SLACK = 0.45  # the share of each constraint's slack that a serious step must keep
FIRST_RADIUS, LAST_RADIUS = 0.25, 1e18


def descend(oracle: mf.Oracle, goal: mf.Goal, max_iterations: int) -> mf.Minimum:
    bundle = Bundle(oracle)
    systems = Systems(bundle)
    x = best_x = np.zeros(oracle.n)
    best = bundle.value
    radius = FIRST_RADIUS
    z = best + radius * bundle.steepness

    def result(status: mf.Status, iterations: int, message: str = "") -> mf.Minimum:
        return mf.Minimum(oracle.point(best_x), best, status, iterations, message)

    if bundle.steepness == 0:
        return result(mf.Status.CONVERGED, 0)
    with single_threaded(oracle.n):
        for k in range(max_iterations):
            z = max(z, bundle.value + bundle.rounding(x))
            d1, d2 = systems.solve(z, radius)
            rho = RHO if d2[-1] <= 0 else min(RHO, (XI - 1) * d1[-1] / d2[-1])
            d = d1 + rho * d2

            tolerance = goal.absolute + goal.relative * abs(best)
            if systems.proves(best, tolerance, rho, x, radius):
                return result(mf.Status.CONVERGED, k)

            t, at_radius = bundle.step_length(d, z, radius, MU, MU_CONSTRAINTS)
            step, omega = t * d[:-1], z + t * d[-1]
            y = x + step
            trial = oracle(y)
            value, slack_kept = bundle.inspect(trial)
            if np.isnan(value):  # y is outside the domain
                radius = float(np.linalg.norm(step)) / 4
                continue
            if slack_kept > 0 and value < best:
                best_x, best = y, value

            serious = value < omega and slack_kept >= KEPT_SLACK
            if not bundle.update(trial, step, serious, systems.multipliers):
                message = "the problem is not convex, or a subgradient is wrong"
                return result(mf.Status.FAILED, k + 1, message)
            if serious:
                lifted = max(omega, value + CLEARANCE * (z - omega))
                x, z = y, lifted if lifted < z else omega
                radius *= 2 if at_radius else 1
                if radius > LAST_RADIUS:
                    return result(mf.Status.UNBOUNDED, k + 1, "the value falls without end")
    return result(mf.Status.LIMIT, max_iterations)

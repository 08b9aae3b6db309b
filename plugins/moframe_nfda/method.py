"""The main loop of NFDA (Freire, Trends in Computational and Applied Mathematics 25, 2024).

To minimize F, minimize z over the epigraph F(x) <= z, which is known only through cuts. From a
point (x, z) strictly inside, two linear systems with one matrix give a direction that lowers z and
bends away from the cuts. If a step along it stays inside, the point moves (a serious step). Either
way the trial point gives a new cut. docs/methods.md lists the departures from the paper.
"""

import math

import numpy as np

import moframe as mf
from moframe_nfda.bundle import Bundle
from moframe_nfda.clearance import Clearance
from moframe_nfda.systems import Systems

XI = 0.7  # ξ: the share of d₁'s descent that the deflection must leave
RHO = 0.5  # the largest deflection
MU, MU_CONSTRAINTS = 0.75, 0.45  # μ: the share of the way to the nearest cut that a step goes
KEPT_SLACK = 0.45  # the share of each constraint's slack that a serious step must keep
FIRST_RADIUS, LAST_RADIUS = 0.25, 1e18
THREADED_FROM, THREADS_PAY_FROM = 24, 400  # variables; below the first, BLAS starts none anyway


def descend(oracle: mf.Oracle, goal: mf.Goal, max_iterations: int) -> mf.Minimum:
    bundle = Bundle(oracle)
    systems, clearance = Systems(bundle), Clearance(bundle)
    x = best_x = np.zeros(oracle.n)
    best, radius = bundle.value, FIRST_RADIUS
    if radius * bundle.steepness > goal.expected > 1e4 * bundle.rounding:
        radius = goal.expected / bundle.steepness
    z = best + radius * bundle.steepness

    def result(status: mf.Status, iterations: int, message: str = "") -> mf.Minimum:
        return mf.Minimum(oracle.point(best_x), best, status, iterations, message)

    if bundle.steepness == 0:
        return result(mf.Status.CONVERGED, 0)
    with mf.single_threaded(THREADED_FROM <= oracle.n < THREADS_PAY_FROM):
        for k in range(max_iterations):
            tolerance = goal.tolerance(best) + systems.rounding()
            z = clearance.before_step(k, z, best, tolerance)

            d1, d2 = systems.solve(z, radius)
            rho = RHO if d2[-1] <= 0 else min(RHO, (XI - 1) * d1[-1] / d2[-1])
            d = d1 + rho * d2
            if systems.proves(best, tolerance, rho, x, radius):
                return result(mf.Status.CONVERGED, k)

            t, at_radius = bundle.step_length(d, z, radius, MU, MU_CONSTRAINTS)
            step, omega = t * d[:-1], z + t * d[-1]
            if share := clearance.retreat(z):
                step, omega, at_radius = -share * x, z, False
            y = x + step
            trial = oracle(y)
            value, slack_kept = bundle.inspect(trial)
            if math.isnan(value):  # y is outside the domain
                radius = float(np.linalg.norm(step)) / 4
                continue
            if slack_kept > 0 and value < best:
                best_x, best = y, value

            serious = value < omega and slack_kept >= KEPT_SLACK
            if bundle.size > bundle.limit:
                bundle.keep_best(systems.leverages())
            if not bundle.update(trial, y, step, serious):
                return result(
                    mf.Status.FAILED, k + 1, "it is not convex, or a subgradient is wrong"
                )
            if serious:
                x, z = y, clearance.after_step(z, omega)
                radius *= 2 if at_radius else 1
                if radius > LAST_RADIUS:
                    return result(
                        mf.Status.UNBOUNDED, k + 1, "the value keeps falling as x grows without end"
                    )
    return result(mf.Status.LIMIT, max_iterations)

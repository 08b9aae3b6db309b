"""Keeping (x, z) clear of the boundary.

A step is about as long as the slacks allow. A point that comes close to the graph, or to a
constraint, before it is close to the minimum can only crawl from then on. These rules prevent that.
"""

import math

from moframe_nfda.bundle import Bundle

LIFT = 0.3  # after a serious step, z is above the graph by this share of its fall
RETREAT_BELOW = 0.6  # the share of the slack that a retreat would guarantee


class Clearance:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self._first_value = bundle.value
        self._first_levels = bundle.levels[bundle.n_rows :]
        self._period = 2 * bundle.oracle.n + 10
        self._last_height, self._last_best = math.inf, bundle.value

    def before_step(self, k: int, z: float, best: float, tolerance: float) -> float:
        """z, raised if the method crawls, or if it is nearer the graph than the proof needs."""
        bundle = self.bundle
        height = z - bundle.value
        if k % self._period == 0:
            if height > self._last_height / 10:
                height = max(height, self._last_best - best)
            self._last_height, self._last_best = height, best
        least = tolerance / (2 * bundle.size) + 2 * bundle.rounding
        return bundle.value + max(height, least)

    def after_step(self, z: float, omega: float) -> float:
        """The new z once a serious step has gone from height z to height ω."""
        lifted = max(omega, self.bundle.value + LIFT * (z - omega))
        return lifted if lifted < z else omega

    def retreat(self, z: float) -> float:
        """The share θ of the way back to the origin that x should go instead of a step; mostly 0.

        By convexity that restores θ of each constraint's slack at the origin, and gives up at most
        θ of the descent so far. θ is such that this uses half of the room under z.
        """
        bundle = self.bundle
        if len(self._first_levels) == 0:
            return 0.0
        room = z - bundle.value
        theta = room / max(self._first_value - bundle.value, room) / 2
        least = (bundle.levels[bundle.n_rows :] / self._first_levels).min()
        return theta if least < RETREAT_BELOW * theta else 0.0

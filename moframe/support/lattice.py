"""Das and Dennis's simplex lattice: evenly spaced weights that sum to 1."""

from bisect import bisect
from itertools import combinations
from math import comb

import numpy as np

from moframe.support.inputs import Array


def lattice(corners: int, count: int) -> Array:
    """The finest even grid of at most `count` mixes of some corners, without the corners."""
    fitting = bisect(range(2, count + 3), count, key=lambda n: comb(n + corners - 1, n) - corners)
    steps, places = 1 + fitting, fitting + corners
    # Stars and bars: the shares are the runs of steps between corners − 1 bars.
    bars = np.array(list(combinations(range(places), corners - 1)))[::-1]
    shares = (np.diff(bars, prepend=-1, append=places) - 1) / steps
    return np.asarray(shares[shares.max(axis=1) < 1])

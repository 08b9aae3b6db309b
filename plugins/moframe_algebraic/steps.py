"""The step of a sum of integer variables: the greatest common divisor of its coefficients.

With a step, "better than this point" has an exact meaning for a solver: better by one step.
"""

from fractions import Fraction

import numpy as np

import moframe as mf

MOST_STEPS = 1e7
"""In the largest coefficient. Double precision cannot tell a finer step from rounding errors."""
ROUNDING = 8 * mf.EPSILON


def common_step(coefficients: mf.Array) -> float:
    """Of which each coefficient is a multiple, as 0.05 of 1.25 and 0.3, or else 0."""
    sizes = np.unique(np.abs(coefficients[coefficients != 0]))
    if len(sizes) == 0:
        return 0.0
    shares, count = sizes / sizes[-1], 1
    while (off := np.abs(shares * count - np.round(shares * count)) > ROUNDING * count).any():
        count = int(np.lcm(count, _denominator(float(shares[off][0]))))
        if count > MOST_STEPS:
            return 0.0
    return float(sizes[-1] / count) if shares[0] * count > 0.5 else 0.0


def between_steps(caps: mf.Array, known: mf.Array, steps: mf.Array) -> mf.Array:
    """Half a step from the values that objectives can take, no rounding decides what a cap admits.

    `known` are some such values. An objective without a step keeps its cap.
    """
    counts = np.floor((caps - known) / np.where(steps > 0, steps, 1) - 1e-9)
    return np.where(steps > 0, known + (counts + 0.5) * steps, caps)


def grain(coefficients: mf.Array) -> float:
    """A least move of the sum that the coefficients show, also where it is too fine for a step."""
    sizes = np.unique(np.abs(np.append(coefficients, 0)))
    for decimals in range(7):
        scaled = sizes * 10**decimals
        if scaled[-1] < 1e13 and (np.abs(scaled - scaled.round()) <= ROUNDING * scaled).all():
            return float(np.gcd.reduce(scaled.round().astype(np.int64)) / 10**decimals)
    moves = np.diff(sizes)
    return float(moves[moves > ROUNDING * sizes[1:]].min())


def _denominator(share: float) -> int:
    """That of the first convergent of its continued fraction that equals it but for rounding."""
    rest, before, denominator = Fraction(share) % 1, 0, 1
    while (
        denominator <= MOST_STEPS
        and abs(share * denominator - round(share * denominator)) > ROUNDING / 2 * denominator
    ):
        whole, rest = divmod(1 / rest, 1)
        before, denominator = denominator, int(whole) * denominator + before
    return min(denominator, int(MOST_STEPS) + 1)

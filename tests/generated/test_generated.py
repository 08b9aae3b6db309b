"""The quick run: the first seeds, and later ones that have once found a fault."""

import pytest

from .cases import make_case
from .judge import faults_of

SEEDS = [*range(300), 363, 461, 469, 594, 644, 690, 936, 1085, 1092, 1222, 1228, 1244]
SEEDS += [1054, 1440, 1547, 1723, 1788, 2100, 2189, 2272, 2604, 2891, 4828, 5040, 5206, 5428, 5454]
SEEDS += [5552, 5999, 6132, 6961, 7790, 8471, 8484, 10750, 21944, 26064, 30222, 37009]
SEEDS += [20191, 32815, 32977, 34455, 35688, 38341, 42064]


@pytest.mark.unrepeatable  # the judge has evaluated its fronts already
@pytest.mark.parametrize("seed", SEEDS)
def test_a_front_says_nothing_false(seed):
    _, faults = faults_of(make_case(seed))
    assert not faults, f"cd tests && python -m generated --show {seed}"

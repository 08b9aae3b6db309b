import pytest
from moframe_optuna import Optuna

from moframe.testing import check_solver


@pytest.mark.parametrize("sampler", ["nsga2", "random"])
def test_it_conforms(sampler):
    check_solver(Optuna(sampler))

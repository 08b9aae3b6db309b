from moframe.testing import check_solver


def test_it_conforms():
    check_solver("lbfgs")

"""Dominance, hypervolume, tables, plots and storage."""

import io
import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

import moframe as mf
from known_fronts import front_of
from moframe.fronts.thinning import thin
from references import ROOT


def grid_points(k):
    return st.lists(st.tuples(*[st.integers(0, 6)] * k), min_size=1, max_size=25)


@settings(deadline=None, derandomize=True)
@given(grid_points(2) | grid_points(3), st.sampled_from([1e-9, 1, 1e9]))
def test_dominance_agrees_with_enumeration_in_any_units(F, unit):
    expected = sorted({f for f in F if not any(g != f and np.less_equal(g, f).all() for g in F)})
    units = [unit] + [1] * (len(F[0]) - 1)
    front = front_of(np.multiply(F, units), names="abc"[: len(F[0])])
    assert front.F.tolist() == np.multiply(expected, units).tolist()


@settings(deadline=None, derandomize=True)
@given(grid_points(2))
def test_hypervolume_counts_the_dominated_cells(F):
    cells = sum(any(a <= i and b <= j for a, b in F) for i in range(5) for j in range(5))
    assert front_of(F).hypervolume([5, 5]) == cells


def test_the_default_reference_lets_the_ends_count():
    assert front_of([[0, 10], [1, 0]]).hypervolume() == pytest.approx(1.1 * 1 + 0.1 * 10)


def test_indicators_close_the_traps():
    reference, front = [[0, 100], [1, 0]], front_of([[0.3, 140], [1, 0]])
    assert front.igd_plus(reference) == pytest.approx(0.5 / 2)
    assert front.epsilon_indicator(reference) == pytest.approx(0.4)
    assert mf.igd_plus([], reference) == mf.epsilon_indicator([], reference) == np.inf
    assert mf.hypervolume([], [1, 1]) == 0
    with pytest.raises(mf.InputError, match="is NaN"):
        mf.hypervolume([[0, 0], [np.nan, 0]], [1, 1])


def test_select():
    front = front_of([[0, 1000], [1, 300], [4, 100], [10, 0]])
    assert front.select("knee").f.tolist() == [1, 300]
    assert front.select(weights=[1, 1]).f.tolist() == [10, 0]
    with pytest.warns(mf.MoframeWarning, match="meets every wish; the nearest has .* = 100 for 50"):
        assert front.select(reference=[5, 50]).f.tolist() == [4, 100]
    with pytest.raises(mf.InputError, match="one of"):
        front.select("knee", weights=[1, 1])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("n_obj", [2, 3])
def test_thinning_against_enumeration(seed, n_obj):
    F = np.vstack([np.eye(n_obj), np.random.default_rng(seed).dirichlet(np.ones(n_obj), 9)]) ** 2
    kept, ref = thin(F, 6), [1.1] * n_obj
    ends = list(range(n_obj))
    choices = combinations(range(n_obj, len(F)), 6 - n_obj)
    best = max(mf.hypervolume(F[[*ends, *choice]], ref) for choice in choices)
    assert len(set(kept)) == 6
    assert mf.hypervolume(F[kept], ref) >= best * (1 - 1e-12 if n_obj == 2 else 0.99)


@pytest.mark.parametrize("n_obj", [3, 5])
def test_plots_of_more_objectives(n_obj):
    front = front_of(np.eye(n_obj), names="abcde"[:n_obj])
    ax = front.plot(Figure().add_subplot(projection="3d" if n_obj == 3 else None), label="ours")
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_legend().texts] == ["ours"]


def test_a_variable_named_like_another_column_keeps_its_own():
    frame = front_of([[1, 2]], variable="status").to_frame()
    assert frame.to_dict("records") == [{"f1": 1, "f2": 2, "status": "converged", "status_": 0}]


def test_names_stay_text_in_plots():
    front = front_of([[0, 1], [1, 0]], names=("$\\nonsense$", "b"), variable="_$x_1$")
    figure = Figure()
    left, right = figure.subplots(1, 2)
    front.plot(left), front.plot_variables(right)
    figure.draw_without_rendering()  # mathtext would raise here
    assert left.lines[0].get_xydata().tolist() == [[0, 1], [1, 0]]
    assert [text.get_text().strip() for text in right.get_legend().texts] == [r"_\$x_1\$"]


@pytest.mark.slow
def test_every_attempt_survives_saving(tmp_path):
    problem = mf.get_problem("lasso", A=[[1, 2], [3, 4]], b=[5, 6])
    with pytest.warns(mf.MoframeWarning):
        front = mf.solve(problem, mf.get_solver("nfda", max_iterations=4), points=4)
    front.save(tmp_path / "front")
    loaded = mf.load(tmp_path / "front")
    assert loaded.to_frame().equals(front.to_frame())
    assert list(map(repr, loaded.points)) == list(map(repr, front.points))


def test_format_version_1_opens():
    front = mf.load(ROOT / "tests/data/front-v1.npz")
    assert front.variable_names == ("x1", "x2")
    assert front.X.ravel() == pytest.approx([3, 1, 1.75, 0, 0, 0])
    assert [point.status for point in front.points] == ["optimal"] * 3
    assert 0 < front.error_bound < 0.2


def test_format_version_2_opens():
    """The table beside the file was written with it."""
    front = mf.load(ROOT / "tests/data/front-v2.npz")
    table = pd.read_csv(ROOT / "tests/data/front-v2.csv")
    pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(front.to_csv()))[table.columns], table)
    assert front["stress"] == pytest.approx(500 / front["width"])
    assert (front.partial, front.evaluations) == (True, 30)
    assert front.within == {"mass": (None, 60)}


def test_a_later_format_is_refused(tmp_path):
    header = json.dumps({"format": "moframe-front", "version": 99}).encode()
    np.savez(tmp_path / "later.npz", header=np.frombuffer(header, np.uint8))
    with pytest.raises(mf.InputError, match=r"version 99.*upgrade"):
        mf.load(tmp_path / "later.npz")


def test_a_damaged_file_is_named(tmp_path):
    whole = (ROOT / "tests/data/front-v1.npz").read_bytes()
    np.savez(tmp_path / "pickled.npz", header=np.array([{}], dtype=object))
    for content in (b"", b"text", whole[:-40], (tmp_path / "pickled.npz").read_bytes()):
        (tmp_path / "front.npz").write_bytes(content)
        with pytest.raises(mf.InputError, match="damaged"):
            mf.load(tmp_path / "front.npz")

"""`Search`, for evaluations that happen elsewhere."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import moframe as mf
from black_boxes import bracket, simulation, solve

BEST = {"width": 10.0, "ribs": 6, "material": "steel"}


def outputs(designs):
    return [bracket(**design) for design in designs]


def test_any_order_in_part_and_unasked():
    search = mf.Search(simulation(None), points=100)
    assert len(search.front()) == 0
    first, second = search.ask(8), search.ask(8)
    assert len({str(design) for design in first + second}) == 16
    told = [*second[::-1], *first[:3], BEST]
    search.tell(told, outputs(told))
    search.tell(first[3:5], [None, bracket(**first[4]) | {"life": None, "stress": 100}])
    front = search.front()
    assert (front.evaluations, front.failures) == (14, 2)
    F = [(o["mass"], o["life"]) for o in outputs(told) if o["stress"] <= 250]
    best = {f for f in F if not any(g != f and g[0] <= f[0] and g[1] >= f[1] for g in F)}
    assert set(map(tuple, front.F.tolist())) == best


@pytest.mark.parametrize(
    ("design", "result", "message"),
    [
        (BEST, {"mass": 1, "life": 1}, "Design 1: The output 'stress' is missing"),
        (BEST, bracket(**BEST) | {"mass": "heavy"}, "'mass' must be one number"),
        (BEST | {"ribs": 7}, None, "outside 0 to 6"),
        (BEST | {"material": "gold"}, None, "no material 'gold'"),
        (BEST | {"rib": 1}, None, "did you mean 'ribs'"),
        ({"width": 2}, None, "'ribs' is missing"),
        ([2, 1, 0], None, "must be a dictionary"),
    ],
)
def test_a_bad_tell_changes_nothing(design, result, message, tmp_path):
    with mf.Search(simulation(None), journal=tmp_path / "j") as search:
        with pytest.raises(mf.InputError, match=message):
            search.tell([BEST, design], [bracket(**BEST), result])
        assert search.front().evaluations == (tmp_path / "j").stat().st_size == 0


def test_a_new_search_goes_on_from_the_journal(tmp_path):
    journal, other = tmp_path / "j", BEST | {"ribs": 5}
    with mf.Search(simulation(None), journal=journal, known=[other]) as old:
        designs = old.ask(6)
        assert designs[0] == other
        old.tell(designs, [*outputs(designs[:5]), None])
        with pytest.raises(mf.InputError, match="Another run"):
            mf.Search(simulation(None), journal=journal)
    with pytest.raises(mf.MoframeError, match="closed"):
        old.ask(1)
    new = mf.Search(simulation(None), journal=journal, known=[other])
    assert (new.front().F.tolist(), new.front().failures) == (old.front().F.tolist(), 1)
    assert not [design for design in new.ask(6) if design in designs]
    del new  # which frees the journal too
    with pytest.warns(mf.MoframeWarning, match="told as a failure"):
        assert solve(simulation(), 10, journal=journal).evaluations == 10
    assert len(pd.read_json(journal, lines=True).query("status in ['ok', 'failed']")) == 10


def test_arrays_in_the_users_signs_with_a_vector_of_inequalities():
    never = pytest.fail
    problem = mf.FunctionProblem(
        never, 2, n_obj=2, lower=0, upper=1, maximize=[False, True], inequalities=never
    )
    search = mf.Search(problem)
    X = search.ask(20)
    search.tell(X[:1], [None])
    search.tell(X[1:], np.column_stack([X[1:, 0], X[1:, 0], X[1:] - 0.8]))
    kept = X[1:][(X[1:] <= 0.8).all(axis=1), 0]
    assert search.front().F.tolist() == [[value, value] for value in sorted(kept)]
    with pytest.raises(mf.InputError, match="3 outputs, but needs 4"):
        search.tell(X[:1], [[1, 2, 3]])
    assert len(np.unique(np.vstack([X, search.ask(5)]), axis=0)) == 25


@dataclass(frozen=True)
class Listing(mf.Strategy):
    def search(self, run):
        raise NotImplementedError

    def proposer(self, run):
        left = [[0.0], [1.0], [2.0]]
        return lambda count: np.array([left.pop() for _ in left[:count]]).reshape(-1, 1)


def test_a_space_that_is_used_up_and_refusals():
    problem = simulation(None, {"ribs": mf.Integer(0, 2)})
    search = mf.Search(problem, strategy=Listing())
    assert [len(search.ask(2)) for _ in range(3)] == [2, 1, 0]
    with pytest.raises(mf.InputError, match="no equalities"):
        mf.Search(simulation(None, limits={"stress": (1, 1)}))
    with pytest.raises(mf.InputError, match="'uniform' has no ask and tell"):
        mf.Search(problem, strategy="uniform")


def test_pending_designs_outlive_their_process_until_something_like_them_is_told(tmp_path):
    def opened():
        return mf.Search(simulation(None), journal=tmp_path / "j")

    with opened() as search:
        monday = search.ask(8)
    with opened() as search:
        tuesday = search.ask(8)
        assert len({str(design) for design in monday + tuesday}) == 16
        as_set = [design | {"width": round(design["width"], 2)} for design in monday[:5]]
        search.tell([*as_set, monday[5]], [*outputs(as_set), None])
        assert search.pending == monday[6:] + tuesday
    with opened() as search:
        assert search.pending == monday[6:] + tuesday
        assert not [design for design in search.ask(20) if design in monday + tuesday]


def test_frames_are_told_as_lists_are():
    searches = [mf.Search(simulation(None)) for _ in range(3)]
    designs, *_ = (search.ask(8) for search in searches)
    frame, results = pd.DataFrame(designs).assign(batch="A"), pd.DataFrame(outputs(designs))
    results.loc[1, "stress"] = 1
    results.loc[1, "life"] = results.loc[7] = np.nan
    searches[0].tell(
        designs[:7], [None if i == 1 else o for i, o in enumerate(outputs(designs[:7]))]
    )
    searches[1].tell(frame[:7], results[:7][::-1])
    for rows in (4, 8):
        searches[2].tell(frame.join(results).rename(columns=str.title)[:rows])
    assert (searches[2].pending, searches[2].front().evaluations) == (designs[1::6], 6)
    searches[2].tell(designs[1], None)
    for search in searches:
        assert (search.pending, search.front().failures) == (designs[7:], 1)
        assert search.front().F.tolist() == searches[0].front().F.tolist()
    with pytest.raises(mf.InputError, match="Design 0: The output 'mass' is missing"):
        searches[0].tell(frame)


def test_a_measurement_just_outside_the_bounds_is_kept_but_is_no_point(tmp_path):
    beside = BEST | {"width": 11}
    with mf.Search(simulation(None), journal=tmp_path / "j", known=[BEST]) as search:
        told = [*search.ask(6)[1:], beside]
        with pytest.warns(mf.MoframeWarning, match="rule out 1 told design"):
            search.tell(told, outputs(told))
        with pytest.raises(mf.InputError, match="outside 1 to 10"):
            search.tell(BEST | {"width": 12}, None)
    with mf.Search(simulation(None), journal=tmp_path / "j") as search:
        assert (search.pending, search.front().evaluations) == ([], 6)
        assert max(search.front()["width"]) <= 10 >= max(d["width"] for d in search.ask(20))


def test_within_steers_the_designs():
    def light(**options):
        search, masses = mf.Search(simulation(None), **options), []
        for _ in range(12):
            search.tell(designs := search.ask(4), outputs(designs))
            masses += [output["mass"] for output in outputs(designs)]
        return np.mean(np.array(masses[16:]) <= 10), search.front()

    (share, front), (usual, _) = light(within={"mass": (None, 10)}), light()
    assert share > usual
    assert max(front["mass"]) <= 10


def test_a_recipe_as_it_was_weighed_counts_as_the_one_that_was_meant(tmp_path):
    variables = dict.fromkeys("pqr", mf.Real(0, 1)) | {"heat": mf.Real(40, 90, step=5)}
    whole = [lambda d: d["p"] + d["q"] + d["r"] - 1]
    problem = mf.Simulation(None, variables, minimize=["a", "b"], equalities=whole)
    with mf.Search(problem, journal=tmp_path / "j") as search:
        weighed = [{k: v + 0.002 for k, v in design.items()} for design in search.ask(6)]
        search.tell(weighed, [{"a": i, "b": -i} for i in range(6)])
        assert (len(search.front()), search.pending) == (6, [])
    rows = pd.read_json(tmp_path / "j", lines=True, precise_float=True)
    assert rows.as_set.dropna().tolist() == weighed


def test_a_new_search_keeps_away_from_pending_designs(tmp_path):
    problem = mf.Simulation(None, dict.fromkeys("xy", mf.Real(0, 1)), minimize=["a", "b"])
    for day in range(13):
        with mf.Search(problem, journal=tmp_path / "j") as search:
            asked = search.ask(1 if day else 12)
            if not day:
                search.tell(
                    asked, [{"a": d["x"] + d["y"], "b": d["y"] ** 2 - d["x"]} for d in asked]
                )
    X = pd.DataFrame(search.pending).to_numpy()
    assert (np.abs(X[:, None] - X).max(axis=2) + np.eye(12)).min() > 0.02

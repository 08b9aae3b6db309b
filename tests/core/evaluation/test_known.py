"""Earlier work given as `known`: tables, and the journal from before a change."""

from pathlib import Path

import pandas as pd
import pytest

import moframe as mf
from black_boxes import VARIABLES, assert_same, bracket, logged, simulation, solve

JOURNAL = Path("run.jsonl")
BEST = {"width": 10, "ribs": 6, "material": "steel"}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(path=JOURNAL):
    return pd.read_json(path, lines=True, precise_float=True)


@pytest.mark.parametrize("form", ["frame", "records", "csv", "german", "xlsx", "parquet", "two"])
@pytest.mark.unrepeatable
def test_known_outputs_are_free(form):
    earlier = solve(simulation(limits={}), 60, points=100)
    frame = earlier.to_frame()
    Path("csv").write_bytes(earlier.to_csv())
    untidy = frame.rename(columns={"mass": " Mass", "width": "WIDTH"}).assign(note="größer")
    Path("german").write_text("Versuche\n" + untidy.to_csv(sep=";", decimal=","), "cp1252")
    known = {"frame": frame, "records": frame.to_dict("records"), "two": [earlier[:3], frame[3:]]}
    if form in ("xlsx", "parquet"):
        known[form] = f"lab.{form}"
        untidy = untidy.replace("=oak", "'=oak")
        (untidy.to_excel if form == "xlsx" else untidy.to_parquet)(known[form])
    calls = []
    poor = logged(calls, lambda **_: {"mass": 100, "life": 0})
    front = solve(simulation(poor, limits={}), 1, known=known.get(form, form), points=100)
    assert len(calls) == front.evaluations == 1
    assert pytest.approx(earlier.X, rel=1e-15 if form == "xlsx" else 0, abs=0) == front.X


def test_designs_that_lack_an_output_are_evaluated_first():
    calls, earlier = [], solve(simulation(), seed=5)
    problem = simulation(logged(calls))
    front = solve(problem, 40, known=earlier.to_frame().drop(columns="stress"))
    assert all(problem.unpack(x) in calls[: len(earlier)] for x in earlier.X)
    assert len(calls) == front.evaluations == 40
    front = mf.solve(simulation(), "nsga2", points=4, max_evaluations=9, known=[BEST])
    assert problem.unpack(front.X[-1]) == BEST


def test_known_designs_outside_the_bounds_do_not_reach_the_front():
    known = [BEST | {"width": 11, "mass": 0, "life": 1e9, "stress": 0}, BEST | {"ribs": 9}]
    with pytest.warns(mf.MoframeWarning, match="2 known designs.*row 0: 'width' is 11.0"):
        assert_same(solve(simulation(), known=known), solve(simulation()))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("width,ribs,material\n2,1,alu\n\n2,1.5,alu", "line 4: 'ribs' must be a whole number"),
        ("width,ribs,material\n2,1,stel", "line 2: There is no material 'stel'; did you mean"),
        ("width,ribs,material\n,1,alu", "line 2: 'width' is empty"),
        ("width,ribs,material,mass\n2,1,alu,heavy", "line 2: 'mass' must be a number, not 'heavy'"),
        ("wide,ribs,material\n2,1,alu", "no column 'width', only 'wide'"),
        ("width,ribs,material\n2,5,1,alu", "Line 2 of known.csv has 4 cells.*give a DataFrame.$"),
        ("width,ribs,ribs\n2,5,1", "More than one column of known.csv is named 'ribs'"),
    ],
)
def test_a_bad_table_is_named_by_row_and_column(text, message):
    Path("known.csv").write_text(text)
    with pytest.raises(mf.InputError, match=message):
        solve(simulation(), known="known.csv")


def test_an_output_under_another_name_is_mentioned():
    known = [BEST | {"weight": 93.6, "life": 79.4, "stress": 50}]
    with pytest.warns(mf.MoframeWarning, match="no 'mass'.* its column 'weight'"):
        solve(simulation(), 4, known=known)


def designs_in(rows):
    return rows[list(VARIABLES)].to_dict("records")


def after(change, budget=4, **options):
    """The new journal of a changed problem, and the old front."""
    old = solve(simulation(), 60, journal=JOURNAL, points=100)
    solve(change, budget, known=JOURNAL, journal="new.jsonl", **options)
    return table("new.jsonl"), designs_in(old.to_frame())


def test_wider_bounds_keep_all_work_through_any_number_of_journals():
    def wider(most):
        return simulation(variables=VARIABLES | {"ribs": mf.Integer(0, most)})

    rows, _ = after(wider(7))
    assert rows.status.value_counts().to_dict() == {"known": 60, "ok": 4}
    again = [solve(wider(7), 4, journal="new.jsonl", known=known) for known in (JOURNAL, None)]
    assert_same(*again)
    solve(wider(7), 4, journal="new.jsonl", known="new.jsonl")
    assert len(table("new.jsonl")) == 64
    solve(wider(8), 4, known="new.jsonl", journal="third.jsonl")
    assert (table("third.jsonl").status == "known").sum() == 64


def test_a_narrower_choice_leaves_only_the_other_options_out():
    narrower = simulation(variables=VARIABLES | {"material": mf.Choice(["alu", "steel"])})
    with pytest.warns(mf.MoframeWarning, match="Left out .* no material '=oak'"):
        rows, _ = after(narrower)
    assert designs_in(rows.query("status == 'known'")) == designs_in(
        table().query("material != '=oak'")
    )


@pytest.mark.parametrize("ribs", [{}, {"ribs": mf.Integer(3, 3)}])
def test_a_fixed_variable_keeps_the_outputs_at_its_value(ribs):
    variables = {name: kind for name, kind in VARIABLES.items() if name != "ribs"} | ribs
    fixed = simulation(lambda width, material, ribs=3: bracket(width, ribs, material), variables)
    with pytest.warns(mf.MoframeWarning, match="other values of 'ribs'"):
        rows, _ = after(fixed)
    assert rows.query("status == 'known'").mass.tolist() == table().query("ribs == 3").mass.tolist()
    assert set(rows.width) <= set(table().width)


def coated(width, ribs, material, coat=0.5):
    return bracket(width, ribs, material) | {
        "mass": bracket(width, ribs, material)["mass"] + coat - 0.5
    }


def test_a_new_variable_had_its_default_which_a_check_confirms():
    rows, _ = after(simulation(coated, VARIABLES | {"coat": mf.Real(0, 2)}))
    assert rows.query("status == 'known'").coat.tolist() == [0.5] * 60
    assert (rows.status == "ok").sum() == 4


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"run": lambda **d: coated(**d, coat=1)}, "no longer hold"),
        ({"start": {"coat": 1}}, "no longer hold"),
        ({}, "does not say what 'coat' was"),
    ],
)
def test_outputs_that_do_not_hold_give_way_to_new_calls_on_the_old_front(changes, message):
    posed = {"run": lambda **d: coated(**d), "variables": VARIABLES | {"coat": mf.Real(0, 2)}}
    with pytest.warns(mf.MoframeWarning, match=message):
        rows, front = after(simulation(**(changes if "run" in changes else posed | changes)), 8)
    assert set(rows.status) == {"ok"}
    assert all(design in front for design in designs_in(rows)[5:])


def test_a_new_output_is_measured_on_the_old_front_from_its_ends():
    limits = {"stress": (None, 250), "heat": (None, 1)}
    rows, front = after(simulation(lambda **d: bracket(**d) | {"heat": 0}, limits=limits), 6)
    paid = designs_in(rows.query("status == 'ok'"))
    assert paid[:2] == [front[0], front[-1]]
    assert all(design in front for design in paid)


def test_outputs_that_are_kept_are_doubted_as_any_other():
    solve(simulation(), journal=JOURNAL)
    mf.Search(simulation(None), known=JOURNAL, journal="new.jsonl").close()
    assert table("new.jsonl").mesh.tolist() == table().mesh.tolist()
    with pytest.raises(mf.InputError, match="mass was"):
        solve(simulation(lambda **design: coated(**design, coat=1)), journal="new.jsonl")


def test_a_variable_that_no_longer_exists_in_a_design_is_fixed_there():
    def posed(**when):
        return simulation(coated, VARIABLES | {"coat": mf.Real(1, 2, **when)})

    solve(posed(), journal=JOURNAL)
    with pytest.warns(mf.MoframeWarning, match="other values of 'coat'"):
        solve(posed(when={"material": "steel"}), 4, known=JOURNAL, journal="new.jsonl")
    assert set(table("new.jsonl").query("status == 'known'").material) == {"steel"}


@pytest.mark.unrepeatable
def test_a_check_that_fails_is_no_verdict():
    def run(**design):
        if failures:
            raise failures.pop()
        return bracket(**design)

    failures, options = [OSError("no licence")] * 2, {"known": JOURNAL, "journal": "new.jsonl"}
    solve(simulation(), journal=JOURNAL)
    with pytest.warns(mf.MoframeWarning) as caught:
        solve(simulation(run), 6, **options)
    assert "could not be checked" in str(caught[0].message)
    with pytest.warns(mf.MoframeWarning, match="2 of 16 evaluations failed"):
        solve(simulation(run), 16, **options)
    assert (table("new.jsonl").status == "known").sum() >= 20

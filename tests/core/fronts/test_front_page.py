"""The page of a front, in Chromium, with real clicks, keys and touches."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import moframe as mf

pytestmark = pytest.mark.slow
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
HOSTILE = '<a href="x">=1</a></script><img src=x>'
WIDE, PHONE = {"width": 1300, "height": 1500}, {"width": 390, "height": 800}
DRAWN = "body[data-ready] #views:not([aria-busy])"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not CHROMIUM:
        pytest.skip("it needs chromium on the PATH")
    no_hosts = "--host-resolver-rules=MAP * ~NOTFOUND"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[no_hosts])


@pytest.fixture
def show(browser, tmp_path):
    """It fails the test if the page has an error, or asks for anything but itself."""
    pages, complaints = [], []

    def open_page(front, viewport=WIDE, chosen=None, **options):
        page = browser.new_page(viewport=viewport, offline=True, **options)
        pages.append(page)
        page.set_default_timeout(300_000)
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda said: said.type == "error" and complaints.append(said.text))
        page.on("request", lambda r: r.url.startswith(("file", "blob")) or complaints.append(r.url))
        (tmp_path / "front.html").write_bytes(front.report(chosen=chosen))
        page.goto((tmp_path / "front.html").as_uri())
        page.wait_for_selector(DRAWN)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not complaints


@pytest.fixture(scope="module")
def front():
    def run(width, material):
        density = 3 if material == "=steel, hard" else 1
        return {"mass": density * width, HOSTILE: (density * width) ** 0.5, "stress": 500 / width}

    variables = {"width": mf.Real(1, 10), "material": mf.Choice(["=steel, hard", "<i>alu</i>"])}
    goals = {"minimize": ["mass"], "maximize": [HOSTILE], "limits": {"stress": (None, 250)}}
    return mf.solve(mf.Simulation(run, variables, **goals), points=20, max_evaluations=200)


def centre(locator):
    box = locator.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=6)
    page.mouse.up()


def column(page, place):
    page.wait_for_selector(DRAWN)
    return page.locator(f"#table tbody td:nth-child({place})").all_text_contents()


def listed_points(page):
    return list(map(int, column(page, 1)))


def enter(page, label, text):
    """It leaves the focus in the field, and does not press Enter."""
    page.get_by_label(label).click()
    page.keyboard.press("Control+a")
    page.keyboard.type(str(text))
    page.wait_for_selector(DRAWN)


def chosen_point(page):
    return int(re.match(r"Point (\d+)", page.inner_text("#chosen"))[1])


def marked(page):
    return page.locator("#design tr.active td:first-child").all_text_contents()


def given(F, X, objective_names, variable_names):
    none = np.zeros(len(objective_names))
    points = [
        mf.Point(x, f, mf.Status.CONVERGED, none, none + np.inf, None, 0, 0, "")
        for f, x in zip(F, X, strict=True)
    ]
    return mf.Front.of(points, objective_names, variable_names, "test")


def axis(page, k):
    """Where a parallel axis is: across, its top, and its height."""
    area = page.locator("#parallel").bounding_box()
    return centre(page.locator("#names span").nth(k))[0], area["y"], area["height"]


def exported(page):
    with page.expect_download() as download:
        page.click("#export")
    return Path(download.value.path())


def test_a_click_chooses_a_design_and_shows_its_limits(show, front):
    page = show(front)
    assert page.inner_text("#chosen").startswith(f"Point {front.select().row + 1}: the knee")
    page.mouse.click(*centre(page.locator("#scatter .point").nth(3)))
    page.locator("#chosen", has_text="Point 4:").wait_for()
    assert f"{front[3]['stress']:.5g}" in page.inner_text("#design")
    page.click("#table tbody tr:first-child")
    assert page.inner_text("#chosen").startswith("Point 1:")
    assert "≤ 250" in page.inner_text("#design")
    assert "1 to 10" in page.inner_text("#design")


def test_a_box_narrows_every_view_and_the_export(show, front):
    page = show(front)
    first, last = (centre(page.locator("#scatter .point").nth(i)) for i in (5, 11))
    drag(page, first + np.array([-5, 5]), last + np.array([5, -5]))
    page.locator("#count", has_text="7 of 20").wait_for()
    assert listed_points(page) == list(range(6, 13))
    shapes = page.evaluate("document.getElementById('parallel').layout.shapes")
    assert [shape.get("path", "").count("M") for shape in shapes] == [13, 7, 1, 0, 0]
    assert len(front.where(eval(page.inner_text("#within").removeprefix("within=")))) == 7
    Path(expected := exported(page).with_suffix(".ours")).write_bytes(front[5:12].to_csv())
    pd.testing.assert_frame_equal(
        pd.read_csv(exported(page)), pd.read_csv(expected), check_dtype=False
    )
    page.click("#reset")
    assert len(listed_points(page)) == 20


def test_a_brush_on_an_axis_and_typed_limits_narrow_the_scatter_plot(show, front):
    page = show(front)
    x, top, height = axis(page, 0)
    drag(page, (x, top + 0.7 * height), (x, top + 0.3 * height))
    page.locator("#again").wait_for()
    sides = [float(page.get_by_label(f"mass {side}").input_value()) for side in ("from", "to")]
    assert 0 < len(listed_points(page)) == len(front.where(mass=sides)) < 20
    page.get_by_label("mass from").fill("")
    page.keyboard.press("Enter")
    assert listed_points(page) == list(range(1, len(front.where(mass=(None, sides[1]))) + 1))
    blue = page.evaluate("document.getElementById('scatter').data.at(-2).customdata")
    assert blue == [point - 1 for point in listed_points(page)]
    page.mouse.click(x, top + height / 2)
    assert len(listed_points(page)) == 20


def test_the_table_sorts_and_names_stay_text(show, front):
    page = show(front)
    for _ in range(2):
        page.click("#table th >> text=width")
    assert (
        front["width"][np.array(listed_points(page)) - 1].tolist() == sorted(front["width"])[::-1]
    )
    page.select_option("#across", label="material")
    page.wait_for_selector(DRAWN)
    assert page.locator("a[href=x], img, #scatter i, #table i").count() == 0
    assert HOSTILE in page.text_content("#scatter .ytitle")
    assert "<i>alu</i>" in page.text_content("#scatter")


@pytest.mark.parametrize("n_obj", [2, 3])
def test_a_proved_front_has_its_error_band(show, n_obj):
    centres = np.eye(n_obj)
    problem = mf.FunctionProblem(
        lambda x: ((x - centres) ** 2).sum(axis=1), n_obj, n_obj=n_obj,
        gradients=lambda x: 2 * (x - centres), convex=True, lower=-1, upper=2,
    )  # fmt: skip
    proved = mf.solve(problem, points=6)
    page = show(proved)
    for place in ("#scatter .legend", ".lead"):
        percent = float(re.search(r"within ([\d.]+)%", page.text_content(place))[1])
        assert 1 <= percent / (100 * proved.error_bound) <= 1.1
    assert "1 of f1 trades against about 1 of f2" in page.inner_text("#design")


def test_five_thousand_points_of_ten_objectives(show):
    F = np.abs(np.random.default_rng(0).normal(size=(5000, 10)))
    F /= np.linalg.norm(F, axis=1, keepdims=True)
    F = F.round(4)  # as the page shows them
    page = show(front := given(F, F[:, :3], [f"f{i}" for i in range(10)], list("abc")))
    page.get_by_label("f7 to").fill("0.25")
    page.keyboard.press("Enter")
    assert len(listed_points(page)) == 100
    assert len(pd.read_csv(exported(page))) == (front.F[:, 7] <= 0.25).sum() > 2000


def test_both_commands_write_the_page(moframe):
    moframe("solve", "pymoo:bnh", "--max-evaluations", 50)
    written = Path("results/front.html").read_text("utf-8")
    Path("results/front.html").unlink()
    assert moframe("show", "results/front.npz").out == f"Wrote {Path('results/front.html')}\n"
    assert Path("results/front.html").read_text("utf-8") == written.replace(
        "pymoo:bnh", "front.npz"
    )
    assert "overwrite" in moframe("show", "results/front.npz", "--out", "results/front.npz").err
    assert b"0 points" in mf.load("results/front.npz")[:0].report()


def test_a_limit_on_a_variable_shows_and_can_be_cleared(show, front):
    page = show(front)
    x, top, height = axis(page, -1)
    drag(page, (x, top + 0.6 * height), (x, top + 0.3 * height))
    page.locator("#filters button").wait_for()
    assert len(listed_points(page)) < 20
    page.click("#filters button")
    assert len(listed_points(page)) == 20


def test_a_limit_that_a_design_is_on_is_marked_with_a_legend(show, tmp_path):
    problem = mf.FunctionProblem(
        [lambda x: x[0], lambda x: x[1]], 2, lower=0, upper=1e9, start=[100, 100], convex=True,
        inequalities=[lambda x: 26**2 / x[0] - x[1], lambda x: x[0] - 100, lambda x: x[1] - 100],
    )  # fmt: skip
    mf.solve(problem, points=5).save(tmp_path / "front.npz")
    page = show(mf.load(tmp_path / "front.npz"))
    assert marked(page) == ["inequality 1"]  # and no variable, though 26 is little beside 1e9
    assert "marks a limit or bound" in page.inner_text("#design")
    page.click("#table tbody tr:first-child")
    assert marked(page) == ["inequality 1", "inequality 3"]
    assert page.locator("#table td.active").count() == 5 + 2


def test_any_part_of_a_large_model_is_found_and_active_limits_come_first(show):
    n, m = 2000, 600
    limits = np.where(np.arange(m) < 550, 2.0, 0.5)  # only the last 50 can be reached
    worth = np.array([-np.ones(n), np.linspace(1, 2, n)[::-1]])
    model = mf.get_problem("linear", C=worth, A_ub=np.eye(m, n), b_ub=limits, lower=0, upper=1)
    front = mf.solve(model, points=4)
    page = show(front)
    page.click("#table tbody tr:first-child")
    names = page.locator("#design h3:text('Limits') + table td:first-child").all_text_contents()
    assert names[:51] == [*(f"A_ub[{i}]" for i in range(550, 600)), "A_ub[0]"]
    assert "A_ub[550]" in page.text_content("#table thead")
    page.get_by_text("Show all 600").click()
    assert "A_ub[549]" in page.text_content("#design")
    page.click("#table tbody tr:last-child")  # where every variable is 0
    enter(page, "Find a variable or a limit", last := front.variable_names[-1])
    assert page.locator("#design td").all_text_contents() == [last, "0", "", "0 to 1"]
    assert column(page, 4)[0] == "1"
    page.select_option("#across", label=last)
    assert pd.read_csv(exported(page)).shape == (4, 3 + n + m)


def test_numbers_sort_by_value_and_other_options_as_they_were_listed(show):
    sizes, grades = [0.5, 0.25, 0.125, 1.5, 1.25], ["low", "medium", "high"]

    def run(size, grade):
        return {"a": (a := sizes.index(size) + 5 * grades.index(grade)), "b": -a}

    variables = {"size": mf.Choice(sizes), "grade": mf.Choice(grades, ordered=True)}
    page = show(front := mf.solve(mf.Simulation(run, variables, minimize=["a", "b"])))
    page.click("#table th >> text=size")
    assert list(map(float, column(page, 4))) == sorted(3 * sizes)
    assert pd.read_csv(exported(page))["size"].tolist() == sorted(3 * sizes)
    assert front["size"][np.array(listed_points(page)) - 1].tolist() == sorted(3 * sizes)
    page.click("#table th >> text=grade")
    assert column(page, 5) == np.repeat(grades, 5).tolist()


def test_absent_variables_are_blank_and_further_columns_are_shown(show):
    def run(kind, level, gamma=0):
        return {"a": (a := level + gamma + 10 * (kind == "rbf")), "b": -a}

    variables = {
        "kind": mf.Choice(["linear", "rbf"]),
        "level": mf.Integer(1, 2),
        "gamma": mf.Real(0.1, 0.2, step=0.1, when={"kind": ["rbf"]}),
    }
    front = mf.solve(mf.Simulation(run, variables, minimize=["a", "b"]))
    page = show(front := front.with_columns({"score": [np.nan, 2, 3, 4, 5, 6]}))
    assert exported(page).read_text().splitlines()[1] == "1,-1,converged,linear,1,,"
    page.click("#table tbody tr:first-child")
    assert "gamma" not in page.inner_text("#design")
    page.click("#table th >> text=gamma")
    assert column(page, 7) == ["0.1", "0.1", "0.2", "0.2", "", ""]
    page.click("#table tbody tr:first-child")
    assert re.search(r"score\s+3.*gamma\s+0.1\s+0.1 to 0.2", page.inner_text("#design"), re.S)
    x, top, height = axis(page, 5)
    drag(page, (x, top + 0.5 * height), (x, top + 0.99 * height))
    assert listed_points(page) == [3, 5]


def test_it_opens_on_a_given_point_and_further_columns_come_before_the_variables(show):
    F = np.column_stack([np.arange(9.0), (9 - np.arange(9.0)) ** 2])
    front = given(F, np.tile(F, 25), ["a", "b"], [f"x{j}" for j in range(50)])
    front = front.with_columns({"error": [9, 8, 7, 6, 5, 4, 3, 1, 2]})
    page = show(front, chosen=front.where(error=1)[0])
    assert chosen_point(page) == 8
    assert re.search(r"Further values\s+error\s+1\s", page.inner_text("#design"))
    assert page.locator("#names span").all_text_contents() == ["a (min)", "b (min)", "error"]
    enter(page, "error to", 3)
    assert (listed_points(page), column(page, 4)) == ([7, 8, 9], ["3", "1", "2"])
    for stranger in (front[0], 3):
        with pytest.raises(mf.InputError, match="a point of this front"):
            front[1:].report(chosen=stranger)


def test_a_typed_limit_holds_through_boxes_and_costs_no_click(show, front):
    page = show(front)
    dots = [centre(dot) for dot in page.locator("#scatter .point").all()]
    enter(page, "mass to", (front["mass"][8] + front["mass"][9]) / 2)
    for first, last in [(5, 11), (2, 14)]:  # the second box replaces the first
        drag(page, dots[first] + [-5, 5], dots[last] + [5, -5])
        page.locator("#count", has_text=f"{9 - first} of 20").wait_for()
        assert listed_points(page) == list(range(first + 1, 10))
    enter(page, "mass from", (front["mass"][3] + front["mass"][4]) / 2)
    page.mouse.click(*centre(page.locator("#table tbody tr").last))
    assert (chosen_point(page), listed_points(page)) == (9, [5, 6, 7, 8, 9])


def test_a_limit_takes_in_the_value_that_is_shown(show):
    F = np.array([[1 / 3, 3], [2 / 3, 2], [5 / 3, 1]])  # shown as 0.33333, 0.66667 and 1.6667
    page = show(front := given(F, F, ["a", "b"], ["x", "y"]))
    enter(page, "a to", "0.33333")
    assert listed_points(page) == [1]
    assert len(front.where(eval(page.inner_text("#within").removeprefix("within=")))) == 1
    enter(page, "a from", "0.66667")
    assert (listed_points(page), page.inner_text("#design")) == ([], "")
    assert page.inner_text("#chosen") == "No design meets these limits"
    assert page.evaluate("document.getElementById('scatter').data.at(-1).x") == []
    enter(page, "a to", "0.66667")
    assert (listed_points(page), chosen_point(page)) == ([2], 2)


def test_the_keyboard_alone_chooses_a_row(show):
    F = np.column_stack([np.arange(130.0), -np.arange(130.0)])
    page = show(given(F, F, ["a", "b"], ["x", "y"]))
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.matches('#table tbody tr')"):
            break
    for key, point in [
        ("Home", 1),
        ("ArrowUp", 1),
        ("ArrowDown", 2),
        ("End", 100),
        ("ArrowDown", 101),
    ]:
        page.keyboard.press(key)
        assert chosen_point(page) == point
        assert page.inner_text("tr[aria-current]:focus td") == str(point)


@pytest.fixture(scope="module")
def wordy():
    F = np.column_stack([np.arange(30.0), (30 - np.arange(30.0)) ** 2])
    names = [f"thickness_of_the_{part}_plate_in_millimetres" for part in ("upper", "lower")]
    names.append("plant.secondStage.outletPressure")
    return given(F, F[:, [0, 1, 0]], ["annual cost of operation", "emissions"], names)


@pytest.mark.parametrize("viewport", [WIDE, PHONE], ids=["wide", "phone"])
def test_long_names_are_read_in_full_and_in_whole_words(show, wordy, viewport):
    page = show(wordy, viewport)
    assert page.locator("#names span").all_text_contents()[2:] == list(wordy.variable_names)
    broken_words = """[...document.querySelectorAll("#names span, #design td, #table th button")]
        .flatMap((cell) => [...cell.childNodes])
        .filter((part) => part.data && !part.data.includes(" "))
        .filter((word) => {
            const range = new Range();
            range.selectNode(word);
            return new Set([...range.getClientRects()].map((box) => box.top)).size > 1;
        }).map((word) => word.data)"""
    assert page.evaluate(broken_words) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]


@pytest.mark.parametrize("viewport", [WIDE, PHONE], ids=["wide", "phone"])
def test_long_options_numbers_and_titles_are_not_cut_off(show, viewport):
    grades = [
        f"stainless steel of grade {grade}, annealed and then polished" for grade in (304, 316)
    ]
    cost = "total cost of ownership over the whole life of the plant, in $ and not k$"

    def run(grade, count):
        return {cost: -1234567.4 - (n := count + 3 * grades.index(grade)), "mass": 1e-6 * n}

    variables = {"grade": mf.Choice(grades), "count": mf.Integer(1, 3)}
    page = show(mf.solve(mf.Simulation(run, variables, minimize=[cost, "mass"])), viewport)
    outside = """([parts, frame]) => [...document.querySelectorAll(parts)].filter((part) => {
        const [a, b] = [part, part.closest(frame)].map((node) => node.getBoundingClientRect());
        return a.left < b.left || a.right > b.right + 1;
    }).map((part) => part.textContent)"""
    framed = {"#design td": "aside", ".xtitle": "#scatter", "#parallel text": ".parallel"}
    for parts, frame in framed.items():
        assert page.locator(parts).count() > 0
        assert page.evaluate(outside, [parts, frame]) == []
    assert page.text_content("#scatter .xtitle") == f"{cost} (min)"
    assert page.locator("#parallel .y3tick text").all_text_contents() == ["…304,…", "…316,…"]
    assert page.locator("#parallel .y4tick text").all_text_contents() == ["1", "2", "3"]
    assert (column(page, 2)[0], column(page, 3)[0]) == ("-1234573.4", "6e-6")


def test_values_over_many_decades_get_a_logarithmic_axis(show):
    F = np.column_stack([np.arange(7.0), 1234567.4 * -np.arange(7.0)])
    page = show(given(F, 10 ** (F[:, :1] - 3), ["a", "b"], ["rate"]))
    assert column(page, 3)[1] == "-1234567"
    x, top, height = axis(page, 2)
    drag(page, (x, top + 0.72 * height), (x, top + 0.42 * height))
    assert listed_points(page) == [3, 4]
    page.click("#reset")
    page.select_option("#across", label="rate")
    page.wait_for_selector(DRAWN)
    page.locator("#scatter").scroll_into_view_if_needed()
    dots = np.array([centre(dot) for dot in page.locator("#scatter .point").all()[:7]])
    assert np.diff(dots[:, 0]) == pytest.approx(dots[1, 0] - dots[0, 0], abs=1)
    drag(page, dots[1] + [-9, -9], dots[3] + [9, 9])
    page.locator("#count", has_text="3 of 7").wait_for()
    assert listed_points(page) == [2, 3, 4]


def test_an_exact_front_is_drawn_as_a_line_and_a_share_is_not_lost_beside_a_billion(show):
    C = [[1, 0, 1], [0, 0, -1]]
    model = mf.get_problem(
        "linear", C=C, A_eq=np.eye(2, 3), b_eq=[0.4, 1e9], lower=0, upper=[np.inf, np.inf, 1]
    )
    page = show(mf.solve(model, points="all"))
    assert "The front is exact" in page.inner_text(".lead")
    assert page.text_content("#scatter .legend") == "exact front"
    assert page.locator("#scatter .scatterlayer .js-line").count() == 1
    assert marked(page) == ["x3"]


def test_estimates_say_what_their_errors_are(show):
    rng = np.random.default_rng(0)

    def run(level):
        return {"cost": level, "yield": 10 * level + rng.normal()}

    goals = {"minimize": ["cost"], "maximize": ["yield"], "noisy": True}
    noisy = mf.solve(mf.Simulation(run, {"level": mf.Integer(1, 3)}, **goals), max_evaluations=12)
    page = show(noisy)
    page.click("#table tbody tr:first-child")
    error = float(re.search(r"±\s([\d.]+)", design := page.inner_text("#design"))[1])
    assert error == pytest.approx(noisy.standard_errors[0, 1], rel=0.05)
    assert "± is one standard error" in design
    assert page.text_content("#scatter .legend") == "± 2 standard errors"


def test_the_table_follows_a_click_and_prefers_variables_that_vary(show):
    F = np.column_stack([np.arange(40.0), -np.arange(40.0)])
    page = show(given(F, np.pad(F, [(0, 0), (60, 0)]), ["a", "b"], [f"x{j}" for j in range(62)]))
    assert page.locator("#table th").all_text_contents()[-2:] == ["x60", "x61"]
    page.mouse.click(*centre(page.locator("#scatter .point").nth(37)))
    page.locator("#chosen", has_text="Point 38:").wait_for()
    frame = page.locator(".rows").bounding_box()
    assert 0 < centre(page.locator("tr[aria-current]"))[1] - frame["y"] < frame["height"]
    assert page.evaluate("scrollY") == 0


def test_on_a_phone_a_swipe_scrolls_and_a_tap_shows_its_design(show, wordy):
    page = show(wordy, PHONE, has_touch=True, is_mobile=True)
    screen = page.context.new_cdp_session(page)

    def design_is_in_view():
        box = page.locator("#design tr").first.bounding_box()
        return 0 <= box["y"] <= PHONE["height"] - box["height"]

    page.touchscreen.tap(*centre(page.locator("#scatter .point").nth(2)))
    page.locator("#chosen", has_text="Point 3:").wait_for()
    assert design_is_in_view()
    page.locator("#table tbody tr:nth-child(7) td:first-child").tap()
    page.locator("#chosen", has_text="Point 7:").wait_for()
    assert design_is_in_view()
    for plot in ("#scatter", "#parallel"):  # last, as a tap would only stop the page from gliding
        before = page.locator(plot).evaluate("(plot) => (plot.scrollIntoView(), scrollY)")
        for kind, y in [("Start", 220), *(("Move", y) for y in range(200, 80, -20)), ("End", None)]:
            fingers = [{"x": 100 + y / 5, "y": y}] if y else []
            screen.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers}
            )
        page.wait_for_function("(before) => scrollY > before + 50", arg=before)
        assert len(listed_points(page)) == 30


def test_the_page_follows_the_system_into_the_dark(show, front):
    page = show(front)

    contrast = """([text, style, sign]) => {
        const brightness = (selector, style) => getComputedStyle(document.querySelector(selector))[
            style].match(/\\d+/g).slice(0, 3).reduce((sum, part) => sum + part / 3, 0);
        return sign * (brightness("body", "backgroundColor") - brightness(text, style)) > 150;
    }"""
    texts = {"h1": "color", "#scatter .xtitle": "fill", "#parallel .ytick text": "fill"}
    for scheme, sign in [("light", 1), ("dark", -1)]:
        page.emulate_media(color_scheme=scheme)
        for text, style in texts.items():  # the plots are drawn again a frame or two later
            assert page.wait_for_function(contrast, arg=[text, style, sign]).json_value()

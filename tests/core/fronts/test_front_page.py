"""The page of a front, in Chromium, with real clicks."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import moframe as mf

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="it needs Chromium on the PATH")
HOSTILE = '<a href="x">=1</a></script><img src=x>'


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def show(browser, tmp_path):
    """It fails the test if the page has an error, or asks for anything but itself."""
    page, complaints = browser.new_page(viewport={"width": 1300, "height": 1500}, offline=True), []
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.on("request", lambda r: r.url.startswith(("file", "blob")) or complaints.append(r.url))

    def open_page(front):
        (tmp_path / "front.html").write_bytes(front.report())
        page.goto((tmp_path / "front.html").as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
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


def listed_points(page):
    return [int(text) for text in page.locator("#table tbody td:first-child").all_inner_texts()]


def exported(page):
    with page.expect_download() as download:
        page.click("#export")
    return Path(download.value.path())


def test_a_click_chooses_a_design_and_shows_its_limits(show, front):
    page = show(front)
    assert page.inner_text("#chosen").startswith(f"Point {front.select().row + 1}: the knee")
    page.mouse.click(*centre(page.locator("#scatter .point").nth(3)), delay=50)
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
    box = page.locator("#parallel").bounding_box()
    x, top, height = box["x"] + 75, box["y"], box["height"]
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
    assert f"within {proved.error_bound:.1e}" in page.text_content("#scatter .legend")
    assert "1 of f1 trades against about 1 of f2" in page.inner_text("#design")


def test_five_thousand_points_of_ten_objectives(show):
    F = np.abs(np.random.default_rng(0).normal(size=(5000, 10)))
    F /= np.linalg.norm(F, axis=1, keepdims=True)
    nothing = np.zeros(10)
    points = [
        mf.Point(f[:3], f, mf.Status.CONVERGED, nothing, nothing + np.inf, None, 0, 0, "")
        for f in F
    ]
    page = show(mf.Front.of(points, [f"f{i}" for i in range(10)], list("abc"), "test"))
    page.get_by_label("f7 to").fill("0.25")
    page.keyboard.press("Enter")
    assert len(listed_points(page)) == 100
    assert len(pd.read_csv(exported(page))) == (F[:, 7] <= 0.25).sum()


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
    box = page.locator("#parallel").bounding_box()
    x, top, height = box["x"] + box["width"] - 75, box["y"], box["height"]
    drag(page, (x, top + 0.6 * height), (x, top + 0.3 * height))
    page.locator("#filters button").wait_for()
    assert len(listed_points(page)) < 20
    page.click("#filters button")
    assert len(listed_points(page)) == 20

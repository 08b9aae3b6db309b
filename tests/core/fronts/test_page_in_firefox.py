"""A visit to the page in a stock Firefox, by the W3C's WebDriver BiDi.

Playwright, which runs the other tests in Chromium, keeps step only with its own build of Firefox.
"""

import json
import os
import shutil
import subprocess
import time
from itertools import count

import numpy as np
import pandas as pd
import pytest
from websockets.sync.client import connect

import moframe as mf

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
PATIENCE = 300  # seconds, after which a wait has failed
ARROW_DOWN = "\ue015"
DRAWN = "document.querySelector('body[data-ready] #views:not([aria-busy])') !== null"

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not FIREFOX, reason="it needs Firefox")]


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


class Tab:
    def __init__(self, socket):
        self.socket, self.ids, self.errors = socket, count(), []
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.create", type="tab")["context"]
        self.send("session.subscribe", events=["log.entryAdded"], contexts=[self.context])

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.ids), "method": method, "params": params}))
        while (answer := json.loads(self.socket.recv(PATIENCE)))["type"] == "event":
            if answer["params"]["level"] == "error":
                self.errors.append(answer["params"]["text"])
        assert answer["type"] == "success", answer
        return answer["result"]

    def evaluate(self, code):
        call = {"expression": f"JSON.stringify({code})", "awaitPromise": False}
        answer = self.send("script.evaluate", target={"context": self.context}, **call)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def open(self, path, width):
        viewport = {"width": width, "height": 1600}
        self.send("browsingContext.setViewport", context=self.context, viewport=viewport)
        self.send(
            "browsingContext.navigate", context=self.context, url=path.as_uri(), wait="complete"
        )

    def each(self, selector, code):
        """A JavaScript expression of `node`, for each match, once the page is drawn."""
        until(lambda: self.evaluate(DRAWN))
        return self.evaluate(f"[...document.querySelectorAll({selector!r})].map((node) => {code})")

    def texts(self, selector):
        return self.each(selector, "node.textContent")

    def centres(self, selector):
        boxes = self.each(selector, "node.getBoundingClientRect()")
        return np.array([[b["x"] + b["width"] / 2, b["y"] + b["height"] / 2] for b in boxes])

    def act(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self.send("input.performActions", context=self.context, actions=[source])

    def press(self, *path):
        """A click at one place, or a drag along several."""
        first, *rest = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in path)
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self.act("pointer", [first, down, *rest, up])

    def type(self, text):
        self.act("key", [{"type": kind, "value": k} for k in text for kind in ("keyDown", "keyUp")])


@pytest.fixture
def tab(tmp_path):
    preferences = {
        "network.dns.disabled": True,  # so it reaches no host
        "layout.css.prefers-color-scheme.content-override": 0,  # dark
        "browser.download.folderList": 2,
        "browser.download.dir": str(tmp_path),
        "browser.download.alwaysOpenPanel": False,
    }
    (profile := tmp_path / "profile").mkdir()
    lines = [f'user_pref("{name}", {json.dumps(value)});' for name, value in preferences.items()]
    (profile / "user.js").write_text("\n".join(lines))
    command = [FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(
        command, env=os.environ | {"HOME": str(tmp_path)}, stderr=subprocess.PIPE, text=True
    ) as firefox:
        try:
            address = next(line.split()[-1] for line in firefox.stderr if "BiDi listening" in line)
            options = {"proxy": None, "open_timeout": PATIENCE, "ping_interval": None}
            with connect(f"{address}/session", **options) as socket:
                yield Tab(socket)
        finally:
            firefox.kill()


def test_a_visit(tab, tmp_path):
    def run(plate_thickness):
        return {"mass": plate_thickness, "sag": 12 - plate_thickness, "load": plate_thickness / 3}

    goals = {"minimize": ["mass", "sag"], "limits": {"load": (None, 4)}}
    front = mf.solve(mf.Simulation(run, {"plate_thickness": mf.Integer(1, 12)}, **goals))
    (page := tmp_path / "front.html").write_bytes(front.report())

    def listed():
        return list(map(int, tab.texts("#table tbody td:first-child")))

    tab.open(page, width=1300)
    assert tab.each("body", "getComputedStyle(node).backgroundColor") == ["rgb(26, 26, 26)"]
    dots = tab.centres("#scatter .point")
    tab.press(dots[11])
    until(lambda: tab.texts("#chosen")[0].startswith("Point 12:"))
    assert tab.texts("#design .active .words") == ["load", "plate_thickness"]

    tab.press(tab.centres("#limits input")[1])
    tab.type("8")
    assert listed() == [1, 2, 3, 4, 5, 6, 7, 8]
    tab.press(*np.linspace(dots[2] - 9, dots[9] + 9, 6))
    until(lambda: listed() == [3, 4, 5, 6, 7, 8])
    x, y = tab.centres("#names span")[2, 0], tab.centres("#parallel")[0, 1]
    tab.press((x, y), (x, y + 70), (x, y + 150))  # the lower half of the axis
    assert listed() == [3, 4, 5, 6]

    tab.press(tab.centres("#table th button")[2])
    tab.press(tab.centres("#table tbody tr")[0])
    tab.type(ARROW_DOWN)
    assert listed() == [6, 5, 4, 3]
    assert tab.texts("tr[aria-current] td:first-child") == ["5"]

    tab.press(*tab.centres("#export"))
    export = tmp_path / "selection.csv"
    until(lambda: export.exists() and export.read_text().count("\n") == 5)
    expected = front.to_frame().iloc[[5, 4, 3, 2]].reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_csv(export), expected, check_dtype=False)

    tab.open(page, width=390)
    assert tab.each("html", "node.scrollWidth")[0] <= 390
    assert not tab.errors

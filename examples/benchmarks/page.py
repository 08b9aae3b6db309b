"""How quick a front's page is in headless Chromium without a GPU, up to the next drawn frame."""

import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

import moframe as mf
from timing import duration, header, row

NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def sphere(points: int, n_obj: int) -> mf.Front:
    F = np.abs(np.random.default_rng(0).normal(size=(points, n_obj)))
    F /= np.linalg.norm(F, axis=1, keepdims=True)
    none = np.zeros(n_obj)
    found = [mf.Point(f, f, mf.Status.CONVERGED, none, none + np.inf, None, 0, 0, "") for f in F]
    objectives, variables = ([f"{name}{j}" for j in range(n_obj)] for name in "fx")
    return mf.Front.of(found, objectives, variables, "sampling")


def timed(page: Page, action: Callable[[], object]) -> str:
    started = time.perf_counter()
    action()
    page.evaluate(NEXT_FRAME)
    return duration(time.perf_counter() - started)


def measure(page: Page, path: Path, front: mf.Front) -> list[str]:
    writing = timed(page, lambda: path.write_bytes(front.report()))
    opening = timed(page, lambda: page.goto(path.as_uri()))
    page.get_by_label("f1 to").fill("0.3")
    narrowing = timed(page, lambda: page.keyboard.press("Enter"))
    choosing = timed(page, lambda: page.locator("#table tbody tr").first.dispatch_event("click"))
    return [writing, f"{path.stat().st_size / 1e6:.1f} MB", opening, narrowing, choosing]


if __name__ == "__main__":
    header("Points × objectives", "`report()`", "Size", "Opening", "Narrowing", "Choosing a point")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for size in [(50, 2), (5000, 10)]:
            row("{:,} × {}".format(*size), *measure(page, Path(folder, "f.html"), sphere(*size)))

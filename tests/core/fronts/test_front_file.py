"""A front's file opens as it was saved, or is refused."""

import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import moframe as mf
from moframe.fronts.point import FIELDS
from references import ROOT

SAVED = ROOT / "tests/data/front-v1.npz"
RUN = ROOT / "tests/data/study-v1/runs/3c047be2aaf67cc20c84b79f.npz"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "front.npz"


def facts(front):
    """All that a front holds, in a form that compares exactly."""
    parts = vars(front.labels) | vars(front.guarantee) | vars(front.provenance)
    parts |= {f"point_{name}": getattr(front.points, name) for name in FIELDS}
    parts |= {"order": front.order, "choices": front.choice_labels}
    return {
        name: (part.shape, part.tolist()) if isinstance(part, np.ndarray) else part
        for name, part in parts.items()
    }


def opened(path, content):
    path.write_bytes(content)
    try:
        return facts(mf.load(path))
    except mf.InputError as error:
        return str(error)


def rewritten(header=(), **changes):
    """A well-formed archive with other arrays or header values. None drops one."""
    with np.load(SAVED) as archive:
        arrays = dict(archive) | changes
    content = json.loads(arrays["header"].tobytes()) | dict(header)
    text = json.dumps({key: value for key, value in content.items() if value is not None})
    arrays["header"], buffer = np.frombuffer(text.encode(), np.uint8), io.BytesIO()
    np.savez(buffer, **{name: array for name, array in arrays.items() if array is not None})
    return buffer.getvalue()


@pytest.mark.parametrize("mask", [0x01, 0xFF])
def test_no_damaged_byte_changes_the_front(path, mask):
    whole, expected = SAVED.read_bytes(), facts(mf.load(SAVED))
    for i, byte in enumerate(whole):
        found = opened(path, whole[:i] + bytes([byte ^ mask]) + whole[i + 1 :])
        assert found == expected or "is damaged" in found, i


def test_every_truncation_is_refused(path):
    whole = SAVED.read_bytes()
    assert all("is damaged" in opened(path, whole[:size]) for size in range(len(whole)))


@pytest.mark.parametrize(
    "offset", [8, 10, 28, 30, 32], ids=["flags", "method", "name", "extra", "comment"]
)
def test_no_value_in_the_directory_drops_a_member(path, offset):
    # The entry of `ranges` is next, so a length of just its size would swallow it.
    content, expected = bytearray(SAVED.read_bytes()), facts(mf.load(SAVED))
    i = content.rindex(b"PK\1\2", 0, content.rindex(b"planes.npy")) + offset
    for content[i] in range(256):
        found = opened(path, content)
        assert found == expected or "is damaged" in found, content[i]


@pytest.mark.parametrize(
    "changes",
    [
        *({"order": order} for order in ([0, 3], [-1], [1, 1], [0.0], [[0]], 0, [True], None)),
        *({"signs": signs} for signs in ([1], [1, 0], [1, np.nan], ["1", "1"], None)),
        *({"planes": planes} for planes in (np.ones((2, 2)), np.ones(3), 1.0, None)),
        *({"ranges": ranges} for ranges in ([1.0], [1, -1], [1, np.nan], [1j, 1])),
        {"ranges": None, "rangez": [1.0, 1.0]},
        *({"point_x": x} for x in (np.ones((3, 3)), np.ones((2, 2)), np.ones(3), [], None)),
        *({"point_f": np.ones((3, 2), kind)} for kind in (str, complex, bool, object)),
        *({"point_status": ["optimal", "optimal", last]} for last in ("unheard", "failed")),
        {"point_status": [0, 0, 0]},
        {"point_gap": np.ones((3, 1))},
        {"point_iterations": [1, 1, np.nan]},
        *({"header": {"messages": texts}} for texts in ("abc", [""], [1, 2, 3], None)),
        *({"header": {"objective_names": names}} for names in ("ab", ["a"], [1, 2])),
        *({"header": {"evaluations": count}} for count in ("3", -1, 1.5, True, None)),
        *({"header": {"version": version}} for version in ("1", 0, 0.5, True, None)),
        {"header": {"failures": -1}},
        {"header": {"partial": "no"}},
        {"header": {"solver": 1}},
    ],
)
def test_parts_that_disagree_are_refused(path, changes):
    assert "is damaged" in opened(path, rewritten(**changes))


@pytest.mark.parametrize("shape", [(10**12, 2), (10**30, 2), (3, 1)])
def test_a_claimed_shape_must_match_the_data(path, shape):
    buffer = io.BytesIO(rewritten(point_x=None))
    with zipfile.ZipFile(buffer, "a") as archive, archive.open("point_x.npy", "w") as file:
        claim = {"descr": "<f8", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, claim)
        file.write(bytes(48))
    assert "is damaged" in opened(path, buffer.getvalue())


@pytest.mark.parametrize("file", [SAVED, RUN])
def test_earlier_files_open_unchanged(file):
    front = mf.load(file)
    with np.load(file) as archive:
        assert ("ranges" in archive) == (front.ranges is not None)
        for name in set(archive) - {"header", "run.json"}:
            holder = front.points if name.startswith("point_") else front
            holder = front.guarantee if name == "planes" else holder
            array = getattr(holder, name.removeprefix("point_"))
            np.testing.assert_array_equal(array, archive[name], strict=True)
    assert front.failures == 0


def test_an_array_stored_by_columns_keeps_its_values(path):
    content = rewritten(point_x=np.asfortranarray(mf.load(SAVED).points.x))
    assert opened(path, content) == facts(mf.load(SAVED))


@pytest.mark.parametrize("points", [[], mf.load(SAVED).points[:0], mf.load(SAVED).points])
def test_a_front_and_its_count_of_failures_survive_saving(path, points):
    front = mf.Front.of(points, ["a", "b"], ["x", "y"], "test")
    front = replace(
        front,
        guarantee=replace(front.guarantee, planes=np.empty((0, 3))),
        provenance=replace(front.provenance, evaluations=9, failures=np.int64(2)),
    )
    front.save(path)
    assert facts(mf.load(path)) == facts(front)
    assert mf.load(path).failures == 2

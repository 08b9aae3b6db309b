"""Points along a front of two objectives that is made of pieces, each a straight line in x."""

import heapq

import numpy as np

import moframe as mf


def lengths_of(F: mf.Array) -> mf.Array:
    """Of the chords between corners, in units of the ranges."""
    return np.asarray(np.linalg.norm(np.diff(F, axis=0) / np.ptp(F, axis=0), axis=1))


def between_corners(lengths: mf.Array, count: int) -> list[tuple[int, float]]:
    """So many places, each a piece and a share of it, that leave the shortest gaps."""
    parts = [1] * len(lengths)
    gaps = sorted((-length, piece) for piece, length in enumerate(lengths.tolist()))
    for _ in range(count if gaps else 0):
        parts[piece := gaps[0][1]] += 1
        heapq.heapreplace(gaps, (-lengths[piece] / parts[piece], piece))
    return [(piece, i / number) for piece, number in enumerate(parts) for i in range(1, number)]


def evenly(lengths: mf.Array, count: int) -> list[tuple[int, float]]:
    """So many places between the ends at equal distances, each moved to a corner if one is near."""
    corners = np.r_[0, lengths.cumsum()]
    marks, spacing = np.linspace(0, corners[-1], count + 2, retstep=True)
    places = np.interp(marks[1:-1], corners, np.arange(len(corners)))
    near = np.abs(corners[places.round().astype(int)] - marks[1:-1]) < spacing / 3
    return [(int(place), place % 1) for place in np.where(near, places.round(), places)]

"""Laying one thumbnail over another by an affine warp: Lucas and Kanade's method, on many pairs."""

import functools
from typing import NamedTuple

import numpy as np

SIDE = 32


class _Level(NamedTuple):
    """A band of detail between two blurs, and the distance past which a pair is given up there."""

    fine: float
    coarse: float
    points: int
    steps: int
    hopeless: float


_LEVELS = (_Level(2.2, 10, 10, 7, 0.12), _Level(1.2, 4, 14, 4, 0.15), _Level(0.8, 2, 22, 2, 1))
_MARGIN = 0.8
_LEAST_OVERLAP, _LARGEST_STRETCH = 0.6, 1.7
_FLAT = 0.5  # In grey levels. Less detail than this identifies nothing.


def distances(templates: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Returns one minus the correlation of each pair's fine detail, once they are aligned."""
    result, alive = np.ones(len(templates)), np.arange(len(templates))
    warps = np.tile(np.eye(3, dtype="float32"), (len(alive), 1, 1))
    for level in _LEVELS:
        ours, theirs = (_band(x[alive], level) for x in (templates, others))
        warps, distance = _aligned(ours, theirs, warps, level)
        alive, warps, distance = (x[distance < level.hopeless] for x in (alive, warps, distance))
    stretches = np.linalg.svd(warps[:, :2, :2], compute_uv=False)
    is_mild = (abs(np.log(stretches + 1e-9)) < np.log(_LARGEST_STRETCH)).all(-1)
    result[alive[is_mild]] = distance[is_mild]
    return result


def warped_at_random(thumbnails: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Crops to at least 70% of each side, turns by up to 10 degrees, and changes the gamma."""
    draw = lambda *shape: random.uniform(-1, 1, (len(thumbnails), *shape))  # noqa: E731
    scale, angle = 1 - 0.3 * abs(draw(2, 1)), 0.17 * draw() * (draw() > 0)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    warps = np.concatenate([scale * turn.transpose(2, 0, 1), (1 - scale) * draw(2, 1)], axis=-1)
    values = _sampled(thumbnails.astype("float32"), warps.astype("float32") @ _grid(SIDE, 1))
    return (255 * (values / 255) ** (1.3 ** draw(1))).reshape(thumbnails.shape)


@functools.cache
def blur(deviation: float) -> np.ndarray:
    weights = np.exp(-0.5 * (np.subtract.outer(*[np.arange(SIDE)] * 2) / deviation) ** 2)
    weights[weights < 1e-6] = 0  # Subnormal numbers are slow.
    return (weights / weights.sum(-1, keepdims=True)).astype("float32")


def _band(thumbnails: np.ndarray, level: _Level) -> np.ndarray:
    x, fine, coarse = thumbnails.astype("float32"), blur(level.fine), blur(level.coarse)
    return fine @ x @ fine.T - coarse @ x @ coarse.T


def _aligned(
    templates: np.ndarray, others: np.ndarray, warps: np.ndarray, level: _Level
) -> tuple[np.ndarray, np.ndarray]:
    """Improves the warps by inverse composition, and returns them with what is left unexplained."""
    grid = _grid(level.points, _MARGIN)
    at = _interpolation(level.points)
    slope = at @ np.gradient(np.eye(SIDE, dtype="float32"), 2 / (SIDE - 1), axis=0)
    target, down, across = (
        (rows @ templates @ columns.T).reshape(len(templates), level.points**2)
        for rows, columns in ((at, at), (slope, at), (at, slope))
    )
    jacobian = np.concatenate([down[:, None] * grid, across[:, None] * grid], axis=1)
    hessian = jacobian @ jacobian.swapaxes(1, 2)
    damping = 1e-2 * hessian.diagonal(0, 1, 2).mean(-1)[:, None, None] + 1e-3
    solver = np.linalg.inv(hessian + damping * np.eye(6, dtype="float32")) @ jacobian
    for step in range(level.steps + 1):
        places = warps[:, :2] @ grid
        inside = (np.maximum(abs(places[:, 0]), abs(places[:, 1])) <= 1).astype("float32")
        (ours, own), (theirs, other) = (
            _standardized(x, inside) for x in (target, _sampled(others, places))
        )
        if step < level.steps:
            change = (solver @ ((theirs - ours) * own)[..., None]).reshape(-1, 2, 3).clip(-0.2, 0.2)
            warps = warps - warps[:, :, :2] @ change
    overlap = inside.mean(-1)
    distance = 1 - (ours * theirs).mean(-1) / np.maximum(overlap, _LEAST_OVERLAP)
    return warps, np.where(np.minimum(own, other)[:, 0] > _FLAT, distance, 1)


def _standardized(values: np.ndarray, inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = inside.sum(-1, keepdims=True) + 1e-6
    centred = (values - (values * inside).sum(-1, keepdims=True) / count) * inside
    deviation = np.sqrt((centred * centred).sum(-1, keepdims=True) / count)
    return centred / (deviation + 1e-6), deviation


@functools.cache
def _grid(points: int, extent: float) -> np.ndarray:
    """Returns `(row, column, 1)` of each point, with the picture running from -1 to 1."""
    line = np.linspace(-extent, extent, points, dtype="float32")
    return np.stack([line.repeat(points), np.tile(line, points), np.ones(points**2, "float32")])


@functools.cache
def _interpolation(points: int) -> np.ndarray:
    places = (np.linspace(-_MARGIN, _MARGIN, points)[:, None] + 1) * (SIDE - 1) / 2
    return np.maximum(1 - abs(places - np.arange(SIDE)), 0).astype("float32")


def _sampled(images: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Interpolates each image at its own `(2, points)` places."""
    places = ((places + 1) * ((SIDE - 1) / 2)).clip(0, SIDE - 1.001)
    whole = places.astype("int32")
    down, across = (places - whole.astype("float32")).swapaxes(0, 1)
    corner = whole[:, 0] * SIDE + whole[:, 1] + np.arange(len(images))[:, None] * SIDE**2
    a, b, c, d = (images.ravel()[step:].take(corner) for step in (0, 1, SIDE, SIDE + 1))
    top = a + across * (b - a)
    return top + down * (c + across * (d - c) - top)

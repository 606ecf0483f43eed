"""Pictures that were saved again, resized, cropped, mirrored, turned a little or brightened."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image

from keras_craug.copies import Links, alignment, neighbours
from keras_craug.copies.alignment import SIDE, blur

_CANDIDATES, _LEAST_COSINE = 3, 0.5
_LIMIT = 0.06
_DIMENSIONS, _MOST_SAMPLES, _WARPS = 48, 500, 3000
_AT_ONCE = 1024


def fingerprint(image: np.ndarray) -> np.ndarray:
    """Returns a small grey thumbnail."""
    grey = Image.fromarray(image).convert("L")
    return np.asarray(grey.resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def links(fingerprints: Sequence[np.ndarray]) -> Links:
    thumbnails = np.stack(fingerprints)
    describe, owners = _descriptor(thumbnails), np.arange(len(thumbnails))
    keys, found = describe(thumbnails), []
    for turned in (thumbnails, thumbnails[..., ::-1]):
        queries = keys if turned is thumbnails else describe(turned)
        pairs = neighbours.nearest(queries, keys, owners, _CANDIDATES, _LEAST_COSINE)
        for first, second in np.array_split(np.stack(pairs), len(pairs[0]) // _AT_ONCE + 1, axis=1):
            distance = alignment.distances(turned[first], thumbnails[second]) / _LIMIT
            found.append([x[distance < 1] for x in (first, second, distance)])
    return Links(*map(np.concatenate, zip(*found, strict=True)))


def _descriptor(thumbnails: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Learns the directions in which these pictures differ most, beside what a warp does to one."""
    random = np.random.default_rng(0)
    sample = thumbnails[random.permutation(len(thumbnails))[:_MOST_SAMPLES]]
    chosen = np.arange(_WARPS) % len(sample)
    plain, warped = _features(sample), _features(alignment.warped_at_random(sample[chosen], random))
    changes = (warped - plain[chosen]).astype("float64")
    within = changes.T @ changes / _WARPS
    variances, axes = np.linalg.eigh(within)
    whitening = axes / np.sqrt(variances + 0.05 * variances.mean() + 1e-9)
    centre = warped.mean(0)
    spread = (warped - centre) @ whitening
    projection = (whitening @ np.linalg.eigh(spread.T @ spread)[1][:, -_DIMENSIONS:]).astype(
        "float32"
    )

    def describe(images: np.ndarray) -> np.ndarray:
        chunks = np.array_split(images, len(images) // _AT_ONCE + 1)
        return np.concatenate([(_features(x) - centre) @ projection for x in chunks])

    return describe


def _features(thumbnails: np.ndarray) -> np.ndarray:
    """Returns coarse maps of the light and the dark, and of the edges in eight directions."""
    x = thumbnails.astype("float32")
    x -= x.mean((1, 2), keepdims=True)
    x /= x.std((1, 2), keepdims=True) + 1
    smooth = blur(0.8) @ x @ blur(0.8).T
    down, across = np.gradient(smooth, axis=(1, 2))
    edges = [down, across, 0.7 * (down + across), 0.7 * (down - across)]
    maps = [(x, 6), *((sign * edge, 4) for edge in edges for sign in (4, -4)), (-x, 6)]
    pooled = (_cells(n) @ np.maximum(values, 0) @ _cells(n).T for values, n in maps)
    return np.sqrt(np.concatenate([x.reshape(len(x), -1) for x in pooled], axis=-1) + 0.02)


@functools.cache
def _cells(count: int) -> np.ndarray:
    """Soft cells that keep away from the border, which crops and turns change most."""
    centres = np.linspace(0.22, 0.78, count)[:, None] * (SIDE - 1)
    weights = np.exp(-0.5 * ((np.arange(SIDE) - centres) / (0.36 * SIDE / count)) ** 2)
    return (weights / weights.sum(-1, keepdims=True)).astype("float32")

"""Nearest neighbours by angle, in time that grows about linearly."""

from collections.abc import Iterator

import numpy as np

_CELL, _CELLS_JOINED, _ROWS_AT_ONCE = 12_000, 3, 256


def nearest(
    queries: np.ndarray, keys: np.ndarray, owners: np.ndarray, count: int, least: float
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the indices of each query and of its best keys, whose cosine must reach `least`.

    Query `n` and key `n` belong to `owners[n]`, which is sorted. An owner never matches itself.
    """
    queries, keys = (
        x / (np.linalg.norm(x, axis=-1, keepdims=True) + 1e-9) for x in (queries, keys)
    )
    found = [np.zeros((3, 0))]
    for asking, members in _cells(queries, keys):
        for rows in np.array_split(asking, len(asking) // _ROWS_AT_ONCE + 1):
            cosines, each = queries[rows] @ keys[members].T, np.arange(len(rows))
            own = (
                np.searchsorted(owners[members], owners[rows], side) for side in ("left", "right")
            )
            for row, start, stop in zip(cosines, *own, strict=True):
                row[start:stop] = -1
            for _ in range(count if len(members) else 0):
                best = cosines.argmax(-1)
                found.append(np.stack([rows, members[best], cosines[each, best]]))
                cosines[each, best] = -1
    query, key, cosine = np.concatenate(found, axis=1)
    order = np.lexsort((-cosine, query))
    order = order[cosine[order] >= least]
    rank = np.arange(len(order)) - np.searchsorted(query[order], query[order])
    return query[order[rank < count]].astype(int), key[order[rank < count]].astype(int)


def _cells(queries: np.ndarray, keys: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Parts a large set around centres. A key lies in one cell, and a query visits several."""
    cells = _CELLS_JOINED * len(keys) // _CELL
    if cells <= _CELLS_JOINED:
        yield np.arange(len(queries)), np.arange(len(keys))
        return
    from sklearn.cluster import MiniBatchKMeans

    centres = MiniBatchKMeans(cells, n_init=1, random_state=0).fit(keys[:: len(keys) // 20_000 + 1])
    homes = centres.predict(keys)
    chunks = np.array_split(queries, len(queries) // _CELL + 1)
    visits = np.concatenate(
        [centres.transform(x).argsort()[:, :_CELLS_JOINED].copy() for x in chunks]
    )
    for cell in range(cells):
        yield np.flatnonzero((visits == cell).any(-1)), np.flatnonzero(homes == cell)

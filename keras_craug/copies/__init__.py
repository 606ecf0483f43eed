"""Finding near-copies by their fingerprints, with no model and no network.

For each kind of input, a rough descriptor proposes a few pairs and an alignment judges them.
"""

from typing import NamedTuple

import numpy as np


class Links(NamedTuple):
    """Pairs of near-copies, by index. A distance of 0 is identical, and 1 is the limit."""

    first: np.ndarray
    second: np.ndarray
    distance: np.ndarray

"""Letting every class count equally."""

import numpy as np


def balancing_weights(labels: np.ndarray) -> np.ndarray:
    """Returns a weight for each example. They average 1, and each class's add up to the same."""
    weights = 1 / np.bincount(labels)[labels]
    return weights / weights.mean()


def class_shares(labels: np.ndarray) -> np.ndarray:
    return (np.bincount(labels) / len(labels)).astype("float32")

"""Scores of logits against labels."""

import numpy as np
from scipy.special import log_softmax
from scipy.stats import binomtest

from keras_craug.evaluation import calibration


def accuracy(logits: np.ndarray, labels: np.ndarray) -> float:
    return float(np.mean(logits.argmax(-1) == labels))


def example_losses(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Returns each example's cross-entropy."""
    return -log_softmax(logits.astype("float64"), axis=-1)[np.arange(len(labels)), labels]


def doubt(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Returns how far the best other class's logit lies above the label's. High is suspect."""
    is_label = np.eye(logits.shape[-1], dtype=bool)[labels]
    return np.where(is_label, -np.inf, logits).max(-1) - logits[is_label]


def confusion(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Returns counts with a row for each true class and a column for each predicted one."""
    counts = np.zeros((logits.shape[-1],) * 2, int)
    np.add.at(counts, (labels, logits.argmax(-1)), 1)
    return counts


def beats_guessing(counts: np.ndarray) -> bool:
    """Whether a confusion matrix is right more often, at the 5% level, than if it were shuffled."""
    total = int(counts.sum())
    chance = counts.sum(0) @ counts.sum(1) / total**2
    return bool(binomtest(int(counts.trace()), total, chance, "greater").pvalue < 0.05)


def summary(logits: np.ndarray, labels: np.ndarray, classes: list[str]) -> dict:
    """Returns accuracy with its 95% Wilson interval, balanced accuracy, loss and recalls."""
    counts = confusion(logits, labels)
    recall = {
        name: float(row[index] / row.sum())
        for index, (name, row) in enumerate(zip(classes, counts, strict=True))
        if row.any()
    }
    interval = binomtest(int(counts.trace()), len(labels)).proportion_ci(method="wilson")
    return {
        "examples": len(labels),
        "accuracy": accuracy(logits, labels),
        "accuracy_interval": [float(interval.low), float(interval.high)],
        "balanced_accuracy": float(np.mean(list(recall.values()))),
        "beats_guessing": beats_guessing(counts),
        "loss": float(example_losses(logits, labels).mean()),
        "calibration_error": calibration.expected_error(logits, labels),
        "recall": recall,
    }

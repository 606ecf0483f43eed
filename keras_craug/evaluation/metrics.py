"""Scores of logits against labels."""

import numpy as np
import scipy

from keras_craug.evaluation import calibration


def example_losses(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Returns each example's cross-entropy, which unlike scikit-learn's is not clipped."""
    log_probabilities = scipy.special.log_softmax(logits.astype("float64"), axis=-1)
    return -log_probabilities[np.arange(len(labels)), labels]


def doubt(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Returns how far the best other class's logit lies above the label's. High is suspect."""
    is_label = np.eye(logits.shape[-1], dtype=bool)[labels]
    return np.where(is_label, -np.inf, logits).max(-1) - logits[is_label]


def confusion(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Returns counts with a row for each true class and a column for each predicted one."""
    from sklearn.metrics import confusion_matrix

    return confusion_matrix(labels, logits.argmax(-1), labels=range(logits.shape[-1]))


def beats_guessing(counts: np.ndarray) -> bool:
    """Whether a confusion matrix is right more often, at the 5% level, than if it were shuffled."""
    total = int(counts.sum())
    chance = counts.sum(0) @ counts.sum(1) / total**2
    return bool(scipy.stats.binomtest(int(counts.trace()), total, chance, "greater").pvalue < 0.05)


def summary(logits: np.ndarray, labels: np.ndarray, classes: list[str]) -> dict:
    """Returns accuracy with its 95% Wilson interval, balanced accuracy, loss and recalls."""
    from sklearn.metrics import recall_score

    counts, present = confusion(logits, labels), np.unique(labels)
    recalls = recall_score(labels, logits.argmax(-1), labels=present, average=None)
    right = scipy.stats.binomtest(int(counts.trace()), len(labels))
    return {
        "examples": len(labels),
        "accuracy": float(right.statistic),
        "accuracy_interval": [float(end) for end in right.proportion_ci(method="wilson")],
        "balanced_accuracy": float(recalls.mean()),
        "beats_guessing": beats_guessing(counts),
        "loss": float(example_losses(logits, labels).mean()),
        "calibration_error": calibration.expected_error(logits, labels),
        "recall": {classes[n]: float(x) for n, x in zip(present, recalls, strict=True)},
    }

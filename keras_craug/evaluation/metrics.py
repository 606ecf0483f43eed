"""Scores against labels. `chosen` and `marks` are `(examples, classes)` booleans."""

from typing import Any

import numpy as np
import scipy

from keras_craug.evaluation.groups import Groups, effective_count, numbered, worth_against_guessing

_RESAMPLES = 200


def example_losses(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Returns each example's cross-entropy, which unlike scikit-learn's is not clipped."""
    log_probabilities = scipy.special.log_softmax(logits.astype("float64"), axis=-1)
    return -log_probabilities[np.arange(len(labels)), labels]


def doubt(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Returns how far the best other class's logit lies above the label's. High is suspect."""
    is_label = np.eye(logits.shape[-1], dtype=bool)[labels]
    return np.where(is_label, -np.inf, logits).max(-1) - logits[is_label]


def confusion(chosen: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Returns counts with a row for each true class and a column for each predicted one."""
    return (marks.T.astype(float) @ chosen).astype(int)


def beats_guessing(chosen: np.ndarray, marks: np.ndarray, groups: Groups = ()) -> bool:
    """Whether the answers are right more often, at the 5% level, than if they were shuffled."""
    worth, chance = worth_against_guessing(marks, groups), chosen.mean(0) @ marks.mean(0)
    hits, trials = worth * (chosen & marks).sum(), worth * len(marks)
    # This is the binomial tail, for counts that need not be whole.
    return bool(hits and scipy.special.betainc(hits, trials - hits + 1, chance) < 0.05)


def ranks_better_than_guessing(
    probabilities: np.ndarray, marks: np.ndarray, groups: Groups = ()
) -> bool:
    """Whether, at the 5% level, a class's examples rank above its other examples."""
    ranks, count, positives = scipy.stats.rankdata(probabilities, axis=0), len(marks), marks.sum(0)
    excess = (ranks - (count + 1) / 2)[marks].sum()
    variance = (positives * (count - positives) * (count + 1) / 12).sum()
    variance /= worth_against_guessing(marks, groups)
    return bool(excess > scipy.stats.norm.ppf(0.95) * np.sqrt(variance))


def share(is_hit: np.ndarray, groups: Groups = ()) -> tuple[float, list[float]]:
    """Returns the share of hits, and its 95% interval."""
    value = float(is_hit.mean())
    return value, _wilson(value, effective_count(is_hit, groups))


def _wilson(value: float, trials: float) -> list[float]:
    """SciPy's takes only a whole number of trials."""
    pull = scipy.stats.norm.ppf(0.975) ** 2 / trials
    margin = np.sqrt(pull * value * (1 - value) + pull**2 / 4)
    low, high = ((value + pull / 2 + x) / (1 + pull) for x in (-margin, margin))
    return [float(np.clip(low, 0, value)), float(np.clip(high, value, 1))]


def accuracy(is_right: np.ndarray, groups: Groups = ()) -> dict[str, Any]:
    value, interval = share(is_right, groups)
    return {"examples": len(is_right), "accuracy": value, "accuracy_interval": interval}


def by_class(
    probabilities: np.ndarray, chosen: np.ndarray, marks: np.ndarray, classes: list[str]
) -> dict[str, dict[str, float]]:
    """Returns four scores for each class, where the examples define them."""
    from sklearn.metrics import average_precision_score, roc_auc_score

    scores: dict[str, dict[str, float]] = {
        name: {} for name in ("recall", "precision", "average_precision", "roc_auc")
    }
    for name, values, said, has in zip(classes, probabilities.T, chosen.T, marks.T, strict=True):
        if said.any():
            scores["precision"][name] = float(has[said].mean())
        if has.any():
            scores["recall"][name] = float(said[has].mean())
            scores["average_precision"][name] = float(average_precision_score(has, values))
        if has.any() and not has.all():
            scores["roc_auc"][name] = float(roc_auc_score(has, values))
    return scores


def mean_average_precision(
    probabilities: np.ndarray, marks: np.ndarray, groups: Groups = ()
) -> tuple[float, list[float]]:
    """Returns it over the classes that have examples, with a 95% interval from resampled groups.

    Resampling cannot show errors that the examples lack, so the interval also spans Wilson's for
    as many trials as the labels are worth.
    """
    order = np.argsort(-probabilities, axis=0, kind="stable")
    has, ranked = (np.take_along_axis(x, order, axis=0) for x in (marks, -probabilities))
    last_tied = np.stack([np.searchsorted(x, x, "right") - 1 for x in ranked.T], axis=1)

    def score(weights: np.ndarray) -> float:
        counts = weights[order]
        hits, seen = (np.take_along_axis(x.cumsum(0), last_tied, 0) for x in (counts * has, counts))
        areas, positives = (counts * has * hits / np.maximum(seen, 1)).sum(0), hits[-1]
        return float((areas / np.maximum(positives, 1)).sum() / max((positives > 0).sum(), 1))

    numbers, value = numbered(groups, len(marks)), score(np.ones(len(marks)))
    count = numbers.max() + 1
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    ends = [*np.quantile([score(draw[numbers]) for draw in draws], (0.025, 0.975))]
    worth = effective_count(((probabilities >= 0.5) == marks).all(-1), groups) / len(marks)
    ends += _wilson(value, worth * max(marks.sum(), 1))
    return value, [float(min(ends)), float(max(ends))]

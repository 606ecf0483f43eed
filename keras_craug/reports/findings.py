"""What a trained model makes of its data: the matter of `metrics.json` and of the report."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from keras_craug.data import Dataset
from keras_craug.data.corrections import Corrections
from keras_craug.data.examples import DROPPED
from keras_craug.evaluation import paired
from keras_craug.tasks import Task
from keras_craug.training.fitted import Fitted, Judged

_WIDEST_TELLING_INTERVAL = 0.1


@dataclass(frozen=True)
class Findings:
    """The logits that scores and suspects come from.

    Attributes:
        test: Those that are scored, against the labels that the data gave.
        learnt: Those of the examples that the model learnt from, held out where that was possible.
        is_cross_validated: Whether both come from the folds' models.
        fixes: The corrections that the dataset has.
    """

    dataset: Dataset
    fitted: Fitted
    test: Judged
    learnt: Judged
    is_cross_validated: bool
    fixes: Corrections

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        fitted: Fitted,
        out_of_fold: tuple[Judged, Judged] | None,
        fixes: Corrections,
    ) -> Self:
        if out_of_fold:
            out_of_fold = out_of_fold[0], not_dropped(out_of_fold[1], dataset)
        both = out_of_fold or (
            fitted.judged(dataset, "test"),
            fitted.judged(dataset, "train", "val"),
        )
        return cls(dataset, fitted, *both, bool(out_of_fold), fixes)

    @property
    def task(self) -> Task:
        """Thresholds play no part in a score from folds, since they were chosen on those files."""
        return self.dataset.task if self.is_cross_validated else self.fitted.predictor.task

    @property
    def test_labels(self) -> np.ndarray:
        return self.task.encode([self.dataset.unsplit[index].label for index in self.test.indices])

    def scores(self) -> dict[str, Any]:
        dataset, task = self.dataset, self.task
        indices, logits = self.fitted.judged(dataset, "val")
        val = task.scores(logits, dataset.labels[indices], dataset.groups(indices))
        test = task.scores(self.test.logits, self.test_labels, dataset.groups(self.test.indices))
        low, high = test[f"{self.task.headline}_interval"]
        return {
            "left_out": {why: len(names) for why, names in dataset.left_out().items()},
            "untested_classes": [name for name in dataset.classes if name not in test["recall"]],
            "classes_too_alike": dataset.copies.crowded,
            "parameters": self.fitted.predictor.classifier.count_params(),
            **{f"val_{name}": value for name, value in val.items()},
            **{f"test_{name}": value for name, value in test.items()},
            "test_is_too_small": high - low > _WIDEST_TELLING_INTERVAL,
        }

    def of_corrections(self, before: Mapping[str, str]) -> dict[str, Any]:
        """Counts them, and compares the test examples that `before` has answers for, by digest."""
        dataset, named_in = self.dataset, self.task.named_in
        changed = {n: x for n, x in self.fixes.items() if x != dataset.unsplit[n].label or not x}
        after = zip(self.test.indices.tolist(), dataset.task.answers(self.test.logits), strict=True)
        answers = {
            index: (before[dataset.digests[index]], label)
            for index, (label, _) in after
            if dataset.digests[index] in before
        }

        def compared(labels: dict[int, str]) -> dict[str, Any] | None:
            if not labels:
                return None
            old, new = (
                {n: float(named_in(answers[n][side]) == named_in(x)) for n, x in labels.items()}
                for side in (0, 1)
            )
            means = {k: float(np.mean([*x.values()])) for k, x in (("before", old), ("after", new))}
            gain = paired.difference([new], [old], dataset.groups())
            return {"examples": len(labels), **means, "gain": gain.in_points()}

        given = {index: dataset.unsplit[index].label for index in answers}
        corrected = {n: label for n, x in given.items() if (label := changed.get(n, x))}
        return {
            "confirmed": len(self.fixes) - len(changed),
            "relabelled": sum(map(bool, changed.values())),
            "dropped": sum(not label for label in changed.values()),
            "in_the_test": len(changed.keys() & set(self.test.indices.tolist())),
            "given_test_labels": compared(given),
            "corrected_test_labels": compared(corrected) if corrected != given else None,
        }


def not_dropped(judged: Judged, dataset: Dataset) -> Judged:
    """Folds test a file that the corrections drop, but nothing else may rest on its label."""
    kept = np.array([dataset.examples[index].split != DROPPED for index in judged.indices])
    return Judged(judged.indices[kept], judged.logits[kept])

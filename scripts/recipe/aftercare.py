"""Measures what follows a first run: confidence, suspects, unknown inputs and what to label.

    python scripts/recipe/aftercare.py cifar=cifar10 cifar10n=CSV speech=FOLDER peers=PYTHON

It takes its places as run.py does, and prints the figures of docs/review.md. The peer's
environment supplies cleanlab.
"""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import peer_tasks
from sklearn.metrics import roc_auc_score

from keras_craug.data import Dataset
from keras_craug.data.examples import UNLABELED, Source
from keras_craug.options import Options
from keras_craug.reports import diagnosis
from keras_craug.training import fitting, novelty_stage, recipe
from keras_craug.training.features import Inputs
from keras_craug.training.fitted import Fitted

SEEDS = (0, 1, 2)
ASKED_FOR = 40
CLEANLAB = """
import sys, numpy as np
from cleanlab.rank import get_label_quality_scores
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict
x, y = (np.load(sys.argv[1])[name] for name in "xy")
x = (x - x.mean(0)) / np.linalg.norm(x - x.mean(0), axis=1, keepdims=True)
model = GridSearchCV(LogisticRegression(max_iter=300), {"alpha": [10, 1, 0.1, 0.01]}).fit(x, y)
held_out = cross_val_predict(model.best_estimator_, x, y, cv=10, method="predict_proba")
methods = ("self_confidence", "normalized_margin", "confidence_weighted_entropy")
np.save(sys.argv[2], [get_label_quality_scores(y, held_out, method=m) for m in methods])
"""


def trained(source: Source, seed: int) -> tuple[Fitted, Dataset]:
    """One minute allows the head and the repair of labels, which is what the default keeps."""
    options = Options(seed=seed, minutes=1, backbone=_ENCODERS[source.modality])
    dataset = recipe.load_for(options, source)
    return fitting.fit(recipe.plan(options, dataset), dataset), dataset


def confidence(source: Source, seed: int) -> tuple[float, ...]:
    """Returns the test accuracy, our mean confidence, and that if the given labels calibrate it."""
    fitted, dataset = trained(source, seed)
    task, (indices, held_out) = dataset.task, fitted.unseen(dataset)
    as_given = task.calibration(held_out, dataset.labels[indices]).temperature
    indices, logits = fitted.judged(dataset, "test")
    ours, is_right = task.claims(logits, dataset.labels[indices])
    return is_right.mean(), ours.mean(), task.probabilities(logits / as_given).max(-1).mean()


def suspects(places: dict[str, str], seed: int) -> tuple[float, float]:
    """Returns our AUC for the wrong labels, and that of cleanlab's best score on our features."""
    (clean,), (noisy,) = (peer_tasks.TASKS[x].sources(places, seed) for x in _CLEAN_AND_NOISY)
    truth, (fitted, dataset) = {x.name: x.label for x in clean.examples}, trained(noisy, seed)
    indices, logits = fitted.unseen(dataset)
    is_wrong = [dataset.examples[n].label != truth[dataset.examples[n].name] for n in indices]
    with tempfile.TemporaryDirectory() as folder:
        files, labels = (Path(folder, "in.npz"), Path(folder, "out.npy")), dataset.labels[indices]
        np.savez(files[0], x=fitted.mean_features(Inputs.of(dataset, indices)), y=labels)
        subprocess.run([places["peers"], "-c", CLEANLAB, *files], check=True)
        theirs = max(roc_auc_score(is_wrong, -quality) for quality in np.load(files[1]))
    return roc_auc_score(is_wrong, dataset.task.doubt(logits, labels)), theirs


def unknowns(source: Source, hidden: int, seed: int) -> tuple[float, ...]:
    """Returns our AUROC, that of the confidence, and the shares of known and unknown marked."""
    names = np.random.default_rng(seed).permutation(sorted({x.label for x in source.examples}))
    known = [x for x in source.examples if x.label not in names[:hidden]]
    fitted, dataset = trained(replace(source, examples=known), seed)
    predictor = replace(fitted.predictor, novelty=novelty_stage.fit(fitted, dataset))
    tested = [x for x in source.examples if x.split == "test"]
    inputs = Inputs.of_arrays([dataset.format.decode(x.content) for x in tested])
    logits, novelty = predictor.verdicts_on(fitted.features(inputs))
    is_new = np.isin([x.label for x in tested], names[:hidden])
    sureness = dataset.task.probabilities(logits).max(-1)
    marked = (np.mean(novelty[which] > 1) for which in (~is_new, is_new))
    return roc_auc_score(is_new, novelty), roc_auc_score(is_new, -sureness), *marked


def labelling(places: dict[str, str], seed: int) -> tuple[float, ...]:
    """Returns the accuracy with 40 labels, with 40 more of our choice, and with 40 at random."""
    (few,), (clean,) = (
        peer_tasks.TASKS[x].sources(places, seed) for x in ("cifar_40_labels", "cifar_2000")
    )
    truth, (fitted, dataset) = {x.name: x.label for x in clean.examples}, trained(few, seed)
    ours = [x.example for x in diagnosis.worth_labeling(dataset, fitted)]
    accuracies = []
    for order in ([], ours, np.random.default_rng(seed).permutation(dataset.indices(UNLABELED))):
        asked = {dataset.examples[n].name for n in order[:ASKED_FOR]}
        examples = [replace(x, label=truth[x.name]) if x.name in asked else x for x in few.examples]
        model, data = trained(replace(few, examples=examples), seed)
        accuracies.append(
            data.task.is_right(model.logits(data, "test"), data.labels[data.indices("test")]).mean()
        )
    return tuple(accuracies)


_ENCODERS = {"image": "dinov2_small", "audio": "whisper_tiny"}
_CLEAN_AND_NOISY = ("cifar_2000", "cifar_2000_worst")

if __name__ == "__main__":
    where = dict(argument.split("=", 1) for argument in sys.argv[1:])

    def source(task: str, seed: int) -> Source:
        return peer_tasks.TASKS[task].sources(where, seed)[0]

    for title, measure in {
        "confidence, images": lambda seed: confidence(source("cifar_2000_worst", seed), seed),
        "confidence, words": lambda seed: confidence(source("words_800_wrong", seed), seed),
        "suspects": lambda seed: suspects(where, seed),
        "unknown CIFAR-10 classes": lambda seed: unknowns(source("cifar_2000", seed), 4, seed),
        "unknown words": lambda seed: unknowns(source("words_400", seed), 3, seed),
        "labelling": lambda seed: labelling(where, seed),
    }.items():
        values = np.array([*map(measure, SEEDS)])
        print(
            title,
            "mean",
            values.mean(0).round(3),
            "deviation",
            values.std(0, ddof=1).round(3),
            flush=True,
        )

"""Choosing the augmentation preset from the data."""

import numpy as np

from keras_craug.data import Dataset
from keras_craug.probing import views
from keras_craug.probing.heads import Examples

_MOST_EXAMPLES, _FOLDS = 600, 5


def suitable(dataset: Dataset, is_pretrained: bool) -> str:
    preset = dataset.source.preset or _from_evidence(dataset)
    # Mild views teach little to a pretrained network, or through a guessed label.
    return "strong" if preset == "photos" and (is_pretrained or dataset.has_unlabeled) else preset


def _from_evidence(dataset: Dataset) -> str:
    """Takes the modality's usual preset, unless one of its changes erases the labels.

    A linear head on crude features tells that, so it needs no encoder and no network.
    """
    format = dataset.format
    sample = np.random.default_rng(0).permutation(dataset.indices("train"))[:_MOST_EXAMPLES]
    windows = [dataset.window(index) for index in sample]
    usual = format.suitable_preset(windows)
    labels = dataset.labels[sample]
    risky = {x.safe_preset: x.change for x in format.fixed_views().values() if x.safe_preset}
    for safe, change in risky.items() if usual not in risky and (labels != labels[0]).any() else ():
        plain, changed = (
            np.stack([format.sketch(x) for x in version])
            for version in (windows, map(change, windows))
        )
        examples = Examples([plain], labels, np.arange(len(labels)) % _FOLDS, dataset.task)
        if views.misleads(examples, changed, list(range(plain.shape[1]))):
            return safe
    return usual

"""What a user would pick instead: a frozen encoder from transformers, then logistic regression.

    PYTHON peer.py EXAMPLES.npz PREDICTIONS.npy CACHE_FOLDER [--cleanlab] [--all-layers]

It runs in an environment of its own, with the `benchmark` group and without this library. The
examples are `train`, `labels` and `test`: images, or waveforms at `sample_rate`.
"""

import argparse
import dbm.dumb
import functools
import hashlib
from pathlib import Path

import filelock
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

BATCH = 16


@functools.cache
def dinov2():  # noqa: ANN201  Its types come with PyTorch, which a cached run need not import.
    import torch
    import transformers

    processor = transformers.AutoImageProcessor.from_pretrained("facebook/dinov2-small")
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small")

    @torch.inference_mode()
    def encode(images: np.ndarray) -> np.ndarray:
        whole = {"size": {"shortest_edge": 224}, "return_tensors": "pt"}
        return model(**processor(list(images), **whole)).pooler_output.numpy()[:, None]

    return encode


@functools.cache
def whisper(samples: int, rate: int):  # noqa: ANN201
    """Gives the last layer's mean over time, and then every layer's mean, deviation and maximum."""
    import soxr
    import torch
    import transformers

    extractor = transformers.WhisperFeatureExtractor.from_pretrained("openai/whisper-tiny")
    model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    model.config.max_source_positions = tokens = samples * 50 // rate
    table = model.embed_positions.weight[:tokens]
    model.embed_positions = torch.nn.Embedding.from_pretrained(table)

    @torch.inference_mode()
    def encode(waveforms: np.ndarray) -> np.ndarray:
        clips = [soxr.resample(x, rate, 16000) for x in waveforms]
        mel = extractor(clips, sampling_rate=16000, max_length=320 * tokens, return_tensors="pt")
        layers = model(mel.input_features, output_hidden_states=True).hidden_states[::-1]
        return np.stack([f(x.numpy(), 1) for x in layers for f in (np.mean, np.std, np.max)], 1)

    return encode


def features(inputs: np.ndarray, rate: int, folder: Path) -> np.ndarray:
    keys = [hashlib.sha256(x.tobytes()).hexdigest() for x in inputs]
    with filelock.FileLock(folder / "peer.lock"), dbm.dumb.open(str(folder / "peer")) as cache:
        missing = [row for row, key in enumerate(keys) if key not in cache]
        for start in range(0, len(missing), BATCH):
            rows = missing[start : start + BATCH]
            encode = whisper(inputs.shape[1], rate) if rate else dinov2()
            for row, vector in zip(rows, encode(inputs[rows]), strict=True):
                cache[keys[row]] = vector.tobytes()
        return np.stack([np.frombuffer(cache[key], "float32").reshape(-1, 384) for key in keys])


def predictions(train: np.ndarray, labels: np.ndarray, test: np.ndarray, clean: bool) -> np.ndarray:
    """Centres each part of the features and brings it to unit length. C is cross-validated."""
    centred = (x - train.mean(0) for x in (train, test))
    units = (x / np.linalg.norm(x, axis=-1, keepdims=True) / x.shape[1] ** 0.5 for x in centred)
    train, test = (x.reshape(len(x), -1) for x in units)
    folds = min(5, np.bincount(labels).min())
    search = GridSearchCV(LogisticRegression(max_iter=300), {"alpha": [10, 1, 0.1, 0.01]}, cv=folds)
    model = search.fit(train, labels).best_estimator_
    if clean:
        from cleanlab.classification import CleanLearning

        model = CleanLearning(
            model, seed=0, cv_n_folds=folds, find_label_issues_kwargs={"n_jobs": 1}
        )
        model.fit(train, labels)
    return model.predict(test)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("examples", "predictions", "cache"):
        parser.add_argument(name, type=Path)
    for name in ("--cleanlab", "--all-layers"):
        parser.add_argument(name, action="store_true")
    arguments = parser.parse_args()
    data, parts = np.load(arguments.examples), slice(None if arguments.all_layers else 1)
    train, test = (
        features(data[x], int(data["sample_rate"]), arguments.cache)[:, parts]
        for x in ("train", "test")
    )
    np.save(arguments.predictions, predictions(train, data["labels"], test, arguments.cleanlab))

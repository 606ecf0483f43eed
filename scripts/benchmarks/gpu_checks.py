"""Whether training is right on the device at hand. gpu.py runs each check in its own process."""

import tempfile
from pathlib import Path

import keras
import numpy as np
import timing

import keras_craug as craug
from keras_craug import provenance
from keras_craug.runs import results
from keras_craug.training import checkpoint, loop


def machine() -> dict:
    return provenance.hardware() | provenance.versions()


def one_step() -> dict:
    """Returns a float32 step's change to the weights. Its views are fixed, so devices can agree."""
    classifier, random = craug.backbones.small_convnet((16, 16, 3), 3), np.random.default_rng(0)
    for layer in classifier.layers:
        if isinstance(layer, keras.layers.Dropout):
            layer.rate = 0.0
    for weight in classifier.trainable_weights:
        if len(weight.shape) > 1:
            weight.assign(random.normal(0, 0.1, weight.shape))
    model, before = craug.CRAugModel(classifier), classifier.get_weights()
    model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    views = tuple(random.normal(size=(2, 16, 16, 16, 3)).astype("float32"))
    model.fit({"views": views}, np.arange(16) % 3, verbose=0)
    changes = zip(before, classifier.get_weights(), strict=True)
    return {"update": np.concatenate([(y - x).ravel()[:50] for x, y in changes]).tolist()}


def resumed_run(modality: str) -> dict:
    """Stops a run on easy synthetic data after its second epoch, and resumes it."""
    labels, random = np.arange(300) % 3, np.random.default_rng(0)
    if modality == "image":
        inputs = random.normal(60 + 120 * np.eye(3)[labels, None, None], 30, (300, 16, 16, 3))
        data, options = (inputs.clip(0, 255), labels), {"backbone": "small_convnet"}
    else:
        phases = np.arange(4000) * (0.2 * 3.0**labels * random.uniform(0.9, 1.1, 300))[:, None]
        data = (0.3 * np.sin(phases) + random.normal(0, 0.05, phases.shape), labels)
        options = {"backbone": "tc_resnet", "sample_rate": 8000}
    checkpoint._LARGEST_SHARE_OF_TIME, results.export_to_run_folder = np.inf, lambda *_: None
    begin, begun = loop._Epochs.on_epoch_begin, []

    def stopping_once(self: loop._Epochs, epoch: int, logs: dict) -> None:
        begun.append(epoch)
        if len(begun) == 3:
            raise KeyboardInterrupt
        begin(self, epoch, logs)

    loop._Epochs.on_epoch_begin = stopping_once
    with tempfile.TemporaryDirectory() as folder:
        try:
            craug.train(data, Path(folder, "run"), epochs=8, **options)
        except KeyboardInterrupt:
            metrics = craug.train(data, Path(folder, "run"), resume=True)
    accuracy = metrics["test_accuracy"]
    return {"accuracy": accuracy, "passed": begun == [0, 1, 2, *range(2, 8)] and accuracy > 0.9}


if __name__ == "__main__":
    timing.serve(globals())

"""Training that resumes, and the record that it leaves."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_craug import storage
from keras_craug.runs import devices, folder
from keras_craug.runs.checkpoint import Checkpoint
from paper.corpora import Pair
from paper.tables import HERE

# Read as the code is loaded, because the checkout may move on while a long queue runs.
COMMIT = subprocess.run(
    ["git", "-C", HERE, "describe", "--always", "--dirty"], capture_output=True, text=True
).stdout.strip()


def train_and_record(
    record: Path,
    settings: dict[str, Any],
    model: keras.Model,
    splits: dict[str, Pair],
    vary: Callable[[np.ndarray, int], np.ndarray] = lambda inputs, epoch: inputs,
) -> None:
    """Trains by `settings`, tests the last epoch's model once, and writes the record.

    An epoch's order depends on the seed and its number alone, so a resumed run equals an unbroken
    one. `vary` may change the training inputs for each epoch.
    """
    (inputs, labels), batch = splits["train"], settings["batch_size"]
    model.optimizer.build(model.trainable_variables)
    checkpoint = Checkpoint(storage.cache_folder() / f"{record.stem}.npz", model)
    state = checkpoint.restore()
    for epoch in range(len(state.history), settings["epochs"]):
        clock, cpu_clock = time.monotonic(), time.process_time()
        order = np.random.default_rng([settings["seed"], epoch]).permutation(len(labels))
        order = order[: len(order) // batch * batch]
        logs = model.fit(vary(inputs, epoch)[order], labels[order], batch, shuffle=False, verbose=0)
        row = {"train_loss": logs.history["loss"][0], "train_accuracy": logs.history["accuracy"][0]}
        if "val" in splits:
            row["val_accuracy"] = accuracy(model, splits["val"])
        row |= {"seconds": time.monotonic() - clock, "cpu_seconds": time.process_time() - cpu_clock}
        state.history.append(row)
        checkpoint.save(state)

    curves = {name: [round(row[name], 4) for row in state.history] for name in state.history[0]}
    content = {
        "accuracy": accuracy(model, splits["test"]),
        "settings": settings,
        "examples": {name: len(pair[1]) for name, pair in splits.items()},
        **{name: round(sum(curves.pop(name))) for name in ("seconds", "cpu_seconds")},
        "curves": curves,
        "precision": model.dtype_policy.name,
        "commit": COMMIT or "unknown",
        "versions": folder.versions(),
        "hardware": devices.hardware() | {"threads": os.environ.get("TF_NUM_INTRAOP_THREADS")},
    }
    with storage.atomically(record) as partial:
        partial.write_text(json.dumps(content) + "\n")
    storage.remove(checkpoint.path)
    print(f"{record.stem}: {content['accuracy']:.2%} in {content['seconds']} s", flush=True)


def accuracy(model: keras.Model, pair: Pair) -> float:
    return float(np.mean(model.predict(pair[0], 200, verbose=0).argmax(-1) == pair[1]))

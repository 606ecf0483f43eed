"""What one experiment of plan.toml does."""

import hashlib
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
import peer_tasks
import scratch_tasks
from sklearn.metrics import roc_auc_score

import keras_craug as craug
from keras_craug import storage
from keras_craug.data import Dataset
from keras_craug.experiments import controls, records, trials
from keras_craug.experiments.records import Record
from keras_craug.options import Options
from keras_craug.training import recipe
from keras_craug.training.checkpoint import remove as remove_checkpoint


def from_scratch(
    name: str, places: Mapping[str, str], options: dict[str, Any], checkpoint: Path
) -> Record:
    task = scratch_tasks.TASKS[name]
    options = scratch_tasks.OPTIONS[task.corpus] | options
    is_own_fit = options.pop("own_fit", False)
    method, asked = options.pop("method", controls.DEFAULT), Options(**options)
    cache = storage.cache_folder() / f"recipe-{task.corpus}.npz"
    splits, spare, is_wrong = scratch_tasks.draw(
        task, scratch_tasks.corpus(places[task.corpus], cache), asked.seed
    )
    dataset = recipe.load_for(asked, splits, spare if task.unlabeled else None)
    if is_own_fit:
        return _own_fit(dataset, asked.seed)
    record, fitted = trials.train_and_test(*controls.arrange(method, asked, dataset), checkpoint)
    if is_wrong.any():
        inputs, labels = splits["train"]
        doubt = dataset.task.doubt(fitted.predictor.logits(inputs), labels)
        record.scores["suspects_auc"] = float(roc_auc_score(is_wrong, doubt))
    return record


def _own_fit(data: Dataset, seed: int) -> Record:
    """What the manual tells a user to write, with the network that the command would train."""
    keras.utils.set_random_seed(seed)
    network = craug.backbones.small_convnet(data.format.shape, len(data.classes))
    classifier = keras.Sequential(
        [keras.Input(data.format.shape), keras.layers.Rescaling(1 / 127.5, -1), network]
    )
    model = craug.RecipeModel(classifier, craug.presets.image(data.format.size))
    model.fit(
        data.tf_dataset("train", seed=seed), validation_data=data.tf_dataset("val"), verbose=0
    )
    logits = model.predict(data.tf_dataset("test", 256), verbose=0)
    is_right = logits.argmax(-1) == data.labels[indices := data.indices("test")]
    return Record(
        {"own_fit": True}, {"accuracy": float(is_right.mean())}, records.outcomes(indices, is_right)
    )


def beside_peer(
    name: str, places: Mapping[str, str], options: dict[str, Any], checkpoint: Path
) -> Record:
    """Runs our method or the peer on each of the task's folds, and pools their test examples."""
    options = dict(options)
    method, flags = options.pop("method", controls.DEFAULT), options.pop("peer", None)
    asked, folds = Options(**options), []
    for fold, source in enumerate(peer_tasks.TASKS[name].sources(places, asked.seed)):
        dataset = recipe.load_for(asked, source)
        if flags is None:
            own = checkpoint.with_stem(f"{checkpoint.stem}-{fold}")
            folds.append(trials.train_and_test(*controls.arrange(method, asked, dataset), own)[0])
            remove_checkpoint(own)
        else:
            folds.append(_peer(places["peers"], flags, dataset))
    is_right = [x for record in folds for x in record.by_example().values()]
    outcomes = records.outcomes(range(len(is_right)), map(bool, is_right))
    return replace(folds[-1], scores={"accuracy": float(np.mean(is_right))}, outcomes=outcomes)


def _peer(python: str, flags: list[str], dataset: Dataset) -> Record:
    """The peer learns from the training and the validation split, and hears whole recordings."""
    learnt, tested = dataset.indices("train", "val"), dataset.indices("test")
    length = max(dataset.format.shape[0], int(np.median(dataset.store.lengths)))
    rate = dataset.format.settings.get("sample_rate", 0)
    whole = replace(dataset, format=replace(dataset.format, samples=length)) if rate else dataset
    train, test = (np.stack([*map(whole.window, indices)]) for indices in (learnt, tested))
    # Where the data is the same for every seed, so are the peer's answers.
    content = train.tobytes() + test.tobytes() + dataset.labels[learnt].tobytes()
    script, cache = Path(__file__).with_name("peer.py"), storage.cache_folder()
    key = hashlib.sha256(content + script.read_bytes() + repr(flags).encode()).hexdigest()
    answers = cache / f"peer-{key}.npy"
    if not answers.exists():
        with tempfile.TemporaryDirectory() as folder:
            examples, labels = Path(folder, "examples.npz"), dataset.labels[learnt]
            np.savez(examples, train=train, test=test, labels=labels, sample_rate=rate)
            subprocess.run([python, script, examples, answers, cache, *flags], check=True)
    is_right = np.load(answers) == dataset.labels[tested]
    return Record({"peer": flags}, {}, records.outcomes(tested, is_right))

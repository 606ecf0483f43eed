"""Estimating, rehearsing and making the runs of the tables."""

import functools
import math
import time
from dataclasses import asdict, replace

import filelock
import keras

from keras_craug import storage
from keras_craug.runs import devices
from paper import corpora, models, training
from paper.tables import SCALES, Config, Run

BATCH_SIZE = 32


def make(run: Run, data: str) -> None:
    """Makes a run, unless it is finished or another process on this machine has it."""
    try:
        lock = filelock.FileLock(storage.cache_folder() / f"{run}.lock").acquire(blocking=False)
    except filelock.Timeout:
        return
    with lock:
        if run.record.exists():
            return
        splits = corpora.split(run.config.corpus, data, SCALES[run.scale], run.seed)
        keras.utils.set_random_seed(run.seed)
        model = _model(run.config, SCALES[run.scale].classes[run.config.corpus])
        settings = {"scale": run.scale, "seed": run.seed, "epochs": run.epochs}
        settings |= {"batch_size": BATCH_SIZE, **asdict(run.config)}
        training.train_and_record(run.record, settings, model, splits)
    keras.backend.clear_session()


def estimated_seconds(run: Run, data: str) -> float:
    """Scales the time of a few real steps of the run's network."""
    config = run.config
    examples = len(corpora.split(config.corpus, data, SCALES[run.scale], run.seed)["train"][1])
    crop = ("crop",) if "crop" in config.augment and config.size > 32 else ()
    like = Config(config.corpus, config.backbone, config.learning_rate, crop, config.size)
    return _seconds_per_view(like) * config.views * examples * run.epochs


@functools.cache
def _seconds_per_view(config: Config) -> float:
    model = _model(config, classes=2)
    data = corpora.generated(config.corpus, 4 * BATCH_SIZE * devices.steps_per_execution())
    for _ in ("compile", "time"):
        started = time.monotonic()
        model.fit(*data, BATCH_SIZE, verbose=0)
    return (time.monotonic() - started) / (config.views * len(data[1]))


def _model(config: Config, classes: int) -> keras.Model:
    with devices.fastest_precision(config.backbone):
        classifier = models.classifier(config, classes)
        return models.compiled(
            config, classifier, steps_per_execution=devices.steps_per_execution()
        )


def smoke(configs: list[Config]) -> None:
    """Takes each configuration through an eager step on noise. Nothing is downloaded or kept."""
    classifier = functools.lru_cache(4)(models.classifier)
    for config in configs:
        network = Config(config.corpus, config.backbone, config.learning_rate, size=config.size)
        network = replace(network, dropout=config.dropout, weight_decay=config.weight_decay)
        model = models.compiled(config, classifier(network, 2), run_eagerly=True, jit_compile=False)
        start, data = model.classifier.get_weights(), corpora.generated(config.corpus, 2)
        loss = model.train_on_batch(*data, return_dict=True)["loss"]
        if not math.isfinite(loss) or (model.classifier.get_weights()[-1] == start[-1]).all():
            raise RuntimeError(f"{config} did not train. Its loss is {loss}.")
        model.classifier.set_weights(start)
        print(f"{config}: loss {loss:.3f}", flush=True)

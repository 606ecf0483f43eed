"""Estimating, rehearsing and making the runs of the tables."""

import functools
import math
import time
from dataclasses import asdict, replace
from pathlib import Path

import keras

from keras_craug.backbones.catalogue import BACKBONES
from keras_craug.data import pipelines
from keras_craug.experiments.records import Record
from keras_craug.experiments.runner import Experiment
from keras_craug.training import devices
from paper import corpora, models, protocol
from paper.cells import SCALES, Config, Run

BATCH_SIZE = 32


def experiment(run: Run, data: str) -> Experiment:
    def measure(checkpoint: Path) -> Record:
        config, scale = run.config, SCALES[run.scale]
        splits = corpora.split(config.corpus, data, scale, run.seed)
        keras.utils.set_random_seed(run.seed)
        model = _model(config, scale.classes[config.corpus], len(splits["train"][1]) // BATCH_SIZE)
        settings = {"scale": run.scale, "seed": run.seed, "epochs": run.epochs}
        settings |= {"batch_size": BATCH_SIZE, **asdict(config)}
        return protocol.train_and_test(settings, model, splits, checkpoint)

    return Experiment(run.record, measure)


def estimated_seconds(run: Run, data: str) -> float:
    """Scales the time of a few real steps of the run's network."""
    config = run.config
    examples = len(corpora.split(config.corpus, data, SCALES[run.scale], run.seed)["train"][1])
    crop = ("crop",) if "crop" in config.augment and config.size > 32 else ()
    like = Config(config.corpus, config.backbone, config.learning_rate, crop, config.size)
    return _seconds_per_view(like) * config.views * examples * run.epochs


@functools.cache
def _seconds_per_view(config: Config) -> float:
    steps = 32 if devices.Device.at_hand().is_accelerator else 4
    model, data = _model(config, 2, steps), corpora.generated(config.corpus, steps * BATCH_SIZE)
    batches = protocol.WholeBatches(data, BATCH_SIZE, seed=0)
    for _ in ("compile", "time"):
        started = time.monotonic()
        model.fit(pipelines.for_fit(batches, range(steps)), shuffle=False, verbose=0)
    return (time.monotonic() - started) / (config.views * len(data[1]))


def _model(config: Config, classes: int, steps_per_epoch: int) -> keras.Model:
    device = devices.Device.at_hand()
    with devices.computing_in(device.precision(BACKBONES[config.backbone].gains_from_bfloat16)):
        return models.compiled(
            config,
            models.classifier(config, classes),
            steps_per_execution=device.steps_per_execution(steps_per_epoch),
        )


def smoke(configs: list[Config]) -> None:
    """Takes each setting through an eager step on noise. Nothing is downloaded or kept."""
    classifier, tried = functools.lru_cache(4)(models.classifier), set()
    for config in configs:
        settings = {*asdict(replace(config, augment=())).items(), *config.augment}
        if settings <= tried:
            continue
        tried |= settings
        network = Config(config.corpus, config.backbone, config.learning_rate, size=config.size)
        network = replace(network, dropout=config.dropout, weight_decay=config.weight_decay)
        model = models.compiled(config, classifier(network, 2), run_eagerly=True, jit_compile=False)
        start, data = model.classifier.get_weights(), corpora.generated(config.corpus, 2)
        loss = model.train_on_batch(*data, return_dict=True)["loss"]
        if not math.isfinite(loss) or (model.classifier.get_weights()[-1] == start[-1]).all():
            raise RuntimeError(f"{config} did not train. Its loss is {loss}.")
        model.classifier.set_weights(start)
        print(f"{config}: loss {loss:.3f}", flush=True)

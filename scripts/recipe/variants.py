"""Ideas that the search tries and that `Settings` cannot express."""

from typing import Any

import keras
import numpy as np
from keras import ops

from keras_craug import CRAugModel, layers, losses
from keras_craug.data import Dataset
from keras_craug.runs import classifiers, recipes
from keras_craug.runs.settings import Settings
from keras_craug.serving.predictor import Predictor
from keras_craug.types import Tensor


def weak_and_strong(settings: Settings, dataset: Dataset, steps: int) -> CRAugModel:
    """The second view, which is the target, is only shifted and, if an image, mirrored."""
    options = recipes.model_options(settings, dataset, steps)
    is_image = dataset.format.modality == "image"
    weak = (
        [layers.RandomFlip(), layers.RandomTranslation()]
        if is_image
        else [layers.RandomTimeShift()]
    )
    options["augmentation"] = [options["augmentation"], layers.Pipeline(weak)]
    return CRAugModel(**options)


def with_time_stretch(settings: Settings, dataset: Dataset, steps: int) -> CRAugModel:
    options = recipes.model_options(settings, dataset, steps)
    options["augmentation"] = layers.Pipeline([layers.RandomTimeStretch(), options["augmentation"]])
    return CRAugModel(**options)


def averaged_teacher(settings: Settings, dataset: Dataset, steps: int) -> CRAugModel:
    options = recipes.model_options(settings, dataset, steps)
    return _MeanTeacher(classifiers.build(settings, dataset), **options)


class _MeanTeacher(CRAugModel):
    """Each view's target is a moving average of the classifier, shown the other view."""

    def __init__(self, teacher: keras.Model, **options: Any) -> None:
        super().__init__(**options)
        teacher.set_weights(self.classifier.get_weights())
        teacher.trainable = False
        self.teacher = teacher

    def _views_of(self, sources: list[Tensor]) -> list[Tensor]:
        views = super()._views_of(sources)
        for average, weight in zip(self.teacher.weights, self.classifier.weights, strict=True):
            average.assign(0.99 * average + 0.01 * weight)
        self._targets = tuple(ops.stop_gradient(self.teacher(view)) for view in reversed(views))
        return views

    def _compare(self, classified: Any) -> tuple[Tensor, Tensor]:
        distance = losses.DISTANCES[self.consistency]
        distances = sum(map(distance, classified.logits, self._targets)) / 2
        return distances, super()._compare(classified)[1]


def views_label_each_other(settings: Settings, dataset: Dataset, steps: int) -> CRAugModel:
    return _MutualLabels(**recipes.model_options(settings, dataset, steps))


class _MutualLabels(CRAugModel):
    """Pseudo-labels come from the other augmented view, not from the unaugmented example."""

    def _pseudo_label_loss(self, logits: list[Tensor], guesses: Tensor, kind: Any) -> Tensor:
        pairs = zip(logits, map(ops.stop_gradient, reversed(logits)), strict=True)
        return ops.mean([losses.pseudo_label(*pair, self.confidence) for pair in pairs])


def recalibrate_batch_norm(predictor: Predictor, inputs: np.ndarray) -> None:
    """Replaces the statistics that augmented views left by those of unaugmented inputs."""
    *front_end, backbone = predictor.classifier.layers[1:]
    random = np.random.default_rng(0)
    for _ in range(30):
        features = inputs[random.integers(len(inputs), size=64)].astype("float32")
        for layer in front_end:
            features = layer(features, training=False)
        backbone(features, training=True)


VARIANTS = {
    None: recipes.model,
    **{
        f.__name__: f
        for f in (weak_and_strong, with_time_stretch, averaged_teacher, views_label_each_other)
    },
}

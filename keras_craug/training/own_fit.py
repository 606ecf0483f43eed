"""The recipe of `craug train`'s networks, around a classifier of the user's own."""

import inspect
import itertools
import math
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from keras_craug import schedules
from keras_craug.errors import InputError
from keras_craug.model import CRAugModel
from keras_craug.model.arguments import Augmentation
from keras_craug.options import Options
from keras_craug.tasks import SeveralLabels, SingleLabel, Task
from keras_craug.training import rules

_KERAS_BATCH_SIZE = 32


@keras.saving.register_keras_serializable("keras_craug")
class RecipeModel(CRAugModel):
    """Trains a classifier as `craug train` trains its networks. It needs no `compile`.

    `fit` reads the labels and the number of steps from its arguments. From them it sets the
    class-balanced loss, the consistency weight that follows the error, the schedule and the
    weight decay. With `validation_data` it ends by calibrating the classifier's last layer.

    Args:
        classifier: A Keras model that ends in a `Dense` layer without an activation. Its labels are
            class numbers, or for several labels to an example a 0 or 1 for each class.
        augmentation: As in `CRAugModel`.
        learning_rate: The peak of the schedule. The default suits a small network from scratch.
        **kwargs: Further arguments of `CRAugModel`, which take the place of the recipe's.
    """

    def __init__(
        self,
        classifier: keras.Model,
        augmentation: Augmentation = None,
        *,
        learning_rate: float = 4e-3,
        **kwargs: Any,
    ) -> None:
        consistency, stop_gradient, _ = rules.OBJECTIVES["craug"]
        own: dict[str, Any] = {
            "consistency": consistency,
            "stop_gradient": stop_gradient,
            "from_logits": True,
        }
        own |= {
            "alpha": schedules.ErrorScaled(rules.ALPHA_PER_ERROR, 1),
            "confidence": Options.confidence,
        }
        super().__init__(classifier, augmentation, **own | kwargs)
        self.learning_rate = learning_rate
        _head(classifier)

    def fit(self, *args: Any, **kwargs: Any) -> keras.callbacks.History:
        """Takes the arguments of `keras.Model.fit`. By default `epochs` suits the data."""
        given = inspect.signature(keras.Model.fit).bind(self, *args, **kwargs).arguments
        del given["self"]
        if given.get("validation_split"):
            raise InputError("Calibration needs the validation examples. Pass `validation_data`.")
        labels, batches = _labels(given["x"], given.get("y"), given.get("steps_per_epoch"))
        batches = batches or math.ceil(len(labels) / (given.get("batch_size") or _KERAS_BATCH_SIZE))
        epochs = given.setdefault("epochs", rules.epochs(len(labels), False, False))
        task = self._prepare(labels, epochs * batches, given.get("initial_epoch", 0) * batches)
        history = super().fit(**given)
        if (validation := given.get("validation_data")) is not None:
            self._calibrate(task, validation, given.get("validation_steps"))
        return history

    def _prepare(self, labels: np.ndarray, steps: int, done: int) -> Task:
        classes = [*map(str, range(_head(self.classifier).units))]
        task = (SingleLabel if labels.ndim == 1 else SeveralLabels)(classes)
        if labels.ndim > 1 and (labels.sum(-1) == 1).all():
            raise InputError("The labels are one-hot. Give class numbers: labels.argmax(-1).")
        if len(absent := np.flatnonzero(~task.marks(labels).any(0))) or labels.max() >= len(
            classes
        ):
            raise InputError(
                f"The labels must cover the classifier's {len(classes)} outputs. They run up to "
                f"{labels.max()}, and lack {absent.tolist()}."
            )
        self.multi_label = not task.is_exclusive
        if isinstance(self.alpha, schedules.ErrorScaled):
            self.alpha.ramp.steps = max(round(Options.ramp * steps), 1)
        optimizer = rules.optimizer(self.learning_rate, rules.weight_decay(steps), steps)
        optimizer.iterations.assign(done)
        loss = task.loss(labels, Options.label_smoothing)
        self.compile(optimizer, loss, metrics=[task.training_accuracy(labels)])
        return task

    def _calibrate(self, task: Task, validation: Any, steps: int | None) -> None:
        is_pair = isinstance(validation, tuple | list)
        batches = [validation] if is_pair else _batches(validation, steps)
        predict = self.predict_on_batch if not is_pair else lambda x: self.predict(x, verbose=0)
        pairs = [(predict(x), _as_labels(y)) for x, y, *_ in batches]
        logits, labels = map(np.concatenate, zip(*pairs, strict=True))
        temperature = task.calibration(logits, labels).temperature
        temperature *= task.allowance(logits / temperature, labels).temperature
        rules.divide_logits(_head(self.classifier), temperature)

    def get_compile_config(self) -> None:
        """`fit` compiles anew, so nothing of that is saved."""

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"learning_rate": self.learning_rate}


def _head(classifier: keras.Model) -> keras.layers.Dense:
    last = classifier
    while isinstance(last, keras.Sequential | keras.Function):
        last = last.layers[-1] if isinstance(last, keras.Sequential) else last.operations[-1]
    if isinstance(last, keras.Model):  # Its order is unknown, and the head is usually made last.
        last = [x for x in last.layers if x.weights or isinstance(x, keras.layers.Dense)][-1]
    if not isinstance(last, keras.layers.Dense) or last.activation is not keras.activations.linear:
        raise InputError(
            "The classifier must end in a Dense layer without an activation, which gives its "
            f"logits. It ends in {last.name!r}."
        )
    return last


def _labels(x: Any, y: Any, steps: int | None) -> tuple[np.ndarray, int | None]:
    """Returns an epoch's labels, and its number of batches if the data fixes that."""
    if y is not None:
        return _as_labels(y), steps
    batches = [_as_labels(batch[1]) for batch in _batches(x, steps)]
    return np.concatenate(batches), len(batches)


def _batches(data: Any, steps: int | None) -> Iterator[Any]:
    if isinstance(data, Iterator):
        raise InputError("The recipe reads the data twice, so give a data set and no generator.")
    if isinstance(data, keras.utils.PyDataset):
        return (data[index] for index in range(steps or len(data)))
    if not steps and hasattr(data, "cardinality") and data.cardinality() == -1:
        raise InputError("The data set is endless. Pass `steps_per_epoch` and `validation_steps`.")
    return itertools.islice(data, steps)


def _as_labels(y: Any) -> np.ndarray:
    labels = np.asarray(y).astype("int32")
    return labels[:, 0] if labels.shape[1:] == (1,) else labels

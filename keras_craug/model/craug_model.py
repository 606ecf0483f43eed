"""The model that trains a classifier on several views of each example."""

import importlib
import warnings
from collections.abc import Callable, Sequence
from typing import Any, Self, get_args

import keras
from keras import ops, tree

from keras_craug import losses
from keras_craug.errors import choose
from keras_craug.model import streams
from keras_craug.model.consistency import StopGradient, agreement, mean_distance
from keras_craug.model.outputs import OutputKind
from keras_craug.precision import computing_in_float32
from keras_craug.types import Tensor

Augmentation = keras.Layer | Sequence[keras.Layer | None] | None


@keras.saving.register_keras_serializable("keras_craug")
class CRAugModel(keras.Model):
    """Trains a classifier on augmented views of each example, and makes them agree.

    With the defaults, which are the paper's, the objective is

        loss(y, p1) + loss(y, p2) + alpha * cosine_distance(p1, stop_gradient(p2))

    where `loss` is the compiled one. `evaluate`, `predict` and `export` use the classifier alone.

    Args:
        classifier: Any Keras model with one output.
        augmentation: A layer, drawn afresh for each view, or a list with one per view. None
            leaves a view unchanged. The layers are frozen.
        consistency: "cosine", "kl", "js", "symmetric_kl", "mse", or a function of two batches of
            probabilities that returns one value per example.
        alpha: Weight of the consistency term, or a function of the optimizer's step that gives it.
        views: Number of views, when `augmentation` is not a list. Two by default. One view is
            ordinary training with augmentation.
        stop_gradient: "second" holds the later view of each pair still. "both" lets each view be
            the other's still target, and averages. "none" lets both move.
        stacked: Whether the views pass through the classifier as one batch, which is faster and
            shares batch-norm statistics. Views of different shapes never do.
        from_logits: Whether the classifier returns logits. By default its last layer or the
            compiled loss tells.
        multi_label: Whether each output is a sigmoid of its own. Inferred in the same way.
    """

    def __init__(
        self,
        classifier: keras.Model,
        augmentation: Augmentation = None,
        *,
        consistency: str | losses.Distance = "cosine",
        alpha: float | Callable[[Tensor], Tensor] = 0.5,
        views: int | None = None,
        stop_gradient: StopGradient = "second",
        stacked: bool = True,
        from_logits: bool | None = None,
        multi_label: bool | None = None,
        **kwargs: Any,
    ) -> None:
        # `compile` looks at this model's policy to decide on loss scaling.
        kwargs.setdefault("dtype", classifier.dtype_policy)
        super().__init__(**{"autocast": False, **kwargs})
        if consistency in losses.DISTANCES.values():
            consistency = consistency.__name__  # type: ignore[union-attr]
        if not callable(consistency):
            choose("consistency", consistency, losses.DISTANCES)
        choose("stop_gradient", stop_gradient, dict.fromkeys(get_args(StopGradient)))
        if not callable(alpha) and not alpha >= 0:
            raise ValueError(f"`alpha` must not be negative. Received: alpha={alpha}")

        self.classifier = classifier
        self.augmentations = _one_layer_per_view(augmentation, views)
        self.consistency = consistency
        self.alpha = alpha
        self.stop_gradient = stop_gradient
        self.stacked = stacked
        self.from_logits = from_logits
        self.multi_label = multi_label

        names = ["supervised_loss", "consistency_loss", "agreement"]
        self.trackers = [
            keras.metrics.Mean(name=name) for name in names[: 3 if self.views > 1 else 1]
        ]
        streams.separate(streams.stream_states(self))
        self.built = classifier.built and not any(map(_may_add_weights, self.augmentations))

    @property
    def views(self) -> int:
        return len(self.augmentations)

    def build(self, input_shape: Any) -> None:
        inputs = tree.map_shape_structure(keras.KerasTensor, input_shape)
        for layer in self.augmentations:
            view = inputs if layer is None else layer(inputs, training=True)
        if not self.classifier.built:
            self.classifier(view)

    def call(self, inputs: Any, training: bool = False) -> Tensor:
        if self.augmentations[0] is not None:
            # A layer that changes the shape, such as a crop, is the only way into the classifier.
            fitted = self.augmentations[0](inputs, training=False)
            if _example_shapes(fitted) != _example_shapes(inputs):
                inputs = fitted
        return self.classifier(inputs, training=training)

    def train_step(self, *state_and_data: Any) -> Any:
        """Takes one optimizer step on `objective`, in the backend's own way."""
        backend = keras.backend.backend()
        if backend not in ("tensorflow", "jax"):
            raise NotImplementedError(f"CRAugModel trains on TensorFlow or JAX, not on {backend}.")
        step = importlib.import_module(f"keras_craug.model.{backend}_step")
        return step.train_step(self, *state_and_data)

    def objective(
        self, x: Any, y: Tensor, sample_weight: Tensor = None, replicas: int = 1
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """Returns this replica's share of the training loss, and the updated logs."""
        if not self.built:
            self.build(tree.map_structure(lambda part: (None, *part.shape[1:]), x))
        views = [x if layer is None else layer(x, training=True) for layer in self.augmentations]
        logits, kind, penalty = self._classify(views)
        outputs = [kind.to_outputs(view) for view in logits]

        # `compute_loss` adds the regularizers to every view, and they must count once.
        included = self._penalty() / replicas
        supervised = sum(
            self.compute_loss(x, y, view, sample_weight) - included for view in outputs
        )
        loss = supervised + penalty / replicas
        tracked = [supervised * replicas]

        batch = ops.cast(ops.shape(logits[0])[0], "float32")
        if self.views > 1:
            distances, agreements = self._compare(logits, kind)
            if sample_weight is not None:
                distances *= _weight_per_example(sample_weight)
            # A replica's batch can be empty, and its mean must then be 0.
            consistency, agreed = (
                ops.sum(v) / ops.maximum(batch, 1.0) for v in (distances, agreements)
            )
            alpha = self.alpha(self.optimizer.iterations) if callable(self.alpha) else self.alpha
            loss += ops.cast(alpha, "float32") * consistency / replicas
            tracked += [consistency, agreed]

        loss_tracker = next(metric for metric in self.metrics if metric.name == "loss")
        loss_tracker.update_state(loss * replicas, sample_weight=batch)
        for tracker, value in zip(self.trackers, tracked, strict=True):
            tracker.update_state(value, sample_weight=batch)
        logs = self.compute_metrics(x, y, outputs[0], sample_weight)
        return loss, {**logs, **{tracker.name: tracker.result() for tracker in self.trackers}}

    def get_metrics_result(self) -> dict[str, Tensor]:
        """Leaves out the training-only terms, so that `evaluate` reports as the classifier does."""
        training_only = {tracker.name for tracker in self.trackers}
        return {k: v for k, v in super().get_metrics_result().items() if k not in training_only}

    def export(self, filepath: Any, *args: Any, **kwargs: Any) -> None:
        """Exports the plain classifier in float32. Takes the arguments of `keras.Model.export`."""
        with computing_in_float32(self.classifier):
            self.classifier.export(filepath, *args, **kwargs)

    def _classify(self, views: list[Any]) -> tuple[list[Tensor], OutputKind, Tensor]:
        """Returns each view's logits, how the outputs were read, and the regularization loss."""
        stack = self.stacked and all(_example_shapes(v) == _example_shapes(views[0]) for v in views)
        batches = [tree.map_structure(_concatenate, *views)] if stack else views
        logits, penalties = [], []
        for batch in batches:
            outputs = self.classifier(batch, training=True)
            if tree.is_nested(outputs):
                raise ValueError(f"The classifier must have one output. Received: {outputs}")
            kind = OutputKind.infer(
                self.classifier, self.loss, outputs.shape[-1], self.from_logits, self.multi_label
            )
            logits += ops.split(kind.to_logits(outputs), len(views) // len(batches))
            penalties.append(self._penalty())
        return logits, kind, sum(penalties) / len(penalties)

    def _compare(self, logits: list[Tensor], kind: OutputKind) -> tuple[Tensor, Tensor]:
        """Returns each example's distance and agreement between views."""
        distributions = [kind.to_distributions(view) for view in logits]
        if callable(self.consistency):
            compared, distance = [kind.to_probabilities(view) for view in logits], self.consistency
        else:
            compared, distance = distributions, losses.DISTANCES[self.consistency]
        return mean_distance(compared, distance, self.stop_gradient), agreement(distributions)

    def _penalty(self) -> Tensor:
        return sum(ops.sum(ops.cast(loss, "float32")) for loss in self.losses)

    def save_own_variables(self, store: Any) -> None:
        """Saves the random streams, so that training goes on as if it had never stopped."""
        for index, state in enumerate(streams.stream_states(self)):
            store[f"stream_{index}"] = ops.convert_to_numpy(state)

    def load_own_variables(self, store: Any) -> None:
        states = streams.stream_states(self)
        if len(store.keys()) == len(states):  # Weights may also be loaded under other layers.
            for index, state in enumerate(states):
                state.assign(store[f"stream_{index}"][...].astype(state.dtype))

    def get_config(self) -> dict[str, Any]:
        shared = all(layer is self.augmentations[0] for layer in self.augmentations)
        objects = {
            "classifier": self.classifier,
            "augmentation": self.augmentations[0] if shared else list(self.augmentations),
            "consistency": self.consistency,
            "alpha": self.alpha,
        }
        options = ("views", "stop_gradient", "stacked", "from_logits", "multi_label")
        return {
            **super().get_config(),
            **keras.saving.serialize_keras_object(objects),
            **{name: getattr(self, name) for name in options},
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**keras.saving.deserialize_keras_object(config))


def _one_layer_per_view(augmentation: Augmentation, views: int | None) -> list[keras.Layer | None]:
    if isinstance(augmentation, Sequence):
        layers = list(augmentation)
    else:
        layers = [augmentation] * (2 if views is None else views)
    if not layers or views not in (None, len(layers)):
        raise ValueError(
            "There must be at least one view, and one layer for each in a list. "
            f"Received: views={views}, augmentation={augmentation}"
        )
    for layer in layers:
        if isinstance(layer, keras.Layer):
            layer.trainable = False
        elif layer is not None:
            raise TypeError(f"An augmentation must be a Keras layer or None. Received: {layer!r}")
    if all(map(_rescales, layers)):
        warnings.warn(
            "The augmentation holds a Rescaling or Normalization layer, which `evaluate`, "
            "`predict` and `export` will skip. Move it into the classifier.",
            stacklevel=3,
        )
    return layers


def _nested_layers(layer: keras.Layer | None) -> list[keras.Layer]:
    if layer is None:
        return []
    return [layer, *(x for child in getattr(layer, "layers", []) for x in _nested_layers(child))]


def _rescales(layer: keras.Layer | None) -> bool:
    scalers = (keras.layers.Rescaling, keras.layers.Normalization)
    return any(isinstance(nested, scalers) for nested in _nested_layers(layer))


def _may_add_weights(layer: keras.Layer | None) -> bool:
    return not all(nested.built for nested in _nested_layers(layer))


def _example_shapes(batch: Any) -> list[tuple]:
    return [tuple(part.shape[1:]) for part in tree.flatten(batch)]


def _concatenate(*parts: Tensor) -> Tensor:
    # An unchanged uint8 view can meet an augmented float32 one, which `concatenate` promotes.
    return ops.concatenate(parts, axis=0)


def _weight_per_example(sample_weight: Tensor) -> Tensor:
    weights = ops.cast(sample_weight, "float32")
    return (
        ops.mean(weights, axis=tuple(range(1, len(weights.shape))))
        if len(weights.shape) > 1
        else weights
    )

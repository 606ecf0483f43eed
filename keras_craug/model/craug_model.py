"""The model that trains a classifier on several views of each example."""

import importlib
import warnings
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias, get_args

import keras
from keras import ops, tree

from keras_craug import losses
from keras_craug.errors import choose
from keras_craug.model import streams, sublayers
from keras_craug.model.consistency import StopGradient, agreement, mean_distance
from keras_craug.model.outputs import OutputKind
from keras_craug.types import Tensor

Augmentation: TypeAlias = keras.Layer | Sequence[keras.Layer | None] | None
Weight: TypeAlias = float | Callable[[Tensor], Tensor]

_TRAINING_ONLY = ("supervised_loss", "consistency_loss", "agreement", "unlabeled_loss")


@keras.saving.register_keras_serializable("keras_craug")
class CRAugModel(keras.Model):
    """Trains a classifier on augmented views of each example, and makes them agree.

    With the defaults, which are the paper's, the objective is

        loss(y, p1) + loss(y, p2) + alpha * cosine_distance(p1, stop_gradient(p2))

    where `loss` is the compiled one. `evaluate`, `predict` and `export` use the classifier alone.

    To learn from unlabelled examples too, give `fit` inputs `{"labeled": x, "unlabeled": u}`. They
    join the consistency term, and a confident prediction on one, unaugmented, becomes the
    label of its views, as in FixMatch.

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
        confidence: Probability that such a prediction must reach to become a label.
        unlabeled_weight: Weight of the cross-entropy on those labels, or a schedule like `alpha`.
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
        alpha: Weight = 0.5,
        views: int | None = None,
        stop_gradient: StopGradient = "second",
        stacked: bool = True,
        confidence: float = 0.8,
        unlabeled_weight: Weight = 1.0,
        from_logits: bool | None = None,
        multi_label: bool | None = None,
        **kwargs: Any,
    ) -> None:
        # `compile` looks at this model's policy to decide on loss scaling.
        kwargs.setdefault("dtype", classifier.dtype_policy)
        super().__init__(**{"autocast": False, **kwargs})
        if consistency in losses.DISTANCES.values():
            consistency = consistency.__name__  # type: ignore[union-attr]
        if isinstance(consistency, keras.Loss):
            raise TypeError("`consistency` must give a value per example, which a Loss does not.")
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
        self.confidence = confidence
        self.unlabeled_weight = unlabeled_weight
        self.from_logits = from_logits
        self.multi_label = multi_label

        self.trackers = [keras.metrics.Mean(name=name) for name in _TRAINING_ONLY]
        streams.separate(streams.stream_states(self))
        self.built = classifier.built and not any(
            map(sublayers.may_add_weights, self.augmentations)
        )

    @property
    def views(self) -> int:
        return len(self.augmentations)

    @property
    def distribute_strategy(self) -> Any:
        strategy = super().distribute_strategy  # Only the TensorFlow backend has one.
        return importlib.import_module("keras_craug.model.multi_worker").mended(strategy)

    def build(self, input_shape: Any) -> None:
        if input_shape is None:
            return
        input_shape, _ = _split_off_unlabeled(input_shape)
        view = self._views_of(tree.map_shape_structure(keras.KerasTensor, input_shape))[0]
        if not self.classifier.built:
            self.classifier(view)

    def call(self, inputs: Any, training: bool = False) -> Tensor:
        inputs, _ = _split_off_unlabeled(inputs)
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
        x, unlabeled = _split_off_unlabeled(x)
        if not self.built:
            self.build(tree.map_structure(lambda part: (None, *part.shape[1:]), x))
        batch = ops.shape(tree.flatten(x)[0])[0]
        inputs = x
        if unlabeled is not None:
            guesses = self(unlabeled, training=False)
            inputs = tree.map_structure(_concatenate, x, unlabeled)
        logits, kind, penalty = self._classify(self._views_of(inputs))
        outputs = [kind.to_outputs(view[:batch]) for view in logits]

        # `compute_loss` is this replica's share, and adds the regularizers to every view.
        supervised = sum(self.compute_loss(x, y, view, sample_weight) for view in outputs)
        terms = {"supervised_loss": supervised * replicas - self.views * self._penalty()}
        loss = terms["supervised_loss"] + penalty

        if self.views > 1:
            distances, agreements = self._compare(logits, kind)
            terms["consistency_loss"] = _mean(_weighted(distances, sample_weight))
            terms["agreement"] = _mean(agreements)
            loss += self._value_now(self.alpha) * terms["consistency_loss"]
        if unlabeled is not None:
            unlabeled_logits = [view[batch:] for view in logits]
            terms["unlabeled_loss"] = self._pseudo_label_loss(unlabeled_logits, guesses, kind)
            loss += self._value_now(self.unlabeled_weight) * terms["unlabeled_loss"]

        trackers = {metric.name: metric for metric in self.metrics}
        for name, value in {"loss": loss, **terms}.items():
            trackers[name].update_state(value, sample_weight=ops.cast(batch, "float32"))
        logs = self.compute_metrics(x, y, outputs[0], sample_weight)
        return loss / replicas, logs | {name: trackers[name].result() for name in terms}

    def get_metrics_result(self) -> dict[str, Tensor]:
        """Leaves out the training-only terms, so that `evaluate` reports as the classifier does."""
        return {k: v for k, v in super().get_metrics_result().items() if k not in _TRAINING_ONLY}

    def export(self, filepath: Any, *args: Any, **kwargs: Any) -> None:
        """Exports the plain classifier in float32. Takes the arguments of `keras.Model.export`."""
        with sublayers.computing_in_float32(self.classifier):
            self.classifier.export(filepath, *args, **kwargs)

    def _views_of(self, x: Any) -> list[Any]:
        return [x if layer is None else layer(x, training=True) for layer in self.augmentations]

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

    def _pseudo_label_loss(self, logits: list[Tensor], guesses: Tensor, kind: OutputKind) -> Tensor:
        targets = kind.to_distributions(ops.stop_gradient(kind.to_logits(guesses)))
        values = [
            losses.pseudo_label(kind.to_distributions(x), targets, self.confidence) for x in logits
        ]
        return _mean(ops.reshape(sum(values), (-1,)))

    def _value_now(self, weight: Weight) -> Tensor:
        return ops.cast(
            weight(self.optimizer.iterations) if callable(weight) else weight, "float32"
        )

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

    def get_build_config(self) -> dict[str, Any] | None:
        # Built parts need no shape, but Keras restores an optimizer only into a built model.
        return super().get_build_config() or ({"input_shape": None} if self.built else None)

    def get_config(self) -> dict[str, Any]:
        shared = all(layer is self.augmentations[0] for layer in self.augmentations)
        objects = {
            "classifier": self.classifier,
            "augmentation": self.augmentations[0] if shared else list(self.augmentations),
            "consistency": self.consistency,
            "alpha": self.alpha,
            "unlabeled_weight": self.unlabeled_weight,
        }
        options = ("views", "stop_gradient", "stacked", "confidence", "from_logits", "multi_label")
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
    if any(map(sublayers.mixes_examples, layers)):
        raise ValueError("MixUp and CutMix change the labels, so they cannot make a view.")
    if all(map(sublayers.rescales, layers)):
        warnings.warn(
            "The augmentation holds a Rescaling or Normalization layer, which `evaluate`, "
            "`predict` and `export` will skip. Move it into the classifier.",
            stacklevel=3,
        )
    return layers


def _example_shapes(batch: Any) -> list[tuple]:
    return [tuple(part.shape[1:]) for part in tree.flatten(batch)]


def _concatenate(*parts: Tensor) -> Tensor:
    # An unchanged uint8 view can meet an augmented float32 one, which `concatenate` promotes.
    return ops.concatenate(parts, axis=0)


def _split_off_unlabeled(inputs: Any) -> tuple[Any, Any]:
    if isinstance(inputs, dict) and inputs.keys() == {"labeled", "unlabeled"}:
        return inputs["labeled"], inputs["unlabeled"]
    return inputs, None


def _weighted(values: Tensor, sample_weight: Tensor) -> Tensor:
    """Weights the first values, which are the labelled examples', and leaves the rest."""
    if sample_weight is None:
        return values
    weights = ops.cast(sample_weight, "float32")
    if len(weights.shape) > 1:
        weights = ops.mean(weights, axis=tuple(range(1, len(weights.shape))))
    count = ops.shape(weights)[0]
    return ops.concatenate([values[:count] * weights, values[count:]])


def _mean(values: Tensor) -> Tensor:
    # A replica's batch can be empty, and its mean must then be 0.
    return ops.sum(values) / ops.maximum(ops.cast(ops.shape(values)[0], "float32"), 1.0)

"""The model that trains a classifier on several views of each example."""

import importlib
import inspect
from collections.abc import Callable
from typing import Any, Self, get_args

import keras
from keras import ops, tree

from keras_craug import losses
from keras_craug.errors import choose
from keras_craug.model import arguments, loaders, pseudo_labels, streams, sublayers
from keras_craug.model.arguments import Augmentation
from keras_craug.model.consistency import (
    StopGradient,
    Supervise,
    agreement,
    mean_per_example,
    measure,
    pairs,
)
from keras_craug.model.inputs import (
    concatenate,
    example_shapes,
    one_per_view,
    plain,
    split_off_unlabeled,
)
from keras_craug.model.predictions import classify, penalty
from keras_craug.model.targets import Targets, mix
from keras_craug.ops.batch import batch_size, mean
from keras_craug.types import Tensor

type Weight = float | Callable[[Tensor], Tensor]

_TRAINING_ONLY = ("supervised_loss", "consistency_loss", "agreement", "unlabeled_loss")


@keras.saving.register_keras_serializable("keras_craug")
class CRAugModel(keras.Model):
    """Trains a classifier on augmented views of each example, and makes them agree.

    With the defaults, which are the paper's, the objective is

        loss(y, p1) + loss(y, p2) + alpha * cosine_distance(p1, stop_gradient(p2))

    where `loss` is the compiled one. `evaluate`, `predict` and `export` use the classifier alone.

    To learn from unlabelled examples too, give `fit` inputs `{"labeled": x, "unlabeled": u}`. They
    join the consistency term, and a confident prediction on one, unaugmented, becomes the
    label of its views, as in FixMatch. Ready-made views come as `{"views": (x1, x2)}`.

    Args:
        classifier: Any Keras model with one output.
        augmentation: A layer, drawn afresh for each view, or a list with one per view. None
            leaves a view unchanged. The layers are frozen.
        consistency: "cosine", "kl", "js", "symmetric_kl", "mse", or a function of two batches of
            probabilities that returns one value per example.
        alpha: Weight of the consistency term, or a function of the optimizer's step that gives it.
        views: Number of views, when `augmentation` is not a list. Two by default. One view is
            ordinary training with augmentation.
        stop_gradient: "second" holds the later view of each pair still, and "first" the earlier.
            "none" lets both move. "both" averages "first" and "second". For a symmetric distance,
            which all but "kl" are, that has the gradient of "none" at half the weight.
            The default is "second", or "first" if only that view is supervised.
        supervise: "all" views, or only the "first", which each other view is then compared with.
        representation: Name of a layer in the classifier whose outputs are compared instead of
            the predictions, by "cosine", "mse" or a function.
        mixing: A `MixUp` or `CutMix` layer, which mixes all views and the labels alike.
        stacked: Whether the views pass through the classifier as one batch, which is faster and
            shares batch-norm statistics. Views of different shapes never do.
        confidence: Probability that a prediction must reach to become a label.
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
        stop_gradient: StopGradient | None = None,
        supervise: Supervise = "all",
        representation: str | None = None,
        mixing: keras.Layer | None = None,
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
        stop_gradient = stop_gradient or ("first" if supervise == "first" else "second")
        choose("stop_gradient", stop_gradient, dict.fromkeys(get_args(StopGradient)))
        choose("supervise", supervise, dict.fromkeys(get_args(Supervise)))
        if not callable(alpha) and not alpha >= 0:
            raise ValueError(f"`alpha` must not be negative. Received: alpha={alpha}")

        self.classifier = classifier
        self.augmentations = arguments.one_layer_per_view(augmentation, views)
        self.consistency = arguments.checked_consistency(consistency, bool(representation))
        self.alpha = alpha
        self.stop_gradient = stop_gradient
        self.supervise = supervise
        self.representation = representation
        self.mixing = mixing
        self.stacked = stacked
        self.confidence = confidence
        self.unlabeled_weight = unlabeled_weight
        self.from_logits = from_logits
        self.multi_label = multi_label

        arguments.check_mixing(mixing, [classifier, *self.augmentations])
        if representation and classifier.built:
            sublayers.named(classifier, representation)

        self.trackers = [keras.metrics.Mean(name=name) for name in _TRAINING_ONLY]
        streams.separate(streams.stream_states(self))
        self.built = classifier.built and not any(
            map(sublayers.may_add_weights, self.augmentations)
        )

    def objective(
        self, x: Any, y: Tensor, sample_weight: Tensor = None, replicas: int = 1
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """Returns this replica's share of the training loss, and the updated logs."""
        x, unlabeled = (loaders.regular(part, self) for part in split_off_unlabeled(x))
        if not self.built:
            self.build(tree.map_structure(lambda part: (None, *part.shape[1:]), x))
        guesses = None if unlabeled is None else self(unlabeled, training=False)

        # Two views of each example, unless asked for more or fewer, and a prediction for each.
        views, targets = self._draw_views(x, unlabeled), Targets.of(batch_size(x), y, sample_weight)
        if self.mixing is not None:
            views, targets = mix(self.mixing, views, targets)
        predictions = classify(self, views)

        # loss(y, p1) + loss(y, p2)
        outputs = predictions.outputs(targets.rows)[: None if self.supervise == "all" else 1]
        loss = sum(self._compiled_loss(x, targets, view, replicas) for view in outputs)
        terms = {"supervised_loss": loss}

        # + alpha * distance(p1, stop_gradient(p2))
        if self.views > 1:
            distance, compared = measure(self.consistency, predictions)
            distances = [
                distance(p1, p2 if self.stop_gradient == "none" else ops.stop_gradient(p2))
                for p1, p2 in pairs(compared, self.supervise, self.stop_gradient)
            ]
            terms["consistency_loss"] = targets.weighted_mean(mean_per_example(distances))
            terms["agreement"] = mean(agreement(predictions, self.supervise))
            loss += self._value_now(self.alpha) * terms["consistency_loss"]

        if guesses is not None:
            terms["unlabeled_loss"] = pseudo_labels.loss(predictions, guesses, self.confidence)
            loss += self._value_now(self.unlabeled_weight) * terms["unlabeled_loss"]
        loss += predictions.penalty
        return loss / replicas, self._log(x, targets, outputs[0], {"loss": loss, **terms})

    def train_step(self, *state_and_data: Any) -> Any:
        """Takes one optimizer step on `objective`, in the backend's own way."""
        backend = keras.backend.backend()
        if backend not in ("tensorflow", "jax"):
            raise NotImplementedError(f"CRAugModel trains on TensorFlow or JAX, not on {backend}.")
        step = importlib.import_module(f"keras_craug.model.{backend}_step")
        return step.train_step(self, *state_and_data)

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
        labeled, _ = split_off_unlabeled(input_shape)
        shapes = {"views": one_per_view(labeled, self.views)}
        view = self._draw_views(tree.map_shape_structure(keras.KerasTensor, shapes))[0]
        if not self.classifier.built:
            self.classifier(view)

    def call(self, inputs: Any, training: bool = False) -> Tensor:
        inputs = loaders.regular(plain(inputs), self)
        if self.augmentations[0] is not None:
            # A layer that changes the shape, such as a crop, is the only way into the classifier.
            fitted = self.augmentations[0](inputs, training=False)
            if example_shapes(fitted) != example_shapes(inputs):
                inputs = fitted
        return self.classifier(loaders.preprocessed(self.classifier, inputs), training=training)

    def fit(self, *args: Any, **kwargs: Any) -> keras.callbacks.History:
        """Trains as `keras.Model.fit` does, and gives each epoch's logs to schedules that ask."""
        is_tensorflow = keras.backend.backend() == "tensorflow"
        if is_tensorflow and self.distribute_strategy.num_replicas_in_sync > 1:
            self.steps_per_execution = 1  # On several replicas Keras fails with more.
        call = inspect.signature(super().fit).bind(*args, **kwargs)
        weights = (self.alpha, self.unlabeled_weight)
        hooks = [x.on_epoch_end for x in weights if hasattr(x, "on_epoch_end")]
        if updates := [keras.callbacks.LambdaCallback(on_epoch_end=x) for x in hooks]:
            # They go first, so that a checkpoint holds the next epoch's weights.
            given = tree.flatten(call.arguments.get("callbacks") or [])
            call.arguments["callbacks"] = updates + given
        return super().fit(*call.args, **call.kwargs)

    def get_metrics_result(self) -> dict[str, Tensor]:
        """Leaves out the training-only terms, so that `evaluate` reports as the classifier does."""
        return {k: v for k, v in super().get_metrics_result().items() if k not in _TRAINING_ONLY}

    def export(self, filepath: Any, *args: Any, **kwargs: Any) -> None:
        """Exports the plain classifier in float32. Takes the arguments of `keras.Model.export`."""
        served = self.classifier
        if loaders.preprocessor_of(served) is not None:
            inputs = keras.Input((None, None, served.input_shape[-1]))
            served = keras.Model(
                inputs, served(loaders.preprocessed(served, inputs), training=False)
            )
        with sublayers.exportable(served):
            served.export(filepath, *args, **kwargs)

    def _draw_views(self, labeled: Any, unlabeled: Any = None) -> list[Any]:
        """Returns each view of the labelled examples, followed by that of the unlabelled ones."""
        sources = one_per_view(labeled, self.views)
        if unlabeled is not None:
            sources = [*map(concatenate, sources, one_per_view(unlabeled, self.views), strict=True)]
        layers = zip(self.augmentations, sources, strict=True)
        return [x if layer is None else layer(x, training=True) for layer, x in layers]

    def _compiled_loss(self, x: Any, targets: Targets, outputs: Tensor, replicas: int) -> Tensor:
        # `compute_loss` is this replica's share, and adds the regularizers every time.
        return sum(
            share * (self.compute_loss(x, labels, outputs, weights) * replicas - penalty(self))
            for labels, weights, share in targets.shares
        )

    def _log(
        self, x: Any, targets: Targets, outputs: Tensor, terms: dict[str, Tensor]
    ) -> dict[str, Tensor]:
        trackers = {metric.name: metric for metric in self.metrics}
        for name, value in terms.items():
            trackers[name].update_state(value, sample_weight=ops.cast(targets.rows, "float32"))
        logs = self.compute_metrics(x, targets.labels, outputs, targets.weights)
        return logs | {name: trackers[name].result() for name in terms}

    def _value_now(self, weight: Weight) -> Tensor:
        return ops.cast(
            weight(self.optimizer.iterations) if callable(weight) else weight, "float32"
        )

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
            "mixing": self.mixing,
            "consistency": self.consistency,
            "alpha": self.alpha,
            "unlabeled_weight": self.unlabeled_weight,
        }
        options = ["views", "stop_gradient", "supervise", "representation", "stacked"]
        options += ["confidence", "from_logits", "multi_label"]
        return {
            **super().get_config(),
            **keras.saving.serialize_keras_object(objects),
            **{name: getattr(self, name) for name in options},
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**keras.saving.deserialize_keras_object(config))

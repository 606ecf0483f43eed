"""The model that trains a classifier on several views of each example."""

import importlib
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeAlias, get_args

import keras
from keras import ops, tree

from keras_craug import losses
from keras_craug.errors import choose
from keras_craug.model import arguments, batches, streams, sublayers, taps, weighting
from keras_craug.model.arguments import Augmentation
from keras_craug.model.consistency import (
    StopGradient,
    Supervise,
    agreement,
    mean_distance,
    pairs_of,
)
from keras_craug.model.outputs import OutputKind
from keras_craug.ops.batch import batch_size
from keras_craug.types import Tensor

Weight: TypeAlias = float | Callable[[Tensor], Tensor]

_TRAINING_ONLY = ("supervised_loss", "consistency_loss", "agreement", "unlabeled_loss")


class Classified(NamedTuple):
    """Each view's logits and representation, how to read them, and the regularization loss."""

    logits: list[Tensor]
    features: list[Tensor]
    kind: OutputKind
    penalty: Tensor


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
            "both" lets each view be the other's still target, and averages. "none" lets both move.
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
        labeled, _ = batches.split_off_unlabeled(input_shape)
        shapes = batches.one_per_view(labeled, self.views)
        view = self._views_of(tree.map_shape_structure(keras.KerasTensor, shapes))[0]
        if not self.classifier.built:
            self.classifier(view)

    def call(self, inputs: Any, training: bool = False) -> Tensor:
        inputs = batches.plain(inputs)
        if self.augmentations[0] is not None:
            # A layer that changes the shape, such as a crop, is the only way into the classifier.
            fitted = self.augmentations[0](inputs, training=False)
            if batches.example_shapes(fitted) != batches.example_shapes(inputs):
                inputs = fitted
        return self.classifier(inputs, training=training)

    def fit(self, *args: Any, **kwargs: Any) -> keras.callbacks.History:
        """Trains as `keras.Model.fit` does, and gives each epoch's logs to schedules that ask."""
        call = inspect.signature(super().fit).bind(*args, **kwargs)
        weights = (self.alpha, self.unlabeled_weight)
        hooks = [x.on_epoch_end for x in weights if hasattr(x, "on_epoch_end")]
        if updates := [keras.callbacks.LambdaCallback(on_epoch_end=x) for x in hooks]:
            # They go first, so that a checkpoint holds the next epoch's weights.
            given = tree.flatten(call.arguments.get("callbacks") or [])
            call.arguments["callbacks"] = updates + given
        return super().fit(*call.args, **call.kwargs)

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
        x, unlabeled = batches.split_off_unlabeled(x)
        if not self.built:
            self.build(tree.map_structure(lambda part: (None, *part.shape[1:]), x))
        batch, sources = batch_size(x), batches.one_per_view(x, self.views)
        if unlabeled is not None:
            guesses = self(unlabeled, training=False)
            sources = [
                *map(batches.concatenate, sources, batches.one_per_view(unlabeled, self.views))
            ]
        views, own = self._views_of(sources), weighting.Target(y, sample_weight)
        targets = [own]
        if self.mixing is not None:
            mixed, partners, shares = self.mixing.mix(batches.rows(views, stop=batch))
            views = batches.concatenate(mixed, batches.rows(views, start=batch))
            targets = weighting.mixed_targets(own, partners, shares)
            y, sample_weight, _ = weighting.dominant_target(own, partners, shares)

        classified = self._classify(views)
        logits, kind = classified.logits, classified.kind
        supervised = logits if self.supervise == "all" else logits[:1]
        outputs = [kind.to_outputs(view[:batch]) for view in supervised]
        terms = {"supervised_loss": self._supervised_loss(x, targets, outputs, replicas)}
        loss = terms["supervised_loss"] + classified.penalty

        if self.views > 1:
            distances, agreements = self._compare(classified)
            terms["consistency_loss"] = weighting.mean(weighting.weighted(distances, sample_weight))
            terms["agreement"] = weighting.mean(agreements)
            loss += self._value_now(self.alpha) * terms["consistency_loss"]
        if unlabeled is not None:
            unlabeled_logits = batches.rows(logits, start=batch)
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

    def _views_of(self, sources: list[Any]) -> list[Any]:
        pairs = zip(self.augmentations, sources, strict=True)
        return [x if layer is None else layer(x, training=True) for layer, x in pairs]

    def _classify(self, views: list[Any]) -> Classified:
        shapes = [batches.example_shapes(view) for view in views]
        stack = self.stacked and all(shape == shapes[0] for shape in shapes)
        passes = [batches.concatenate(*views)] if stack else views
        logits, features, penalties = [], [], []
        for inputs in passes:
            with taps.outputs_of(self.classifier, self.representation) as inner:
                outputs = self.classifier(inputs, training=True)
            if tree.is_nested(outputs):
                raise ValueError(f"The classifier must have one output. Received: {outputs}")
            kind = OutputKind.infer(
                self.classifier, self.loss, outputs.shape[-1], self.from_logits, self.multi_label
            )
            logits += ops.split(kind.to_logits(outputs), len(views) // len(passes))
            if inner:
                features += ops.split(ops.cast(inner[-1], "float32"), len(views) // len(passes))
            penalties.append(_total(self.classifier.losses))
        return Classified(logits, features, kind, sum(penalties) / len(penalties))

    def _supervised_loss(
        self, x: Any, targets: list[weighting.Target], outputs: list[Tensor], replicas: int
    ) -> Tensor:
        # `compute_loss` is this replica's share, and adds the regularizers every time.
        return sum(
            share * (self.compute_loss(x, labels, view, weights) * replicas - _total(self.losses))
            for view in outputs
            for labels, weights, share in targets
        )

    def _compare(self, classified: Classified) -> tuple[Tensor, Tensor]:
        """Returns each example's distance and agreement between views."""
        logits, features, kind, _ = classified
        distributions = [kind.to_distributions(view) for view in logits]
        if callable(self.consistency):
            compared, distance = features or [*map(kind.to_probabilities, logits)], self.consistency
        elif features:
            compared, distance = features, losses.FEATURE_DISTANCES[self.consistency]
        else:
            compared, distance = distributions, losses.DISTANCES[self.consistency]
        distances = mean_distance(pairs_of(compared, self.supervise), distance, self.stop_gradient)
        return distances, agreement(pairs_of(distributions, self.supervise))

    def _pseudo_label_loss(self, logits: list[Tensor], guesses: Tensor, kind: OutputKind) -> Tensor:
        targets = kind.to_distributions(ops.stop_gradient(kind.to_logits(guesses)))
        values = [
            losses.pseudo_label(kind.to_distributions(x), targets, self.confidence) for x in logits
        ]
        return weighting.mean(ops.reshape(sum(values), (-1,)))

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


def _total(penalties: list[Tensor]) -> Tensor:
    return sum(ops.sum(ops.cast(penalty, "float32")) for penalty in penalties)

"""The classifier's pass over the views."""

from typing import TYPE_CHECKING, Any, NamedTuple

import keras
from keras import ops, tree

from keras_craug import internals
from keras_craug.model import inputs, loaders, sublayers
from keras_craug.model.outputs import OutputKind
from keras_craug.types import Tensor

if TYPE_CHECKING:
    from keras_craug.model.craug_model import CRAugModel


class Predictions(NamedTuple):
    """What the classifier made of each view.

    Attributes:
        logits: Each view's, in float32.
        features: Each view's representation, if the model names one.
        kind: How to read the logits.
        penalty: The classifier's regularization loss.
    """

    logits: list[Tensor]
    features: list[Tensor]
    kind: OutputKind
    penalty: Tensor

    @property
    def probabilities(self) -> list[Tensor]:
        return [self.kind.to_probabilities(view) for view in self.logits]

    @property
    def distributions(self) -> list[Tensor]:
        return [self.kind.to_distributions(view) for view in self.logits]

    def outputs(self, rows: Tensor) -> list[Tensor]:
        """Returns each view's first rows, in the form that the compiled loss expects."""
        return [self.kind.to_outputs(view[:rows]) for view in self.logits]


def classify(model: CRAugModel, views: list[Any]) -> Predictions:
    """Runs the model's classifier on the views: in one pass if it may stack them."""
    shapes = [inputs.example_shapes(view) for view in views]
    stack = model.stacked and all(shape == shapes[0] for shape in shapes)
    passes = [inputs.concatenate(*views)] if stack else views
    logits, features, penalties = [], [], []
    for batch in passes:
        outputs, inner = _run(model.classifier, batch, model.representation)
        kind = OutputKind.infer(
            model.classifier, model.loss, outputs.shape[-1], model.from_logits, model.multi_label
        )
        logits += ops.split(kind.to_logits(outputs), len(views) // len(passes))
        if inner is not None:
            features += ops.split(ops.cast(inner, "float32"), len(views) // len(passes))
        penalties.append(penalty(model.classifier))
    return Predictions(logits, features, kind, sum(penalties) / len(penalties))


def penalty(layer: keras.Layer) -> Tensor:
    """Returns the sum of a layer's regularization losses."""
    return sum(ops.sum(ops.cast(loss, "float32")) for loss in layer.losses)


def _run(classifier: keras.Model, batch: Any, layer: str | None) -> tuple[Tensor, Tensor | None]:
    """Returns the classifier's outputs, and those of the named layer inside it."""
    if layer is None:
        outputs = classifier(loaders.preprocessed(classifier, batch), training=True)
        if tree.is_nested(outputs):
            raise ValueError(f"The classifier must have one output. Received: {outputs}")
        return outputs, None
    with internals.outputs_of(sublayers.named(classifier, layer)) as inner:
        outputs, _ = _run(classifier, batch, None)
    if not inner or tree.is_nested(inner[-1]):
        raise ValueError(f"The classifier's layer {layer!r} must run, and must return one tensor.")
    return outputs, inner[-1]

"""What a classifier's outputs mean: logits or probabilities, one class or many."""

from dataclasses import dataclass
from typing import Any, Self

import keras
from keras import activations, ops

from keras_craug import internals
from keras_craug.types import Tensor

_SMALLEST_PROBABILITY = 1e-30


@dataclass(frozen=True)
class OutputKind:
    """How to read a classifier's outputs.

    Attributes:
        from_logits: Whether the softmax or sigmoid is still to be applied.
        multi_label: Whether each output is a yes-or-no question of its own.
    """

    from_logits: bool
    multi_label: bool

    @classmethod
    def infer(
        cls,
        classifier: keras.Model,
        loss: Any,
        width: int,
        from_logits: bool | None,
        multi_label: bool | None,
    ) -> Self:
        """Fills in what the user left unsaid from the last activation and the compiled loss."""
        activation = _final_activation(classifier)
        loss = keras.tree.flatten(loss)[0]
        loss_name = (
            loss if isinstance(loss, str) else getattr(loss, "__name__", type(loss).__name__)
        )
        loss_name = loss_name.lower()

        if from_logits is None:
            config = loss.get_config() if isinstance(loss, keras.Loss) else {}
            # Only Keras's own cross-entropies are known to take probabilities unless told.
            is_stock = isinstance(loss, str) or str(getattr(loss, "__module__", "")).startswith(
                "keras."
            )
            if ends_in_probabilities(classifier):
                from_logits = False
            elif "from_logits" in config:
                from_logits = config["from_logits"]
            elif is_stock and ("crossentropy" in loss_name or loss_name == "bce"):
                from_logits = False
            elif activation in (activations.linear, activations.log_softmax):
                from_logits = True
            else:
                raise ValueError(
                    "Neither the classifier's last layer nor the loss tells whether it returns "
                    "logits. Pass `from_logits=True` or `from_logits=False` to CRAugModel."
                )
        if multi_label is None:
            is_binary_loss = "binary" in loss_name or loss_name == "bce"
            multi_label = activation is not activations.softmax and (
                width == 1 or activation is activations.sigmoid or is_binary_loss
            )
        return cls(from_logits, multi_label)

    def to_logits(self, outputs: Tensor) -> Tensor:
        """Returns float32 logits for the classifier's outputs."""
        if self.from_logits:
            return ops.cast(outputs, "float32")
        # These are exact even after the probabilities have rounded to 0 or 1.
        if (logits := internals.logits_behind(outputs)) is not None:
            return ops.cast(logits, "float32")
        outputs = ops.cast(outputs, "float32")
        return _log(outputs) - _log(1 - outputs) if self.multi_label else _log(outputs)

    def to_probabilities(self, logits: Tensor) -> Tensor:
        return ops.sigmoid(logits) if self.multi_label else ops.softmax(logits)

    def to_outputs(self, logits: Tensor) -> Tensor:
        """Returns logits in the form that the compiled loss and metrics expect."""
        return logits if self.from_logits else self.to_probabilities(logits)

    def to_distributions(self, logits: Tensor) -> Tensor:
        """Returns logits whose last axis is one softmax: no against yes, for a sigmoid."""
        return ops.stack([ops.zeros_like(logits), logits], -1) if self.multi_label else logits


def ends_in_probabilities(classifier: keras.Model) -> bool:
    return _final_activation(classifier) in (activations.softmax, activations.sigmoid)


def _log(probabilities: Tensor) -> Tensor:
    return ops.log(ops.maximum(probabilities, _SMALLEST_PROBABILITY))


def _final_activation(layer: keras.Layer) -> Any:
    """Returns the last layer's activation, or None where the layers' order is unknown."""
    if isinstance(layer, keras.Sequential):
        return _final_activation(layer.layers[-1])
    if isinstance(layer, keras.Function):
        return _final_activation(layer.operations[-1])
    if isinstance(layer, keras.Model):
        return None
    if isinstance(layer, keras.layers.Softmax):
        return activations.softmax
    return getattr(layer, "activation", None)

"""Averaging a classifier over transformations of its input."""

from collections.abc import Callable
from typing import Any, Self

import keras
from keras import ops, tree

from keras_craug.errors import choose
from keras_craug.model import sublayers
from keras_craug.model.inputs import concatenate
from keras_craug.types import Tensor


def _mirror(images: Tensor) -> Tensor:
    return ops.flip(images, axis=2)


def _half_turn(images: Tensor) -> Tensor:
    return ops.flip(_mirror(images), axis=1)


def _quarter_turn(images: Tensor) -> Tensor:
    return _mirror(ops.swapaxes(images, 1, 2))


# Every element of a group is a product of some of its steps, in order, in exactly one way.
GROUPS: dict[str, tuple[Callable[[Tensor], Tensor], ...]] = {
    "mirror": (_mirror,),
    "quarter_turns": (_half_turn, _quarter_turn),
    "dihedral": (_mirror, _half_turn, _quarter_turn),
}


@keras.saving.register_keras_serializable("keras_craug")
class OrbitAverage(keras.Model):
    """Returns the mean of a classifier's outputs over transformed copies of each input.

    Over a finite group, the result is invariant to that group up to rounding, and it exports.

    Args:
        classifier: Any Keras model with one output.
        over: For `(batch, height, width, channels)` images, the group "mirror", "quarter_turns"
            or "dihedral", which is both. Or an augmentation layer to draw copies from.
        samples: Number of copies when they are drawn. The first is not augmented.
    """

    def __init__(
        self, classifier: keras.Model, over: str | keras.Layer, *, samples: int = 8, **kwargs: Any
    ) -> None:
        super().__init__(**{"dtype": "float32", "autocast": False, **kwargs})
        if not isinstance(over, keras.Layer):
            choose("group", over, GROUPS)
        elif sublayers.mixes_labels(over):
            raise ValueError("MixUp and CutMix would average the predictions of other examples.")
        if samples < 1:
            raise ValueError(f"`samples` must be at least 1. Received: samples={samples}")
        self.classifier = classifier
        self.over = over
        self.samples = samples

    def build(self, input_shape: Any) -> None:
        if isinstance(self.over, keras.Layer):
            self.call(tree.map_shape_structure(keras.KerasTensor, input_shape))
            return
        is_image = len(input_shape) == 4
        if not is_image or (self.over != "mirror" and input_shape[1] != input_shape[2]):
            raise ValueError(
                f"The {self.over} group acts on images, and turns need square ones. "
                f"Received: shape={input_shape}"
            )
        if not self.classifier.built:
            self.classifier(keras.KerasTensor(input_shape))

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if isinstance(self.over, keras.Layer):
            copies = [self.over(inputs, training=index > 0) for index in range(self.samples)]
        else:
            copies = [inputs]
            for step in GROUPS[self.over]:
                copies += [step(copy) for copy in copies]
        outputs = self.classifier(concatenate(*copies), training=training)
        outputs = ops.cast(outputs, "float32")
        return ops.mean(ops.reshape(outputs, (len(copies), -1, *outputs.shape[1:])), axis=0)

    def export(self, *args: Any, **kwargs: Any) -> None:
        """Exports a finite group's average in float32, as `keras.Model.export` does."""
        if isinstance(self.over, keras.Layer):
            raise ValueError("An export holds no random op, so it needs a finite group.")
        shape = getattr(self.classifier, "input_shape", (None, None))
        if None not in shape[1:]:  # Keras exports a subclassed model only once it has been called.
            self(keras.KerasTensor(shape))
        with sublayers.exportable(self.classifier):
            super().export(*args, **kwargs)

    def get_config(self) -> dict[str, Any]:
        parts = {"classifier": self.classifier, "over": self.over, "samples": self.samples}
        return super().get_config() | keras.saving.serialize_keras_object(parts)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**keras.saving.deserialize_keras_object(config))

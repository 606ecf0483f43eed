"""Layers that combine other layers, whether ours or anyone's."""

import functools
from collections.abc import Sequence
from typing import Any, Self

import keras

from keras_craug.layers.base import RandomAugmentation, register
from keras_craug.layers.draw import Draw
from keras_craug.ops.batch import deal
from keras_craug.types import Tensor


class Composition(RandomAugmentation):
    """An augmentation that holds other layers."""

    def __init__(self, layers: Sequence[keras.Layer], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.layers = list(layers)
        if not all(isinstance(layer, keras.Layer) for layer in self.layers):
            raise TypeError(f"`layers` must hold Keras layers. Received: layers={layers}")

    def get_config(self) -> dict[str, Any]:
        layers = [keras.saving.serialize_keras_object(layer) for layer in self.layers]
        return {**super().get_config(), "layers": layers, "p": self.p, "seed": self.seed}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{**config, "layers": keras.saving.deserialize_keras_object(config["layers"])})


@register
class Pipeline(Composition):
    """Applies layers one after another.

    Args:
        layers: Any Keras layers.
    """

    def augment(self, inputs: Tensor, draw: Draw) -> Tensor:
        return self._through_layers(inputs, training=True)

    def unaugmented(self, inputs: Tensor) -> Tensor:
        return self._through_layers(inputs, training=False)

    def _through_layers(self, inputs: Tensor, training: bool) -> Tensor:
        for layer in self.layers:
            inputs = layer(inputs, training=training)
        return inputs


@register
class RandomChoice(Composition):
    """Applies one of several layers, chosen for each example. Each gets an equal share.

    Args:
        layers: Keras layers whose outputs have one shape. Inference goes through the first.
    """

    def __init__(self, layers: Sequence[keras.Layer], **kwargs: Any) -> None:
        super().__init__(layers, **kwargs)
        if not self.layers:
            raise ValueError("`layers` must hold at least one layer to choose.")

    def augment(self, inputs: Tensor, draw: Draw) -> Tensor:
        steps = [functools.partial(layer, training=True) for layer in self.layers]
        return deal(inputs, steps, draw.uniform(shape=(len(steps),)))

    def unaugmented(self, inputs: Tensor) -> Tensor:
        if not self.built:  # Keras builds by tracing a call, which must reach every layer.
            for layer in self.layers[1:]:
                layer(inputs, training=False)
        return self.layers[0](inputs, training=False)


@register
class OnKey(Pipeline):
    """Applies layers to one entry of a dict of inputs, and passes the others through.

    Args:
        key: The entry to augment.
        layers: Any Keras layers, applied one after another.
    """

    def __init__(self, key: str, layers: Sequence[keras.Layer], **kwargs: Any) -> None:
        super().__init__(layers, **kwargs)
        self.key = key

    def _through_layers(self, inputs: Tensor, training: bool) -> Tensor:
        return {**inputs, self.key: super()._through_layers(inputs[self.key], training)}

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "key": self.key}

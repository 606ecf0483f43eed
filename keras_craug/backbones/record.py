"""Everything that a run must know about a backbone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import keras

from keras_craug.backbones import freezing, hub
from keras_craug.backbones.checkpoints import Pretrained
from keras_craug.backbones.families import USUAL_IMAGE_SIZE
from keras_craug.backbones.transformer import TransformerBlock
from keras_craug.types import ModalityName

type Preprocessing = Callable[..., list[keras.Layer]]
"""Makes the layers from raw inputs to a network's. It takes the augmentation that acts among
them, and as keywords the run's shape: `size`, or `sample_rate` and `samples`."""


@dataclass(frozen=True)
class Backbone:
    """A network with its needs. `catalogue.find` returns one.

    Attributes:
        name: Its value of `--backbone`.
        network: Makes a model from `(input_shape, num_classes)`. Its last layer gives the logits.
        preprocessing: Its preprocessing for each modality that it takes.
        weights: Where `network` gets its weights, or "" if it starts from scratch.
        learning_rate: The default peak of the schedule.
        image_size_limits: The least and the most that the default image size may be.
        gains_from_bfloat16: Whether it trains faster that way on a CPU that has the instructions.
    """

    name: str
    network: Callable[..., keras.Model]
    preprocessing: Mapping[ModalityName, Preprocessing]
    weights: str = ""
    learning_rate: float = 1e-3
    image_size_limits: tuple[int, int] = (8, 96)
    gains_from_bfloat16: bool = False

    def freeze(self, network: keras.Model, share: float, batch_norm: bool) -> None:
        """Holds the first `share` of a pretrained network still."""
        if self.weights:
            freezing.freeze(network, share, batch_norm=batch_norm)


@dataclass(frozen=True, kw_only=True)
class Encoder(Backbone):
    """A pretrained transformer, whose frozen features are good enough to start from."""

    files: Pretrained

    @classmethod
    def of(cls, name: str, source: str) -> Self:
        files = Pretrained(hub.folder_of(source))
        return cls(
            name,
            files.network,
            {files.family.modality: files.family.preprocessing},
            weights=source,
            learning_rate=5e-5,
            image_size_limits=(8, USUAL_IMAGE_SIZE),
            files=files,
        )

    def with_parts(self, parts: list[int]) -> Self:
        """Returns it with only those features, and without any block that comes after them."""
        chosen = [self.files.parts[index] for index in parts]
        return replace(self, network=partial(self.files.network, parts=chosen))

    def freeze(self, network: keras.Model, share: float, batch_norm: bool) -> None:
        """Holds that share of the blocks still, and always what comes before them."""
        layers = [layer for layer in network.layers if layer.weights]
        blocks = [layer for layer in layers if isinstance(layer, TransformerBlock)]
        for layer in layers[: layers.index(blocks[0]) + round(share * len(blocks))]:
            layer.trainable = False

"""What differs between DINOv2, ViT and Whisper: their inputs, sizes and names for their weights."""

import abc
import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import keras
import numpy as np
from keras import layers

from keras_craug.backbones import front_ends
from keras_craug.backbones.preprocessing import IMAGENET_MEAN, IMAGENET_STDDEV, standardizing
from keras_craug.backbones.transformer import Frames, Patches, Positions
from keras_craug.types import ModalityName, Tensor

type Read = Callable[[str], np.ndarray]
"""Returns the checkpoint's tensor of that name."""

USUAL_IMAGE_SIZE = 224


class Sizes(NamedTuple):
    """The size of an encoder. The last four are the arguments of its `TransformerBlock`s."""

    depth: int
    width: int
    heads: int
    hidden: int
    epsilon: float
    gated: bool = False


class BlockNames(NamedTuple):
    """What a checkpoint calls the parts of a block. `block` comes before each, with its number."""

    block: str
    attention_norm: str
    queries_keys_values: tuple[str, str, str]
    merge: str
    mlp_norm: str
    expand: str
    contract: str
    scales: tuple[str, ...] = ()


class Family(abc.ABC):
    """A kind of encoder, as transformers' `config.json` and `preprocessor_config.json` give it.

    Attributes:
        modality: What it takes.
        prefixes: What may stand before its tensors' names, in a checkpoint of a larger model.
        final_norm: The name of the layer norm after its last block.
        poolings: The ways to sum up its tokens that a head may use. The first is the usual one.
        feature_choices: The sets of features that a head chooses among. The first is the likeliest.
        error_worth_tuning: The least error of a frozen probe at which fine-tuning is tried.
    """

    modality: ClassVar[ModalityName]
    prefixes: ClassVar[tuple[str, ...]]
    final_norm: ClassVar[str]
    poolings: ClassVar[tuple[str, ...]]
    feature_choices: ClassVar[tuple[str, ...]]
    error_worth_views: ClassVar[float]
    error_worth_tuning: ClassVar[float]
    sizes: Sizes
    names: BlockNames

    def __init__(self, config: dict[str, Any], processor: dict[str, Any]) -> None:
        self.config, self.processor = config, processor
        activation = config.get("hidden_act") or config.get("activation_function")
        if activation not in ("gelu", None):
            raise ValueError(f"its activation is {activation}, not gelu")

    @abc.abstractmethod
    def preprocessing(self, masks: list[keras.Layer], **shape: Any) -> list[keras.Layer]: ...

    def misses_part(self, **shape: Any) -> bool:
        """Whether inputs of the run's shape hold something that never reaches it."""
        return False

    def misfit(self, **shape: Any) -> str:
        """Says why it cannot take inputs of the run's shape, if it cannot."""
        return ""

    @abc.abstractmethod
    def tokens(self, **shape: Any) -> int:
        """Returns the number of tokens that an input of the run's shape becomes."""

    @abc.abstractmethod
    def embed(self, inputs: Tensor, read: Read) -> Tensor:
        """Turns preprocessed inputs into tokens, through layers with the checkpoint's weights."""


class Vit(Family):
    modality = "image"
    prefixes = ("", "vit.", "dinov2.")
    final_norm = "layernorm"
    poolings = ("class", "mean")
    feature_choices = ("class token", "last layer", "all layers", "early layers")
    error_worth_views = 0.05
    error_worth_tuning = 0.08
    usual_statistics: ClassVar[tuple[Any, Any]] = (0.5, 0.5)

    def __init__(self, config: dict[str, Any], processor: dict[str, Any]) -> None:
        super().__init__(config, processor)
        self.patch, width = config["patch_size"], config["hidden_size"]
        depth, heads = config["num_hidden_layers"], config["num_attention_heads"]
        hidden = config.get("intermediate_size", 4 * width)
        self.sizes = Sizes(depth, width, heads, hidden, config["layer_norm_eps"])
        self.names = BlockNames(
            "encoder.layer",
            "layernorm_before",
            ("attention.attention.query", "attention.attention.key", "attention.attention.value"),
            "attention.output.dense",
            "layernorm_after",
            "intermediate.dense",
            "output.dense",
        )

    def preprocessing(self, masks: list[keras.Layer], **shape: Any) -> list[keras.Layer]:
        mean, stddev = self.usual_statistics
        given = self.processor.get("image_mean", mean), self.processor.get("image_std", stddev)
        side = self._side(shape["size"])
        resizing = [] if side == shape["size"] else [front_ends.CubicResizing(size=side)]
        return [*masks, standardizing(*given), *resizing]

    def tokens(self, **shape: Any) -> int:
        return 1 + (self._side(shape["size"]) // self.patch) ** 2

    def embed(self, inputs: Tensor, read: Read) -> Tensor:
        width, rows = self.sizes.width, inputs.shape[1] // self.patch
        patches = Patches(width, self.patch, self.patch, name="patches")
        positions = Positions(class_token=True, name="positions")
        tokens = positions(layers.Reshape((rows * rows, width))(patches(inputs)))

        name = "embeddings.patch_embeddings.projection"
        patches.set_weights([read(f"{name}.weight").transpose(2, 3, 1, 0), read(f"{name}.bias")])
        first, grid = np.split(read("embeddings.position_embeddings")[0], [1])
        resize = front_ends.cubic_weights(side := math.isqrt(len(grid)), rows)
        grid = np.einsum(
            "yxc,yi,xj->ijc", grid.reshape(side, side, -1), resize, resize, optimize=True
        )
        first = first + read("embeddings.cls_token")[0]
        positions.set_weights([np.concatenate([first, grid.reshape(-1, width)])])
        return tokens

    def _side(self, size: int) -> int:
        """Small pictures are enlarged, because DINOv2 makes far more errors at half its size."""
        least = min(self.config["image_size"], USUAL_IMAGE_SIZE)
        return self.patch * math.ceil(max(size, least) / self.patch)


class Dinov2(Vit):
    usual_statistics = (IMAGENET_MEAN, IMAGENET_STDDEV)

    def __init__(self, config: dict[str, Any], processor: dict[str, Any]) -> None:
        super().__init__(config, processor)
        hidden, mlp = int(config["hidden_size"] * config["mlp_ratio"]), ("fc1", "fc2")
        if gated := config.get("use_swiglu_ffn", False):
            hidden, mlp = 8 * math.ceil(hidden * 2 // 3 / 8), ("weights_in", "weights_out")
        self.sizes = self.sizes._replace(hidden=hidden, gated=gated)
        self.names = self.names._replace(
            attention_norm="norm1",
            mlp_norm="norm2",
            expand=f"mlp.{mlp[0]}",
            contract=f"mlp.{mlp[1]}",
            scales=("layer_scale1.lambda1", "layer_scale2.lambda1"),
        )


class Whisper(Family):
    modality = "audio"
    prefixes = ("model.encoder.", "encoder.")
    final_norm = "layer_norm"
    poolings = ("mean", "deviation", "max")
    feature_choices = ("all layers", "last layer", "early layers")
    error_worth_views = 0.0
    error_worth_tuning = 0.05

    def __init__(self, config: dict[str, Any], processor: dict[str, Any]) -> None:
        super().__init__(config, processor)
        keys = ("encoder_layers", "d_model", "encoder_attention_heads", "encoder_ffn_dim")
        self.sizes = Sizes._make([*(config[key] for key in keys), 1e-5, False])
        self.names = BlockNames(
            "layers",
            "self_attn_layer_norm",
            ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
            "self_attn.out_proj",
            "final_layer_norm",
            "fc1",
            "fc2",
        )

    def preprocessing(self, masks: list[keras.Layer], **shape: Any) -> list[keras.Layer]:
        """Leaves out the masks, with which fine-tuning ended below the frozen probe."""
        rate, bands = shape["sample_rate"], self.config["num_mel_bins"]
        return [front_ends.WhisperSpectrogram(sample_rate=rate, bands=bands)]

    def misses_part(self, **shape: Any) -> bool:
        return shape["sample_rate"] > front_ends.WHISPER_RATE

    def misfit(self, **shape: Any) -> str:
        most = self.config["max_source_positions"]
        limit = f"Whisper hears at most {2 * most * front_ends.WHISPER_HOP_SECONDS:g} s at once"
        return limit if self.tokens(**shape) > most else ""

    def tokens(self, **shape: Any) -> int:
        hop = round(front_ends.WHISPER_HOP_SECONDS * shape["sample_rate"])
        return math.ceil(shape["samples"] // hop / 2)

    def embed(self, inputs: Tensor, read: Read) -> Tensor:
        x = inputs
        for name, stride in (("conv1", 1), ("conv2", 2)):
            convolution = Frames(self.sizes.width, 3, stride, activation="gelu", name=name)
            x = convolution(layers.ZeroPadding1D(1)(x))
            convolution.set_weights([read(f"{name}.weight").T, read(f"{name}.bias")])
        tokens = (positions := Positions(class_token=False, name="positions"))(x)
        positions.set_weights([read("embed_positions.weight")[: tokens.shape[1]]])
        return tokens


FAMILIES: dict[str, type[Family]] = {"dinov2": Dinov2, "vit": Vit, "whisper": Whisper}

"""A pretrained transformer encoder, from a folder of transformers' files to a Keras model."""

import contextlib
import functools
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
import safetensors

from keras_craug.backbones import hub
from keras_craug.backbones.blocks import with_head
from keras_craug.backbones.families import FAMILIES, Read
from keras_craug.backbones.transformer import FixedAffine, TokenPooling, TransformerBlock
from keras_craug.errors import InputError, choose
from keras_craug.types import Shape

_DEPTHS_TAPPED = 4


class Part(NamedTuple):
    """One stretch of the features: the tokens after so many blocks, summed up in one way."""

    depth: int
    pooling: str


class Pretrained:
    """An encoder's files, and what can be told from them without loading the weights.

    Attributes:
        family: Its kind and size.
        parts: What `network` joins into its features, in order.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with self._blaming_the_files():
            config = json.loads((folder / hub.CONFIG_FILE).read_bytes())
            processor = folder / hub.PROCESSOR_FILE
            family = choose("model type", config["model_type"], FAMILIES)
            self.family = family(
                config, json.loads(processor.read_bytes()) if processor.exists() else {}
            )
        depths = np.linspace(0, self.family.sizes.depth, _DEPTHS_TAPPED + 1).round().astype(int)
        self.parts = [
            Part(depth, pooling)
            for depth in sorted(set(depths.tolist()))
            for pooling in self.family.poolings
            if depth or pooling != "class"  # No block has yet told that token anything.
        ]

    @property
    def usual_part(self) -> Part:
        return Part(self.family.sizes.depth, self.family.poolings[0])

    def feature_choices(self) -> dict[str, list[int]]:
        """Names the sets of parts that a head chooses among. The first is the likeliest."""
        depth = self.family.sizes.depth
        choices = {
            "class token": [self.parts.index(self.usual_part)],
            "last layer": [n for n, part in enumerate(self.parts) if part.depth == depth],
            "all layers": list(range(len(self.parts))),
            "early layers": [n for n, part in enumerate(self.parts) if part.depth <= depth / 2],
        }
        return {name: choices[name] for name in self.family.feature_choices}

    @functools.cached_property
    def digest(self) -> str:
        """Identifies the weights and how they are used, wherever they are kept."""
        with self._blaming_the_files(), (self.folder / hub.WEIGHTS_FILE).open("rb") as file:
            content = hashlib.file_digest(file, "sha256")
        content.update(repr((self.family.config, self.family.processor, self.parts)).encode())
        return content.hexdigest()

    def block_flops(self, **shape: Any) -> float:
        """Returns the work of one block on one input of the run's shape."""
        tokens, (_, width, _, hidden, _, gated) = self.family.tokens(**shape), self.family.sizes
        return 2 * tokens * width * (4 * width + (2 + gated) * hidden + 2 * tokens)

    def network(
        self, input_shape: Shape, num_classes: int, parts: list[Part] | None = None
    ) -> keras.Model:
        """Returns a logits model of preprocessed inputs, whose head sees those parts, or all."""
        family, inputs, pooled = self.family, keras.Input(input_shape), []
        depth, _, heads, hidden, epsilon, gated = family.sizes
        with self._tensors() as read:
            tokens = family.embed(inputs, read)
            for done in range(depth + 1):
                if done:
                    block = TransformerBlock(
                        heads=heads,
                        hidden=hidden,
                        epsilon=epsilon,
                        gated=gated,
                        name=f"block{done}",
                    )
                    tokens = block(tokens)
                    self._load_block(block, done - 1, read)
                if done == depth:
                    norm = keras.layers.LayerNormalization(epsilon=epsilon, name="final_norm")
                    tokens = norm(tokens)
                    norm.set_weights([read(f"{family.final_norm}.{x}") for x in ("weight", "bias")])
                if poolings := [x.pooling for x in parts or self.parts if x.depth == done]:
                    pooled.append(TokenPooling(poolings=poolings)(tokens))
        features = FixedAffine(name="features")(keras.ops.concatenate(pooled, axis=-1))
        return with_head(inputs, features, num_classes, 0.0, family.config["model_type"])

    def _load_block(self, block: TransformerBlock, number: int, read_any: Read) -> None:
        names = self.family.names

        def read(name: str) -> np.ndarray:
            return read_any(f"{names.block}.{number}.{name}")

        def weights(name: str) -> list[np.ndarray]:
            kernel = read(f"{name}.weight").T
            try:
                return [kernel, read(f"{name}.bias")]
            except KeyError:  # Whisper's keys have none.
                return [kernel, np.zeros(kernel.shape[-1], "float32")]

        for part in ("attention_norm", "merge", "mlp_norm", "expand", "contract"):
            getattr(block, part).set_weights(weights(getattr(names, part)))
        joined = zip(*map(weights, names.queries_keys_values), strict=True)
        block.queries_keys_values.set_weights([np.concatenate(x, axis=-1) for x in joined])
        for scale, name in zip(
            (block.attention_scale, block.mlp_scale), names.scales, strict=False
        ):
            scale.assign(read(name))

    @contextlib.contextmanager
    def _tensors(self) -> Iterator[Read]:
        path = self.folder / hub.WEIGHTS_FILE
        with self._blaming_the_files(), safetensors.safe_open(path, "numpy") as file:
            stored = set(file.keys())

            def read(name: str) -> np.ndarray:
                for prefix in self.family.prefixes:
                    if prefix + name in stored:
                        return file.get_tensor(prefix + name).astype("float32")
                raise KeyError(name)

            yield read

    @contextlib.contextmanager
    def _blaming_the_files(self) -> Iterator[None]:
        try:
            yield
        except (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(f"Cannot load the encoder in {self.folder}: {cause}") from error

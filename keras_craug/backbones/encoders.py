"""DINOv2, ViT and Whisper's encoder with a new head. They take raw inputs, as exports do."""

import os

import keras

from keras_craug.backbones import hub
from keras_craug.backbones.blocks import in_three_parts
from keras_craug.backbones.checkpoints import Pretrained
from keras_craug.backbones.front_ends import WHISPER_RATE
from keras_craug.errors import InputError, choose
from keras_craug.types import Shape

PINNED = {
    "dinov2_small": "facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "dinov2_base": "facebook/dinov2-base@f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "whisper_tiny": "openai/whisper-tiny@169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "whisper_base": "openai/whisper-base@e37978b90ca9030d5170a5c07aadb050351a65bb",
}


def dinov2(input_shape: Shape, num_classes: int, size: str = "small") -> keras.Model:
    """Returns DINOv2 (Meta AI, Apache 2.0) as `pretrained` does. `size` is "small" or "base"."""
    return pretrained(choose("model", f"dinov2_{size}", PINNED), input_shape, num_classes)


def whisper(
    input_shape: Shape, num_classes: int, size: str = "tiny", sample_rate: int = WHISPER_RATE
) -> keras.Model:
    """Returns Whisper's encoder (OpenAI, Apache 2.0) likewise. `size` is "tiny" or "base"."""
    source = choose("model", f"whisper_{size}", PINNED)
    return pretrained(source, input_shape, num_classes, sample_rate)


def pretrained(
    source: str | os.PathLike, input_shape: Shape, num_classes: int, sample_rate: int = WHISPER_RATE
) -> keras.Model:
    """Returns a logits model whose parts are named `preprocess`, `encoder` and `head`.

    The head sees the last class token of an image model, or the mean over time of Whisper's tokens.

    Args:
        source: A DINOv2, ViT or Whisper model in transformers' format with `model.safetensors`:
            `REPO` or `REPO@REVISION` on the Hugging Face hub, or a folder.
        input_shape: `(side, side, 3)` for 0-255 images, or `(samples,)` for waveforms.
        num_classes: Number of logits.
        sample_rate: Samples per second of the waveforms.
    """
    files = Pretrained(hub.folder_of(os.fspath(source)))
    side = input_shape[0]
    expected = {"image": (side, side, 3), "audio": (side,)}[files.family.modality]
    if not side or tuple(input_shape) != expected:
        raise InputError(
            f"{source} takes {files.family.modality} data of a fixed size: (side, side, 3) for "
            f"images, or (samples,). Received: input_shape={input_shape}"
        )
    shape = {"size": side, "samples": side, "sample_rate": sample_rate}
    if misfit := files.family.misfit(**shape):
        raise InputError(f"{misfit}. Received: input_shape={input_shape}")
    layers = files.family.preprocessing([], **shape)
    return in_three_parts(
        input_shape, layers, lambda shape: files.network(shape, num_classes, [files.usual_part])
    )

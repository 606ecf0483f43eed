"""ImageNet weights for the ResNets, from timm's safetensors files."""

import os
import re

import keras
import numpy as np

from keras_craug.backbones import hub
from keras_craug.errors import InputError
from keras_craug.media.files import existing

_RECIPES = {"imagenet": "a1_in1k", "torchvision": "tv_in1k"}


def load_timm_weights(model: keras.Model, weights: str | os.PathLike) -> None:
    """Copies a timm ResNet's weights into ours. The last layer is copied only if it fits.

    Args:
        model: A `resnet18` or `resnet50` with the ImageNet stem.
        weights: "imagenet" for timm's `a1_in1k` on the Hugging Face hub, "torchvision" for its
            `tv_in1k`, a safetensors file, or a folder that holds `model.safetensors`.
    """
    import safetensors.numpy

    recipe = _RECIPES.get(weights) if isinstance(weights, str) else None
    path = hub.download(f"timm/{model.name}.{recipe}") if recipe else existing(weights)
    path = path / hub.WEIGHTS_FILE if path.is_dir() else path
    try:
        tensors = safetensors.numpy.load_file(path)
        for layer in model.layers:
            if layer.weights:
                _load_layer(layer, tensors)
        if unused := [name for name in tensors if not name.endswith("num_batches_tracked")]:
            raise ValueError(f"it also has {unused[0]}")
    except (safetensors.SafetensorError, OSError, KeyError, ValueError) as error:
        raise InputError(
            f"{path} does not hold timm's weights for {model.name}: {error}"
        ) from error


def _load_layer(layer: keras.Layer, tensors: dict[str, np.ndarray]) -> None:
    """Moves a layer's tensors out of `tensors` and into the layer."""
    if layer.name == "logits":
        kernel, bias = tensors.pop("fc.weight").T, tensors.pop("fc.bias")
        if kernel.shape == layer.kernel.shape:
            layer.set_weights([kernel, bias])
    elif layer.name.endswith("_norm"):
        parts = ("weight", "bias", "running_mean", "running_var")
        layer.set_weights([tensors.pop(f"{_timm_name(layer.name)}.{part}") for part in parts])
    else:
        kernel = tensors.pop(f"{_timm_name(layer.name)}.weight").transpose(2, 3, 1, 0)
        one_channel = layer.kernel.shape[2] == 1  # As if it were repeated three times.
        layer.set_weights([kernel.sum(axis=2, keepdims=True) if one_channel else kernel])


def _timm_name(name: str) -> str:
    match = re.fullmatch(r"(?:stem|stage(\d)_block(\d+)_(\d|shortcut))_(conv|norm)", name)
    assert match, name
    stage, block, position, kind = match.groups()
    prefix = f"layer{stage}.{int(block) - 1}." if stage else ""
    if position == "shortcut":
        return f"{prefix}downsample.{int(kind == 'norm')}"
    return f"{prefix}{'conv' if kind == 'conv' else 'bn'}{position or 1}"

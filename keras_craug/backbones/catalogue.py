"""The backbones that `--backbone` names."""

from dataclasses import replace
from functools import partial

from keras_craug.backbones import hub, preprocessing
from keras_craug.backbones.applications import application
from keras_craug.backbones.compact import small_convnet, tc_resnet
from keras_craug.backbones.encoders import PINNED
from keras_craug.backbones.gated_mlp import gmlp
from keras_craug.backbones.record import Backbone, Encoder, Preprocessing
from keras_craug.backbones.resnet import resnet18, resnet50
from keras_craug.errors import InputError, choose
from keras_craug.media.files import existing
from keras_craug.types import ModalityName

_AUDIO: dict[ModalityName, Preprocessing] = {"audio": preprocessing.log_mel}
_EITHER: dict[ModalityName, Preprocessing] = {"image": preprocessing.centred_pixels, **_AUDIO}

# On a CPU, only oneDNN's convolutions gain from bfloat16. Other operations lose.
_convolutional = partial(Backbone, gains_from_bfloat16=True)

BACKBONES = {
    backbone.name: backbone
    for backbone in (
        _convolutional("small_convnet", small_convnet, _EITHER, learning_rate=4e-3),
        _convolutional("tc_resnet", tc_resnet, _AUDIO, learning_rate=4e-3),
        _convolutional("resnet18", resnet18, _EITHER),
        _convolutional("resnet18_small_stem", partial(resnet18, stem="small"), _EITHER),
        _convolutional("resnet50", resnet50, _EITHER),
        _convolutional("resnet50_small_stem", partial(resnet50, stem="small"), _EITHER),
        Backbone("gmlp", gmlp, _EITHER),
    )
}
PRETRAINED: dict[ModalityName, str] = {"image": "dinov2_small", "audio": "whisper_tiny"}
FROM_SCRATCH: dict[ModalityName, str] = {"image": "small_convnet", "audio": "tc_resnet"}

_WITH_TIMM_WEIGHTS = ("resnet18", "resnet50")


def find(name: str | None, weights: str | None, modality: ModalityName) -> Backbone:
    """Returns the backbone that `--backbone` and `--weights` ask for.

    With neither, that is the modality's pretrained encoder or, if it cannot be downloaded, its
    small network from scratch.
    """
    if not (name or weights):
        try:
            return find(PRETRAINED[modality], None, modality)
        except hub.DownloadError:
            return BACKBONES[FROM_SCRATCH[modality]]
    backbone = _named(name or _WITH_TIMM_WEIGHTS[0], weights)
    if modality not in backbone.preprocessing:
        raise InputError(
            f"The {'pretrained ' * bool(backbone.weights)}{backbone.name} backbone is for "
            f"{' or '.join(backbone.preprocessing)} data, and this is {modality} data."
        )
    return backbone


def _named(name: str, weights: str | None) -> Backbone:
    kind, _, rest = name.partition(":")
    if kind == "hf" or name in PINNED:
        return Encoder.of(name, str(existing(weights)) if weights else PINNED.get(name, rest))
    if kind == "keras":
        backbone = Backbone(name, partial(application, rest), {"image": preprocessing.raw_pixels})
        return _from_imagenet(backbone, weights) if weights else backbone
    choose("backbone", name, dict.fromkeys([*BACKBONES, *PINNED, "keras:NAME", "hf:REPO"]))
    if not weights:
        return BACKBONES[name]
    if name not in _WITH_TIMM_WEIGHTS:
        raise InputError(f"{name} has no pretrained weights. Use resnet18, resnet50 or keras:NAME.")
    backbone = replace(BACKBONES[name], preprocessing={"image": preprocessing.imagenet_pixels})
    return _from_imagenet(backbone, weights)


def _from_imagenet(backbone: Backbone, weights: str) -> Backbone:
    return replace(
        backbone,
        network=partial(backbone.network, weights=weights),
        weights=weights,
        learning_rate=5e-4,
        image_size_limits=(224, 224),
    )

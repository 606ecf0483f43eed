"""Classifiers that return logits. Unless stated, they expect inputs scaled to about -1 to 1."""

from keras_craug.backbones.applications import application
from keras_craug.backbones.compact import small_convnet, tc_resnet
from keras_craug.backbones.encoders import dinov2, pretrained, whisper
from keras_craug.backbones.freezing import freeze
from keras_craug.backbones.gated_mlp import gmlp
from keras_craug.backbones.resnet import resnet18, resnet50

__all__ = [
    "application",
    "dinov2",
    "freeze",
    "gmlp",
    "pretrained",
    "resnet18",
    "resnet50",
    "small_convnet",
    "tc_resnet",
    "whisper",
]

"""Augmentation layers. Each draws per example, compiles under XLA, and takes `p` and `seed`."""

from keras_craug.layers.audio.environment import RandomBackgroundNoise, RandomImpulseResponse
from keras_craug.layers.audio.level import RandomGain, RandomSampleMask, RandomWhiteNoise
from keras_craug.layers.audio.masks import RandomFrequencyMask, RandomTimeMask
from keras_craug.layers.audio.spectrogram import LogMelSpectrogram
from keras_craug.layers.audio.timing import (
    RandomPitchShift,
    RandomSpeed,
    RandomTimeShift,
    RandomTimeStretch,
)
from keras_craug.layers.base import RandomAugmentation
from keras_craug.layers.composition import OnKey, Pipeline, RandomChoice
from keras_craug.layers.draw import Draw
from keras_craug.layers.image.geometry import (
    RandomFlip,
    RandomResizedCrop,
    RandomRotation,
    RandomTranslation,
)
from keras_craug.layers.image.intensity import RandomColorJitter, RandomGrayscale, RandomPixelNoise

__all__ = [
    "Draw",
    "LogMelSpectrogram",
    "OnKey",
    "Pipeline",
    "RandomAugmentation",
    "RandomBackgroundNoise",
    "RandomChoice",
    "RandomColorJitter",
    "RandomFlip",
    "RandomFrequencyMask",
    "RandomGain",
    "RandomGrayscale",
    "RandomImpulseResponse",
    "RandomPitchShift",
    "RandomPixelNoise",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomSampleMask",
    "RandomSpeed",
    "RandomTimeMask",
    "RandomTimeShift",
    "RandomTimeStretch",
    "RandomTranslation",
    "RandomWhiteNoise",
]

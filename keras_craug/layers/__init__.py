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
from keras_craug.layers.image.erasing import RandomErasing
from keras_craug.layers.image.filters import RandomBlur, RandomSharpen
from keras_craug.layers.image.geometry import (
    RandomFlip,
    RandomResizedCrop,
    RandomRotation,
    RandomShear,
    RandomStretch,
    RandomTranslation,
    RandomZoom,
)
from keras_craug.layers.image.intensity import (
    RandomChannelShift,
    RandomColorJitter,
    RandomGrayscale,
    RandomPixelNoise,
)
from keras_craug.layers.image.policy import TrivialAugment
from keras_craug.layers.mixing import CutMix, MixStyle, MixUp
from keras_craug.layers.text.edits import RandomSynonym, RandomWordDeletion, RandomWordInsertion
from keras_craug.layers.text.order import RandomSentenceShuffle, RandomWordShuffle

__all__ = [
    "CutMix",
    "Draw",
    "LogMelSpectrogram",
    "MixStyle",
    "MixUp",
    "OnKey",
    "Pipeline",
    "RandomAugmentation",
    "RandomBackgroundNoise",
    "RandomBlur",
    "RandomChannelShift",
    "RandomChoice",
    "RandomColorJitter",
    "RandomErasing",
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
    "RandomSentenceShuffle",
    "RandomSharpen",
    "RandomShear",
    "RandomSpeed",
    "RandomStretch",
    "RandomSynonym",
    "RandomTimeMask",
    "RandomTimeShift",
    "RandomTimeStretch",
    "RandomTranslation",
    "RandomWhiteNoise",
    "RandomWordDeletion",
    "RandomWordInsertion",
    "RandomWordShuffle",
    "RandomZoom",
    "TrivialAugment",
]

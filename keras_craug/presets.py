"""Named augmentation pipelines."""

from collections.abc import Callable

from keras_craug import layers
from keras_craug.errors import choose
from keras_craug.layers.audio.environment import Sounds

_Steps = list[layers.RandomAugmentation]

IMAGE: dict[str, Callable[[int], _Steps]] = {
    "photos": lambda size: [
        layers.RandomResizedCrop(size, scale=(0.4, 1.0)),
        layers.RandomFlip(),
        layers.RandomColorJitter(hue=(-10, 10), p=0.8),
    ],
    "strong": lambda size: [
        layers.RandomResizedCrop(size, scale=(0.6, 1.0)),
        layers.RandomFlip(),
        layers.TrivialAugment(),
        layers.RandomErasing(p=0.5),
    ],
    "symbols": lambda size: [
        layers.RandomResizedCrop(size, scale=(0.75, 1.0)),
        layers.RandomRotation(degrees=(-12, 12), fill="edge"),
        layers.RandomColorJitter(brightness=(0.8, 1.2), contrast=(0.8, 1.2), hue=(0, 0)),
    ],
    "overhead": lambda size: [
        layers.RandomResizedCrop(size, scale=(0.5, 1.0)),
        layers.RandomFlip(vertical=True),
        layers.RandomRotation(degrees=(-180, 180), p=0.5),
        layers.RandomColorJitter(brightness=(0.8, 1.2), saturation=(0.8, 1.2), hue=(-5, 5), p=0.8),
    ],
    "paper": lambda size: [
        layers.RandomResizedCrop(size),
        layers.RandomFlip(),
        layers.RandomColorJitter(p=0.8),
    ],
    "none": lambda size: [],
}

AUDIO: dict[str, Callable[[int], _Steps]] = {
    "words": lambda rate: [
        layers.RandomSpeed(rate=(0.83, 1.2), sample_rate=rate),
        layers.RandomTimeShift(sample_rate=rate),
        layers.RandomGain(decibels=(-12, 12)),
        layers.RandomWhiteNoise(p=0.5),
    ],
    "speakers": lambda rate: [
        layers.RandomTimeStretch(sample_rate=rate),
        layers.RandomTimeShift(sample_rate=rate),
        layers.RandomGain(),
        layers.RandomWhiteNoise(snr=(15, 40), p=0.5),
    ],
    "sounds": lambda rate: [
        layers.RandomPitchShift(semitones=(-1, 1), sample_rate=rate, p=0.5),
        layers.RandomTimeShift(sample_rate=rate),
        layers.RandomGain(decibels=(-12, 12)),
        layers.RandomWhiteNoise(p=0.5),
    ],
    "paper": lambda rate: [
        layers.RandomSampleMask(),
        layers.RandomTimeStretch(sample_rate=rate),
        layers.RandomWhiteNoise(),
    ],
    "none": lambda rate: [],
}


def image(size: int, name: str = "photos") -> layers.Pipeline:
    """Returns an image pipeline whose views are `size` pixels square.

    Args:
        size: Side of the views.
        name: "photos" crops, mirrors and jitters colour. "strong" has TrivialAugment and
            erasing, for long runs. "symbols" never mirrors, for digits, letters and signs.
            "overhead" has no up, for aerial and microscope images. "paper" is the paper's Mixed
            Aug. "none" does nothing.
    """
    return layers.Pipeline(choose("image preset", name, IMAGE)(int(size)))


def audio(
    sample_rate: int = 16000, name: str = "words", *, noise: Sounds | None = None
) -> layers.Pipeline:
    """Returns a waveform pipeline.

    Args:
        sample_rate: Samples per second of the waveforms.
        name: "words" varies tempo and voice. "speakers" never changes pitch, which identifies
            a voice. "sounds" is for everything else. "paper" is the paper's Mixed Aug. "none"
            does nothing.
        noise: Background recordings, mixed into half of the clips.
    """
    steps = choose("audio preset", name, AUDIO)(int(sample_rate))
    if noise is not None:
        steps.append(layers.RandomBackgroundNoise(noise, sample_rate=sample_rate, p=0.5))
    return layers.Pipeline(steps)


def spectrogram() -> layers.Pipeline:
    """Returns SpecAugment's time and frequency masks."""
    return layers.Pipeline([layers.RandomTimeMask(), layers.RandomFrequencyMask()])

"""Times every layer on a small and a large input, in examples a second, and prints the tables."""

import argparse
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import ours
import run
import timing

from keras_craug import layers

SOUNDS = list(timing.waveforms(4, 8000))


class Size(NamedTuple):
    title: str
    layers: Callable[[], list]
    inputs: np.ndarray


def image_layers(side: int) -> list:
    names = """RandomFlip RandomRotation RandomTranslation RandomZoom RandomStretch RandomShear
        RandomColorJitter RandomChannelShift RandomGrayscale RandomPixelNoise RandomBlur
        RandomSharpen RandomErasing TrivialAugment MixUp CutMix MixStyle"""
    return [layers.RandomResizedCrop(side), *(getattr(layers, name)() for name in names.split())]


def waveform_layers(sample_rate: int) -> list:
    timed = (
        layers.RandomTimeStretch,
        layers.RandomPitchShift,
        layers.RandomSpeed,
        layers.RandomTimeShift,
    )
    recorded = (layers.RandomBackgroundNoise, layers.RandomImpulseResponse)
    return [
        *(cls(sample_rate=sample_rate) for cls in timed),
        *(cls(SOUNDS, sample_rate=sample_rate) for cls in recorded),
        layers.RandomGain(),
        layers.RandomWhiteNoise(),
        layers.RandomSampleMask(),
        layers.LogMelSpectrogram(sample_rate=sample_rate),
    ]


def mask_layers() -> list:
    return [layers.RandomTimeMask(), layers.RandomFrequencyMask()]


def text_layers() -> list:
    return [
        layers.RandomWordShuffle(),
        layers.RandomSentenceShuffle(range(1, 60)),
        layers.RandomWordDeletion(),
        layers.RandomWordInsertion(),
        layers.RandomSynonym({n: [n + 1] for n in range(1, 1000)}),
    ]


GROUPS = {
    "images": [
        Size("28 px", lambda: image_layers(28), timing.images(128, 28)),
        Size("384 px", lambda: image_layers(384), timing.images(14, 384)),
    ],
    "waveforms": [
        Size("0.5 s at 8 kHz", lambda: waveform_layers(8000), timing.waveforms(64, 4000)),
        Size("5 s at 44.1 kHz", lambda: waveform_layers(44100), timing.waveforms(8, 220500)),
    ],
    "spectrograms": [
        Size("50 x 64", mask_layers, timing.waveforms(64, 3200).reshape(64, 50, 64)),
        Size("1000 x 128", mask_layers, timing.waveforms(8, 128000).reshape(8, 1000, 128)),
    ],
    "text": [
        Size("32 tokens", text_layers, timing.texts(64, 32)),
        Size("512 tokens", text_layers, timing.texts(32, 512)),
    ],
}


def column(size: Size, peers: str | None, words: list[str]) -> dict[str, str]:
    """Returns each layer's rate, with its ratio to the peer's if it has one."""
    named = {type(layer).__name__: layer for layer in size.layers()}
    named = {k: v for k, v in named.items() if not words or any(word in k for word in words)}
    rates = {name: ours.layer_rate(layer, size.inputs)["rate"] for name, layer in named.items()}
    cells = {name: f"{float(f'{rate:.2g}'):,.0f}" for name, rate in rates.items()}
    if peers and named:
        batch, length = size.inputs.shape[:2]
        options = {"names": [*named], "batch": batch, "size": length}
        case = run.Case("peer_layers", "rates", options | {"seconds": timing.SECONDS_PER_CASE})
        for name, (peer, rate) in run.measure(case, peers).items():
            cells[name] += f" ({rates[name] / rate:.1f}x {peer})"
    return cells


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", metavar="PYTHON", help="a Python that has the benchmark group")
    parser.add_argument("words", nargs="*", help="parts of the names of the layers to time")
    arguments = parser.parse_args()
    timing.SECONDS_PER_CASE = 0.3
    for title, sizes in GROUPS.items():
        small, large = (column(size, arguments.peers, arguments.words) for size in sizes)
        if small:
            print(f"\n| {title} | {sizes[0].title} | {sizes[1].title} |\n|---|---|---|")
        for name in small:
            print(f"| `{name}` | {small[name]} | {large[name]} |", flush=True)

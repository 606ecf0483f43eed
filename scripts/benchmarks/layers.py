"""Times every layer on a small and a large input, in examples a second."""

import ours
import timing

from keras_craug import layers

SOUNDS = list(timing.waveforms(4, 8000))


def image_layers(side: int) -> list:
    return [
        layers.RandomResizedCrop(side),
        layers.RandomFlip(),
        layers.RandomRotation(),
        layers.RandomTranslation(),
        layers.RandomColorJitter(),
        layers.RandomGrayscale(),
        layers.RandomPixelNoise(),
    ]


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


GROUPS = {
    "28 px, 384 px": [
        (image_layers(side), timing.images(n, side)) for n, side in ((128, 28), (8, 384))
    ],
    "0.5 s at 8 kHz, 5 s at 44.1 kHz": [
        (waveform_layers(8000), timing.waveforms(64, 4000)),
        (waveform_layers(44100), timing.waveforms(8, 220500)),
    ],
    "50 x 64, 1000 x 128": [
        (mask_layers(), timing.waveforms(64, 3200).reshape(64, 50, 64)),
        (mask_layers(), timing.waveforms(8, 128000).reshape(8, 1000, 128)),
    ],
}

if __name__ == "__main__":
    timing.SECONDS_PER_CASE = 0.3
    for title, ((small_layers, small), (large_layers, large)) in GROUPS.items():
        print(title)
        for pair in zip(small_layers, large_layers, strict=True):
            rates = (
                f"{ours.layer_rate(*x)['rate']:10,.0f}"
                for x in zip(pair, (small, large), strict=True)
            )
            print(f"  {type(pair[0]).__name__:24}", *rates, flush=True)

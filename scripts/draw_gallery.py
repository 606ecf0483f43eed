"""Writes docs/gallery.md, which shows every layer on inputs that this script makes up."""

from pathlib import Path

import keras
import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from keras_craug import layers

DOCS = Path(__file__).parents[1] / "docs"
SIDE, RATE, DRAWS = 64, 16000, 3
SENTENCE = "[start] the small dog ran home . it was very late . nobody saw it ."
NOT_DRAWN = {"Draw", "RandomAugmentation", "OnKey"}


def scenes() -> np.ndarray:
    """Returns a house by day, and a boat at dusk for it to be mixed with."""
    house, boat = (Image.new("RGB", (256, 256), sky) for sky in ("#8cc4e8", "#5a3a78"))
    pen = ImageDraw.Draw(house)
    pen.rectangle((0, 180, 256, 256), "#5c9e4c")
    pen.ellipse((185, 20, 235, 70), "#f4d03f")
    pen.rectangle((50, 115, 160, 205), "#efe3c8")
    pen.polygon([(35, 115), (105, 55), (175, 115)], "#b5442e")
    pen.rectangle((66, 150, 94, 205), "#5b3a22")
    pen.rectangle((114, 135, 144, 165), "#2f5f8f")
    pen = ImageDraw.Draw(boat)
    pen.rectangle((0, 160, 256, 256), "#16244a")
    pen.polygon([(70, 170), (220, 170), (190, 205), (100, 205)], "#e07b39")
    pen.polygon([(150, 40), (150, 160), (85, 160)], "#f5f0e6")
    return np.stack([x.resize((SIDE, SIDE), Image.Resampling.LANCZOS) for x in (house, boat)])


def voice() -> np.ndarray:
    """Returns two gliding, harmonic syllables."""
    time = np.arange(RATE) / RATE
    phase = 2 * np.pi * np.cumsum(260 + 70 * np.sin(9 * time)) / RATE
    envelope = np.exp(-(((time - 0.33) / 0.09) ** 4)) + np.exp(-(((time - 0.62) / 0.11) ** 4))
    return 0.1 * envelope * sum(np.sin(n * phase) / n for n in range(1, 12))


def draws(layer: keras.Layer, batch: np.ndarray, count: int = DRAWS) -> list[np.ndarray]:
    return [keras.ops.convert_to_numpy(layer(batch, training=True))[0] for _ in range(count)]


def image_strips() -> dict[str, list[np.ndarray]]:
    plain = """RandomFlip RandomRotation RandomTranslation RandomZoom RandomStretch RandomShear
        RandomColorJitter RandomChannelShift RandomPixelNoise RandomBlur RandomSharpen
        RandomErasing TrivialAugment CutMix"""
    shown = [
        layers.RandomResizedCrop(SIDE),
        *(getattr(layers, name)() for name in plain.split()),
        layers.MixUp(concentration=2),
        layers.MixStyle(concentration=2),
        layers.RandomGrayscale(p=0.5),
        layers.RandomChoice([layers.RandomGrayscale(), layers.RandomErasing()]),
        layers.Pipeline([layers.RandomRotation(), layers.RandomColorJitter()]),
    ]
    batch = scenes()
    return {type(x).__name__: np.clip([batch[0], *draws(x, batch)], 0, 255) / 255 for x in shown}


def audio_strips() -> dict[str, list[np.ndarray]]:
    noise, time = np.random.default_rng(0).normal(size=RATE), np.arange(RATE) / RATE
    plain = """RandomTimeStretch RandomPitchShift RandomSpeed RandomTimeShift RandomGain
        RandomWhiteNoise RandomSampleMask"""
    on_waveforms = [
        *(getattr(layers, name)() for name in plain.split()),
        layers.RandomBackgroundNoise([np.sin(2 * np.pi * (4000 + 800 * time) * time)]),
        layers.RandomImpulseResponse([noise * np.exp(-time / 0.04)]),
    ]
    front_end, batch = layers.LogMelSpectrogram(), voice()[None].astype("float32")
    clean = keras.ops.convert_to_numpy(front_end(batch))
    found = {type(x).__name__: draws(layers.Pipeline([x, front_end]), batch) for x in on_waveforms}
    for mask in (layers.RandomTimeMask(), layers.RandomFrequencyMask()):
        found[type(mask).__name__] = draws(mask, clean)
    found["LogMelSpectrogram"] = []
    return {name: [x.T[::-1] for x in (clean[0], *found[name])] for name in found}


def text_rows() -> dict[str, list[str]]:
    words = ["", *dict.fromkeys([*SENTENCE.split(), "little", "tiny", "raced", "quite"])]
    id_of = words.index
    table = {"small": ["little", "tiny"], "ran": ["raced"], "very": ["quite"]}
    synonyms = {id_of(word): list(map(id_of, others)) for word, others in table.items()}
    special = {"special_ids": [id_of("[start]")]}
    shown = [
        layers.RandomWordShuffle(**special),
        layers.RandomSentenceShuffle([id_of(".")], **special),
        layers.RandomWordDeletion(fraction=0.2, **special),
        layers.RandomWordInsertion(fraction=0.2, **special),
        layers.RandomSynonym(synonyms, fraction=0.7, **special),
    ]
    batch = np.array([[*map(id_of, SENTENCE.split()), 0, 0, 0, 0]])
    return {
        type(x).__name__: [" ".join(words[i] for i in row if i) for row in draws(x, batch, 1)]
        for x in shown
    }


def save(strips: dict[str, list[np.ndarray]], name: str, row_height: float, **scale: float) -> None:
    rows = -(-len(strips) // 3)
    figure = Figure((10, rows * row_height), layout="constrained")
    for place, (title, strip) in enumerate(strips.items(), start=1):
        axis = figure.add_subplot(rows, 3, place)
        axis.imshow(np.concatenate(strip, axis=1), cmap="magma", **scale)
        axis.set_title(title, fontsize=10)
        axis.set_axis_off()
    figure.savefig(DOCS / "images" / f"{name}.webp", dpi=90)


if __name__ == "__main__":
    keras.utils.set_random_seed(0)
    images, audio, text = image_strips(), audio_strips(), text_rows()
    if missing := set(layers.__all__) - NOT_DRAWN - {*images, *audio, *text}:
        raise SystemExit(f"The gallery lacks {', '.join(sorted(missing))}.")
    save(images, "gallery_images", 1.15)
    save(audio, "gallery_audio", 0.85, vmin=-80, vmax=10)
    rows = "\n".join(f"| `{name}` | {draw} |" for name, (draw,) in text.items())
    page = f"""# Gallery

`scripts/draw_gallery.py` writes this page from synthetic inputs. Each strip shows the input, then
{DRAWS} draws. [Augmentation](augmentation.md) gives the options.

## Images

The mixing layers blend the house with a boat at dusk, `MixUp` and `MixStyle` more than by default.

![Every image layer](images/gallery_images.webp)

## Audio

![Every audio layer, as log-mel spectrograms](images/gallery_audio.webp)

## Text

| layer | {SENTENCE} |
|---|---|
{rows}
"""
    (DOCS / "gallery.md").write_text(page, encoding="utf-8")

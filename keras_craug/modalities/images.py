"""Pictures."""

import contextlib
import io
import math
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from PIL import Image

from keras_craug.copies import Links, pictures
from keras_craug.errors import InputError
from keras_craug.media import images
from keras_craug.media.header import Header
from keras_craug.media.tones import Tones, background_for, scale_for
from keras_craug.modalities import corruptions
from keras_craug.modalities.base import (
    Content,
    Corruption,
    FixedView,
    Looking,
    Modality,
    Network,
    Probed,
    Signature,
    Window,
    Wishes,
    sampled,
)

if TYPE_CHECKING:
    import keras

_SIDE_ON_A_PAGE = 320
_MOST_EXAMINED = 300
_MARGIN_FOR_ANTIALIASING = 1.5


@dataclass(frozen=True)
class Images(Modality):
    """The whole picture in RGB, resized to a square. `Tones` explains the other fields.

    Attributes:
        least_jpeg_side: The short side down to which a JPEG is reduced as it is decoded, or 0.
    """

    size: int
    black: float = 0
    white: float = 0
    background: int = 255
    refuses_dark: bool = True
    least_jpeg_side: int = field(default=0, repr=False)

    name = "image"
    input_name = "images"
    has_symmetries = True
    has_time = False
    faintest = 4.5

    @staticmethod
    def probe(content: Path | np.ndarray, array_rate: int | None) -> Header:
        if isinstance(content, Path):
            return images.probe(content)
        return Header(content.shape[:2], has_transparency=content.shape[2:] == (4,))

    @classmethod
    def suiting(cls, examples: list[Probed], wishes: Wishes) -> Self:
        if wishes.sample_rate or wishes.clip_seconds:
            raise InputError("The data are images, which have no sample rate or clip length.")
        typical = statistics.median_low(min(x.header.shape) for x in examples)
        deep = [x for x in examples if x.header.is_deep]
        clear = [x for x in examples if x.header.has_transparency]
        size = wishes.image_size or int(np.clip(typical, *wishes.image_size_limits))
        return cls(
            size,
            *scale_for(sampled(deep, images.deep_values, _MOST_EXAMINED)),
            background_for(sampled(clear, images.small_copy, _MOST_EXAMINED)),
            least_jpeg_side=max(math.ceil(_MARGIN_FOR_ANTIALIASING * size), _SIDE_ON_A_PAGE),
        )

    @classmethod
    def of_version_1(cls, settings: dict[str, Any]) -> Self:
        return cls(settings["image_size"], refuses_dark=False)

    @property
    def tones(self) -> Tones:
        return Tones(self.black, self.white, self.background, self.refuses_dark)

    @property
    def settings(self) -> dict[str, Any]:
        return {"image_size": self.size}

    @property
    def shape(self) -> tuple[int, ...]:
        return self.size, self.size, 3

    def decode(self, content: Path | np.ndarray) -> np.ndarray:
        if isinstance(content, Path):
            return images.read(content, self.size, self.tones, self.least_jpeg_side)
        return images.from_array(content, self.size, self.tones)

    def windows(self, content: Content) -> Iterator[Window]:
        for image in [content] if isinstance(content, np.ndarray) else content:
            yield Window(0, image)

    def fingerprint(self, content: np.ndarray) -> np.ndarray:
        return pictures.fingerprint(content)

    def near_copies(self, fingerprints: list[np.ndarray]) -> Links:
        return pictures.links(fingerprints)

    def suitable_preset(self, sample: Iterable[np.ndarray]) -> str:
        # Grey pictures are mostly writing, scans and X-rays, whose meaning a mirror changes.
        return "symbols" if all(np.ptp(image, axis=-1).max() < 3 for image in sample) else "photos"

    def augmentation(self, preset: str, noise: Path | None = None) -> keras.Layer:
        from keras_craug import presets

        return presets.image(self.size, preset)

    def fixed_views(self) -> dict[str, FixedView]:
        return {"mirrored": FixedView(np.fliplr, "symbols"), "zoomed": FixedView(_zoomed)}

    def sketch(self, window: np.ndarray) -> np.ndarray:
        """Returns edges by direction, in 16 cells and over the whole picture."""
        grey = np.asarray(Image.fromarray(window).convert("L").resize((32, 32)), "float32")
        down, across = np.gradient(grey)
        angles = np.arange(16)[:, None, None] * np.pi / 8
        edges = np.maximum(down * np.sin(angles) + across * np.cos(angles), 0) ** 4
        cells = edges.reshape(16, 4, 8, 4, 8).sum((2, 4)).reshape(16, 16) / (edges.sum() + 1e-6)
        return np.sqrt([cells.ravel(), cells.sum(1).repeat(16)])

    def corruptions(self) -> dict[str, Corruption]:
        return corruptions.OF_IMAGES

    def from_unit_range(self, values: np.ndarray) -> np.ndarray:
        return np.rint(127.5 * (values + 1))

    def for_page(self, original: Path | np.ndarray, content: np.ndarray) -> tuple[str, bytes]:
        """Reads the file again, because the run's own copy may be too small to judge."""
        file, image = io.BytesIO(), Image.fromarray(content)
        with contextlib.suppress(InputError):
            height, width = self.probe(original, None).shape
            scale = min(_SIDE_ON_A_PAGE / max(height, width), 1)
            square = replace(self, size=round(scale * max(height, width))).decode(original)
            shape = math.ceil(scale * width), math.ceil(scale * height)
            image = Image.fromarray(square).resize(shape)
        image.save(file, "WEBP", lossless=max(image.size) <= 64, quality=70, method=2)
        return "image/webp", file.getvalue()

    def as_picture(self, content: np.ndarray) -> np.ndarray:
        return content

    def as_pictures(self, windows: np.ndarray, preprocess: Network) -> np.ndarray:
        return np.rint(windows).astype("uint8")

    def signatures(self, look: Looking, answer: Looking) -> dict[str, Signature]:
        from keras_craug.modalities import signatures

        decoding = self.size, self.tones, self.least_jpeg_side
        return signatures.for_images(lambda x: answer(look(x)["sums"]), *decoding)

    def __str__(self) -> str:
        return f"{self.size} x {self.size} px"


def _zoomed(image: np.ndarray) -> np.ndarray:
    side = len(image)
    box = (0.1 * side, 0.1 * side, 0.9 * side, 0.9 * side)
    return np.asarray(Image.fromarray(image).resize((side, side), Image.Resampling.BICUBIC, box))

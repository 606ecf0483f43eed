"""What the rest of the package may ask of a kind of input."""

from __future__ import annotations

import abc
import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from keras_craug.copies import Links
from keras_craug.errors import InputError
from keras_craug.media.header import Header
from keras_craug.types import ModalityName, Tensor

if TYPE_CHECKING:
    import keras

T = TypeVar("T")
Corruption: TypeAlias = Callable[[np.ndarray], np.ndarray]
Network: TypeAlias = Callable[[Tensor], Tensor]


class Wishes(NamedTuple):
    """What was asked of the inputs' shape. The arguments of `data.load` say what each means."""

    image_size: int | None = None
    sample_rate: int | None = None
    clip_seconds: float | None = None
    image_size_limits: tuple[int, int] = (8, 96)


class Probed(NamedTuple):
    """A training example that has not been decoded."""

    content: Path | np.ndarray
    label: str
    header: Header


class Window(NamedTuple):
    """What the classifier sees at once, and where it starts along the example's first axis."""

    start: int
    content: np.ndarray


class FixedView(NamedTuple):
    """A change that leaves most labels as they are, and the preset for data where it does not."""

    change: Callable[[np.ndarray], np.ndarray]
    safe_preset: str = ""


class Signature(NamedTuple):
    """A way into a SavedModel: its input's `tf.TensorSpec`, and the way from there to logits."""

    spec: Any
    to_logits: Network


@dataclass(frozen=True)
class Modality(abc.ABC):
    """A kind of input. An instance also holds the one shape that a run brings its examples to.

    Attributes:
        name: What files and run folders call it.
        input_name: What exports call a batch of it.
        has_symmetries: Whether mirrors and turns act on it.
    """

    name: ClassVar[ModalityName]
    input_name: ClassVar[str]
    has_symmetries: ClassVar[bool]

    # Decoding

    @staticmethod
    @abc.abstractmethod
    def probe(content: Path | np.ndarray, array_rate: int | None) -> Header:
        """Returns an example's size without decoding it."""

    @classmethod
    @abc.abstractmethod
    def suiting(cls, examples: list[Probed], wishes: Wishes) -> Self:
        """Returns the shape that was asked for, and a way to decode that keeps the content."""

    @classmethod
    @abc.abstractmethod
    def of_version_1(cls, settings: dict[str, Any]) -> Self:
        """Returns the decoding of a run of format version 1, which stored only its settings."""

    @property
    @abc.abstractmethod
    def settings(self) -> dict[str, Any]:
        """The options that ask for this shape."""

    @property
    @abc.abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The shape of one window."""

    @abc.abstractmethod
    def decode(self, content: Path | np.ndarray) -> np.ndarray:
        """Returns a whole example."""

    @abc.abstractmethod
    def windows(self, content: np.ndarray) -> Iterator[Window]:
        """Yields the windows that cover a decoded example."""

    # Copies

    @abc.abstractmethod
    def fingerprint(self, content: np.ndarray) -> np.ndarray:
        """Returns a small array of bytes, by which near-copies of a decoded example are found."""

    @abc.abstractmethod
    def near_copies(self, fingerprints: list[np.ndarray]) -> Links: ...

    # Augmentation

    @abc.abstractmethod
    def suitable_preset(self, sample: Iterable[np.ndarray]) -> str:
        """Names the preset that suits data with these windows."""

    @abc.abstractmethod
    def augmentation(self, preset: str, noise: Path | None = None) -> keras.Layer:
        """Returns the layer that draws a view. `noise` is background that came with the data."""

    @abc.abstractmethod
    def fixed_views(self) -> dict[str, FixedView]:
        """Returns views of a decoded example that involve no chance, so that they can be cached."""

    @abc.abstractmethod
    def sketch(self, window: np.ndarray) -> np.ndarray:
        """Returns crude `(parts, width)` features, in which the fixed views leave their mark."""

    def feature_masks(self, preset: str) -> list[keras.Layer]:
        """Returns the part of a preset that acts inside the classifier's preprocessing."""
        return []

    # Showing and testing

    @abc.abstractmethod
    def corruptions(self) -> dict[str, Corruption]:
        """Returns damage that real inputs suffer and no preset applies. Each is deterministic."""

    @abc.abstractmethod
    def from_unit_range(self, values: np.ndarray) -> np.ndarray:
        """Turns values from -1 to 1 into inputs."""

    @abc.abstractmethod
    def for_page(self, window: np.ndarray) -> tuple[str, bytes]:
        """Returns the media type and the bytes of a small file that a browser can show."""

    @abc.abstractmethod
    def as_picture(self, content: np.ndarray) -> np.ndarray:
        """Returns a picture of a decoded example."""

    @abc.abstractmethod
    def as_pictures(self, windows: np.ndarray, preprocess: Network) -> np.ndarray:
        """Returns a picture of each window as the network sees it, for a preview."""

    def preview_files(self, window: np.ndarray) -> dict[str, bytes]:
        """Returns, by suffix, what a preview writes because a picture cannot show it."""
        return {}

    # Serving

    @abc.abstractmethod
    def signatures(self, classifier: Network) -> dict[str, Signature]:
        """Returns a SavedModel's signatures. The first is the default one."""


def sampled(examples: list[Probed], read: Callable[[Any], T], most: int) -> Iterator[T]:
    """Reads evenly spaced examples. One that is unreadable is named later, with all the others."""
    for example in examples[:: len(examples) // most + 1]:
        with contextlib.suppress(InputError):
            yield read(example.content)

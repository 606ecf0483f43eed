"""What the rest of the package may ask of a kind of input."""

import abc
import contextlib
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from keras_craug.copies import Links
from keras_craug.errors import InputError
from keras_craug.media.header import Header
from keras_craug.types import ModalityName, Span, Tensor

if TYPE_CHECKING:
    import keras

type Corruption = Callable[[np.ndarray], np.ndarray]
type Network = Callable[[Tensor], Tensor]
type Looking = Callable[[Tensor], dict[str, Tensor]]
type Content = np.ndarray | Iterator[np.ndarray]
"""A decoded example: whole, or block by block along its first axis."""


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
    """A way into a SavedModel: its input's `tf.TensorSpec`, and the way to its outputs."""

    spec: Any
    answer: Looking


@dataclass(frozen=True)
class Modality(abc.ABC):
    """A kind of input. An instance also holds the one shape that a run brings its examples to.

    Attributes:
        name: What files and run folders call it.
        input_name: What exports call a batch of it.
        has_symmetries: Whether mirrors and turns act on it.
        has_time: Whether an example can be longer than a window, and hold events.
        faintest: An input whose values span less than this is blank.
    """

    name: ClassVar[ModalityName]
    input_name: ClassVar[str]
    has_symmetries: ClassVar[bool]
    has_time: ClassVar[bool]
    faintest: ClassVar[float]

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

    def piece(self, content: np.ndarray, span: Span | None) -> np.ndarray:
        """Returns that stretch of a decoded example, or all of it."""
        return content

    def stream(self, path: Path) -> Iterator[np.ndarray]:
        """Yields what `decode` returns, in blocks if it can be long."""
        yield self.decode(path)

    @abc.abstractmethod
    def windows(self, content: Content) -> Iterator[Window]:
        """Yields the windows that cover a decoded example."""

    def has_content(self, windows: Tensor) -> Tensor:
        """Returns which of a batch are neither one flat colour nor silence."""
        from keras import ops

        channels = math.prod(self.shape[2:])
        values = ops.reshape(windows, (-1, math.prod(self.shape) // channels, channels))
        return ops.max(ops.max(values, axis=1) - ops.min(values, axis=1), axis=-1) > self.faintest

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
    def for_page(self, original: Path | np.ndarray, content: np.ndarray) -> tuple[str, bytes]:
        """Returns the media type and the bytes of a small file by which to judge an example."""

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
    def signatures(self, look: Looking, answer: Looking) -> dict[str, Signature]:
        """Returns a SavedModel's signatures. The first is the default one.

        Args:
            look: `Predictor.look`, as a `tf.function` with an input signature.
            answer: Gives the outputs from the total of the windows' sums.
        """


def sampled[T](examples: list[Probed], read: Callable[[Any], T], most: int) -> Iterator[T]:
    """Reads evenly spaced examples. One that is unreadable is named later, with all the others."""
    for example in examples[:: len(examples) // most + 1]:
        with contextlib.suppress(InputError):
            yield read(example.content)

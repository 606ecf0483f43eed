"""Type aliases shared across the package."""

from typing import Any, Literal

type Tensor = Any
"""A tensor of the active Keras backend."""

type Shape = tuple[int | None, ...]

type Range = tuple[float, float]
"""The lowest and highest value that a random draw may take."""

type ModalityName = Literal["image", "audio"]

type Span = tuple[float, float]
"""A start and an end, in seconds."""

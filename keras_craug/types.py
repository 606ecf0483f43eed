"""Type aliases shared across the package."""

from typing import Any, Literal, TypeAlias

Tensor: TypeAlias = Any
"""A tensor of the active Keras backend."""

Shape: TypeAlias = tuple[int | None, ...]

Range: TypeAlias = tuple[float, float]
"""The lowest and highest value that a random draw may take."""

ModalityName: TypeAlias = Literal["image", "audio"]

Span: TypeAlias = tuple[float, float]
"""A start and an end, in seconds."""

"""The options of a run."""

import json
import os
import tomllib
from typing import Any, Literal, Self

import pydantic
from pydantic import Field

from keras_craug.errors import InputError
from keras_craug.media.files import existing

DATA_OPTIONS = {
    "seed",
    "image_size",
    "sample_rate",
    "clip_seconds",
    "group_pattern",
    "skip_unreadable",
}

_PRETRAINED_IMAGE_SIZE = 224


class Settings(pydantic.BaseModel):
    """What `train` can be told. None leaves the choice to the recipe, which looks at the data."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    seed: int = Field(0, ge=0, lt=2**31)
    image_size: int | None = Field(None, ge=8, le=4096)
    sample_rate: int | None = Field(None, ge=4000, le=192_000)
    clip_seconds: float | None = Field(None, ge=0.05, le=600)
    group_pattern: str | None = None
    skip_unreadable: bool = False

    backbone: str | None = None
    weights: str | None = None
    freeze: float = Field(0.5, ge=0, le=1)
    train_batch_norm: bool = False
    augment: str | None = None
    objective: Literal["craug", "dac", "added"] = "craug"
    consistency: Literal["cosine", "kl", "js", "symmetric_kl", "mse"] | None = None
    alpha: float | None = Field(None, ge=0)
    alpha_per_error: float | None = Field(None, ge=0)
    ramp: float = Field(0.5, ge=0, le=1)
    stop_gradient: Literal["second", "first", "both", "none"] | None = None
    views: int = Field(2, ge=1, le=8)
    confidence: float = Field(0.7, ge=0, le=1)
    unlabeled_weight: float = Field(1.0, ge=0)
    unlabeled_ratio: int = Field(1, ge=1, le=32)

    epochs: int | None = Field(None, ge=1)
    batch_size: int = Field(32, ge=2)
    learning_rate: float | None = Field(None, gt=0)
    weight_decay: float | None = Field(None, ge=0)
    label_smoothing: float = Field(0.1, ge=0, lt=1)

    @classmethod
    def parse(cls, options: dict[str, Any], config: str | os.PathLike | None = None) -> Self:
        """Takes the options that are not None, and any others from a config file."""
        given = {name: value for name, value in options.items() if value is not None}
        given = {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in given.items()}
        try:
            return cls(**((_read(config) if config else {}) | given))
        except pydantic.ValidationError as error:
            problems = [f"{x['loc'][0]} = {x['input']!r}: {x['msg']}" for x in error.errors()]
            raise InputError(f"Bad option {'; '.join(problems)}.") from None

    def for_data(self) -> dict[str, Any]:
        """Returns the arguments of `data.load`."""
        size = self.image_size or (_PRETRAINED_IMAGE_SIZE if self.weights else None)
        return self.model_dump(include=DATA_OPTIONS) | {"image_size": size}


def _read(config: str | os.PathLike) -> dict[str, Any]:
    """Reads a TOML or JSON file of options, or the settings of a run's config.json."""
    path = existing(config)
    try:
        text = path.read_text(encoding="utf-8-sig")
        content = json.loads(text) if path.suffix.lower() == ".json" else tomllib.loads(text)
        return {name.replace("-", "_"): x for name, x in content.get("settings", content).items()}
    except (ValueError, AttributeError) as error:
        raise InputError(f"Cannot read the options in {config}: {error}") from error

"""What a run can be told. Each option is declared here once, for Python, files and flags.

Nothing slow is imported at the top, because `craug --help` reads this module.
"""

import json
import os
import tomllib
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, Literal, Self

from keras_craug.errors import InputError
from keras_craug.media.files import existing

DATA_OPTIONS = (
    "seed",
    "image_size",
    "sample_rate",
    "clip_seconds",
    "group_pattern",
    "skip_unreadable",
    "column",
    "exclude",
    "several_labels",
)
_TRAINING_OPTIONS = (
    *("epochs", "batch_size", "learning_rate", "freeze"),
    *("objective", "consistency", "alpha", "views"),
    *("weight_decay", "label_smoothing", "ramp", "stop_gradient", "alpha_per_error"),
)


def _option(default: Any, help: str = "", **limits: float) -> Any:
    """An option with `help` gets a flag. The limits are pydantic's: `ge`, `gt`, `le` and `lt`."""
    return field(default=default, metadata={"help": help, **limits})


@dataclass(frozen=True)
class Options:
    """What the user asked for. None leaves the choice to the plan, which looks at the data."""

    __pydantic_config__: ClassVar = {"extra": "forbid", "allow_inf_nan": False}

    seed: int = _option(0, "Seeds the splits, the weights and the views.", ge=0, lt=2**31)
    image_size: int | None = _option(
        None,
        "Side in pixels. Default: the images' own, up to 224 (96 from scratch).",
        ge=8,
        le=4096,
    )
    sample_rate: int | None = _option(
        None,
        "In hertz. Default: the files' own, up to 16000 or what their sound needs.",
        ge=4000,
        le=500_000,
    )
    clip_seconds: float | None = _option(
        None, "Default: covers 95% of recordings, up to 4; 2 if most are long.", ge=0.05, le=600
    )
    group_pattern: str | None = _option(
        None, "A regex. Paths with the same first capture stay in one split."
    )
    skip_unreadable: bool = _option(False, "Leave out unreadable files rather than stop.")
    column: tuple[str, ...] = _option(
        (),
        "ROLE=NAME: the column for path, label, group, split, fold, start or end. May be repeated.",
    )
    exclude: tuple[str, ...] = _option(
        (), "A glob of files or folders to leave out. May be repeated."
    )
    several_labels: bool = _option(
        False, "Read a table's repeated rows, and empty labels, as any number of labels to a file."
    )
    background: tuple[str, ...] = _option(
        (), "A class of sounds that is no event. Default: told by its name or its quiet."
    )
    folds: int | None = _option(None, "Cross-validate on this many folds.", ge=2, le=1000)

    minutes: float | None = _option(
        None, "The time to aim for. Default: 5, and more past 500 files.", gt=0, le=10**6
    )
    backbone: str | None = _option(
        None,
        "auto (the default), dinov2_{small,base}, whisper_{tiny,base}, hf:REPO, small_convnet, "
        "tc_resnet, resnet{18,50}[_small_stem], gmlp or keras:NAME.",
    )
    weights: str | None = _option(None, "Fine-tune from `imagenet`, or from local weights.")
    stages: Literal["auto", "probe", "tune"] = _option(
        "auto", "With a pretrained encoder: auto, probe for a head alone, or tune to fine-tune."
    )
    freeze: float | None = _option(None, "Share of pretrained layers held still.", ge=0, le=1)
    train_batch_norm: bool = _option(False, "Let pretrained batch norm adapt too.")
    augment: str | None = _option(
        None,
        "Images: photos, strong, symbols, overhead. Audio: words, speakers, sounds. "
        "Or paper, none.",
    )
    objective: Literal["craug", "dac", "added"] = _option(
        "craug", "craug; dac, for consistent features; or added, for clean plus augmented data."
    )
    consistency: Literal["cosine", "kl", "js", "symmetric_kl", "mse"] | None = _option(
        None, "cosine, kl, js, symmetric_kl or mse."
    )
    alpha: float | None = _option(None, "Weight of the consistency term. 0 turns it off.", ge=0)
    alpha_per_error: float | None = _option(None, ge=0)
    ramp: float = _option(0.5, ge=0, le=1)
    stop_gradient: Literal["second", "first", "both", "none"] | None = _option(None)
    views: int = _option(2, "Views of each example. 1 is augmentation alone.", ge=1, le=8)
    confidence: float = _option(0.7, ge=0, le=1)
    unlabeled_weight: float = _option(1.0, ge=0)
    unlabeled_ratio: int = _option(1, ge=1, le=32)

    epochs: int | None = _option(None, "Default: fitted to the amount of data.", ge=1)
    batch_size: int | None = _option(None, "Examples a step, each seen in every view.", ge=2)
    learning_rate: float | None = _option(None, "Peak of the schedule.", gt=0)
    weight_decay: float | None = _option(None, ge=0)
    label_smoothing: float = _option(0.1, ge=0, lt=1)

    @classmethod
    def parse(cls, values: dict[str, Any]) -> Self:
        """Checks each value's type and limits."""
        import pydantic

        values = {k: as_list(v) if getattr(cls, k, 0) == () else v for k, v in values.items()}
        try:
            return pydantic.TypeAdapter(cls).validate_python(values)
        except pydantic.ValidationError as error:
            problems = [f"{x['loc'][0]} = {x['input']!r}: {x['msg']}" for x in error.errors()]
            raise InputError(f"Bad option {'; '.join(problems)}.") from None

    @property
    def shape_training(self) -> bool:
        """Whether any is set that only the training of a network can honour."""
        return any(getattr(self, name) != getattr(Options, name) for name in _TRAINING_OPTIONS)


def as_list(value: Any) -> Any:
    """Takes one string for a list of them, and `{"label": "breed"}` for `["label=breed"]`."""
    if isinstance(value, dict):
        return [f"{key}={name}" for key, name in value.items()]
    return [value] if isinstance(value, str) else value


def given(keywords: dict[str, Any], config: str | os.PathLike | None = None) -> dict[str, Any]:
    """Returns the checked options that were set: by a keyword, or else in a config file."""
    values = _read(config) if config else {}
    if keywords.get("minutes"):
        values.pop("epochs", None)
    for name, value in keywords.items():
        if value is not None and (not isinstance(value, list) or value):
            values[name] = os.fspath(value) if isinstance(value, os.PathLike) else value
    if values.get("backbone") == "auto":
        del values["backbone"]
    return {name: x for name, x in asdict(Options.parse(values)).items() if name in values}


def _read(config: str | os.PathLike) -> dict[str, Any]:
    """Reads a TOML or JSON file of options, or the settings of a run's config.json."""
    path = existing(config)
    try:
        text = path.read_text(encoding="utf-8-sig")
        content = json.loads(text) if path.suffix.lower() == ".json" else tomllib.loads(text)
        return {name.replace("-", "_"): x for name, x in content.get("settings", content).items()}
    except (ValueError, AttributeError) as error:
        raise InputError(f"Cannot read the options in {config}: {error}") from error

"""Arguments that several commands share, and the flags that `Options` declares."""

import dataclasses
import inspect
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from keras_craug.options import Options

_DATA_HELP = (
    "A folder of class folders, a CSV manifest, tfds:NAME, or a named set: cifar10, "
    "speech_commands, fsdd, audiomnist (add :FOLDER for a local copy)."
)

Data = Annotated[str, Argument(metavar="DATA", help=_DATA_HELP)]
Run = Annotated[Path, Argument(metavar="RUN", exists=True, help="A folder made by `craug train`.")]
Inputs = Annotated[list[Path], Argument(metavar="FILE_OR_DIR...", exists=True)]
Unlabeled = Annotated[Path | None, Option(metavar="DIR", exists=True, help="Files without labels.")]
Config = Annotated[Path | None, Option(help="A TOML or JSON file of options.")]
Average = Annotated[
    str | None,
    Option(help="Average over mirror, quarter_turns, dihedral, or a number of random views."),
]

_WITH_FLAGS = {x.name: x for x in dataclasses.fields(Options) if x.metadata["help"]}


def with_flags(*names: str) -> Callable[[Callable], Callable]:
    """Gives a command the flags of those `Options`, or of all, in place of its `**options`."""

    def decorate(command: Any) -> Callable:
        *own, _ = inspect.signature(command).parameters.values()
        flags = [_flag(_WITH_FLAGS[name]) for name in names or _WITH_FLAGS]
        command.__signature__ = inspect.Signature([*own, *flags])
        return command

    return decorate


def _flag(option: dataclasses.Field) -> inspect.Parameter:
    """A flag that is left out gives None. `Options` checks the values of the others."""
    kinds = {option.type, *typing.get_args(option.type)}
    kind: Any = next((x for x in (bool, int, float) if x in kinds), str)
    kind = list[str] if option.default == () else kind
    flag = Option(f"--{option.name.replace('_', '-')}", help=option.metadata["help"])
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, flag],
    )

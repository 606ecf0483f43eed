"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_DATA_HELP = (
    "A folder of class folders, a CSV manifest, tfds:NAME, or a named set: cifar10, "
    "speech_commands, fsdd, audiomnist (add :FOLDER for a local copy)."
)

Data = Annotated[str, Argument(metavar="DATA", help=_DATA_HELP)]
Run = Annotated[Path, Argument(metavar="RUN", exists=True, help="A folder made by `craug train`.")]
Unlabeled = Annotated[Path | None, Option(metavar="DIR", exists=True, help="Files without labels.")]
Config = Annotated[Path | None, Option(help="A TOML or JSON file of options.")]
Resume = Annotated[bool, Option("--resume", help="Go on with interrupted work in --out.")]

Seed = Annotated[int | None, Option(help="Seeds the splits, the weights and the views.")]
ImageSize = Annotated[
    int | None, Option(help="Side in pixels. Default: the images' own, up to 96.")
]
SampleRate = Annotated[int | None, Option(help="In hertz. Default: the files' own, up to 16000.")]
ClipSeconds = Annotated[float | None, Option(help="Default: covers 95% of recordings, up to 4.")]
GroupPattern = Annotated[
    str | None, Option(help="A regex. Paths with the same first capture stay in one split.")
]
SkipUnreadable = Annotated[
    bool | None, Option("--skip-unreadable", help="Leave out unreadable files rather than stop.")
]

Backbone = Annotated[
    str | None,
    Option(help="small_convnet, tc_resnet, resnet{18,50}[_small_stem], gmlp or keras:NAME."),
]
Weights = Annotated[str | None, Option(help="Fine-tune from `imagenet`, or from local weights.")]
Freeze = Annotated[
    float | None, Option(help="Share of pretrained layers held still. Default: 0.5.")
]
TrainBatchNorm = Annotated[
    bool | None, Option("--train-batch-norm", help="Let pretrained batch norm adapt too.")
]
Augment = Annotated[
    str | None,
    Option(
        help="Images: photos, strong, symbols, overhead. Audio: words, speakers, sounds. "
        "Or paper, none."
    ),
]
Objective = Annotated[
    str | None,
    Option(help="craug; dac, for consistent features; or added, for clean plus augmented data."),
]
Average = Annotated[
    str | None,
    Option(help="Average over mirror, quarter_turns, dihedral, or a number of random views."),
]
Consistency = Annotated[str | None, Option(help="cosine, kl, js, symmetric_kl or mse.")]
Alpha = Annotated[float | None, Option(help="Weight of the consistency term. 0 turns it off.")]
Views = Annotated[int | None, Option(help="Views of each example. 1 is augmentation alone.")]
Epochs = Annotated[int | None, Option(help="Default: fitted to the amount of data.")]
BatchSize = Annotated[int | None, Option(help="Examples a step, each seen in every view.")]
LearningRate = Annotated[float | None, Option(help="Peak of the schedule.")]

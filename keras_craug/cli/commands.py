"""The commands. Each is a shell over the public function of the same name."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import keras_craug as craug
from keras_craug.cli import options as opt
from keras_craug.cli import printing
from keras_craug.cli.session import running
from keras_craug.options import DATA_OPTIONS, given
from keras_craug.storage import cache_folder, first_free

_READING = ("group_pattern", "column", "exclude")

app = typer.Typer(
    help="Train image and audio classifiers with CR-Aug, and export them.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        print(craug.__version__)
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    pass


@app.command()
def demo() -> None:
    """Train on bundled handwritten digits, export, reload and predict."""
    with running():
        printing.demo(craug.demo())


@app.command()
@opt.with_flags(*_READING, "several_labels")
def check(
    data: opt.Data,
    out: Annotated[
        Path | None, Option(help="A picture of the copies. Default: copies-N.png.")
    ] = None,
    **options: Any,
) -> None:
    """Report class counts, sizes, unreadable files and copies. Exit 1 on a problem."""
    with running():
        # The default must not land among the data, where the next run would read it.
        is_inside = Path.cwd().is_relative_to(Path(data).expanduser().resolve())
        out = out or first_free("copies-{}.png", cache_folder() if is_inside else Path())
        health = craug.check(data, out=out, **given(options))
        printing.health(health)
    raise typer.Exit(int(health.has_problems))


@app.command()
@opt.with_flags("augment", *DATA_OPTIONS)
def preview(
    data: opt.Data,
    out: Annotated[Path | None, Option(help="The picture. Default: a new preview-N.png.")] = None,
    count: Annotated[int, Option(min=1, max=64, help="Number of examples.")] = 8,
    config: opt.Config = None,
    **options: Any,
) -> None:
    """Draw pairs of augmented views. For audio, write them as WAVs too."""
    with running():
        _check_early(data, options, config)
        print(*craug.preview(data, out, count=count, config=config, **options), sep="\n")


@app.command()
@opt.with_flags()
def train(
    data: opt.Data,
    out: Annotated[Path, Option(metavar="RUN", help="The run folder to make.")],
    unlabeled: opt.Unlabeled = None,
    from_: Annotated[
        Path | None, Option("--from", metavar="RUN", exists=True, help="A run to go on from.")
    ] = None,
    corrections: Annotated[
        Path | None, Option(metavar="FILE", exists=True, help="A CSV of path,label from a report.")
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on with interrupted work in --out.")
    ] = False,
    distribute: Annotated[
        bool, Option("--distribute", help="Use all GPUs, or all workers of TF_CONFIG.")
    ] = False,
    tensorboard: Annotated[bool, Option("--tensorboard", help="Log to RUN/logs.")] = False,
    config: opt.Config = None,
    **options: Any,
) -> None:
    """Train, test and export a classifier."""
    modes: dict[str, Any] = {"resume": resume, "distribute": distribute, "tensorboard": tensorboard}
    modes |= {"from_": from_, "corrections": corrections}
    with running("Repeat the command with --resume to go on."):
        _check_early(data, options, config)
        metrics = craug.train(data, out, unlabeled=unlabeled, config=config, **modes, **options)
        printing.trained(metrics, out)


@app.command()
@opt.with_flags()
def compare(
    data: opt.Data,
    out: Annotated[Path, Option(help="The folder for records. Reuse it to go on.")] = Path(
        "comparison"
    ),
    seeds: Annotated[int, Option(min=2, help="Number of repeats.")] = 3,
    also: Annotated[list[str] | None, Option(help="Add a method: dac or added.")] = None,
    unlabeled: opt.Unlabeled = None,
    config: opt.Config = None,
    **options: Any,
) -> None:
    """Measure whether consistency beats augmentation alone on this data."""
    repeats: dict[str, Any] = {"seeds": seeds, "also": also or ()}
    with running("Repeat the command to go on."):
        _check_early(data, options, config)
        result = craug.compare(data, out, unlabeled=unlabeled, config=config, **repeats, **options)
        printing.comparison(result)


@app.command()
@opt.with_flags("skip_unreadable", *_READING)
def evaluate(
    run: opt.Run,
    data: Annotated[str | None, Argument(metavar="[DATA]", help="Default: the run's own.")] = None,
    split: Annotated[str | None, Option(help="train, val or test. Default: test.")] = None,
    average: opt.Average = None,
    json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
    **options: Any,
) -> None:
    """Score a run on its test split, or on other labelled data."""
    with running():
        scores = craug.evaluate(run, data, split=split, average=average, **given(options))
        (printing.as_json if json else printing.scores)(scores)


@app.command()
@opt.with_flags("skip_unreadable")
def predict(
    run: opt.Run,
    inputs: opt.Inputs,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add a column p_CLASS for each class.")
    ] = False,
    events: Annotated[
        bool, Option("--events", help="Print path,start,end,label,confidence for each sound.")
    ] = False,
    audacity: Annotated[Path | None, Option(metavar="DIR", help="Write label tracks.")] = None,
    raven: Annotated[Path | None, Option(metavar="DIR", help="Write selection tables.")] = None,
    timeline: Annotated[Path | None, Option(metavar="DIR", help="Draw the events.")] = None,
    average: opt.Average = None,
    **options: Any,
) -> None:
    """Classify files, and print CSV: path,label,confidence,unknown,novelty."""
    timed: dict[str, Any] = {
        "events": events,
        "audacity": audacity,
        "raven": raven,
        "timeline": timeline,
    }
    show: Any = printing.events if any(timed.values()) else printing.predictions
    with running():
        show(
            craug.predict(
                run, inputs, probabilities=probabilities, average=average, **timed | options
            )
        )


@app.command()
@opt.with_flags("skip_unreadable")
def embed(
    run: opt.Run,
    inputs: opt.Inputs,
    to: Annotated[Path, Option(metavar="FILE.npz", help="Gets `paths` and `features`.")],
    **options: Any,
) -> None:
    """Write the features that a run's head sees of each file."""
    with running():
        rows, *width = craug.embed(run, inputs, to, **options).features.shape
        print(f"Wrote {sum(width)} features for each of {rows} files to {to}.")


@app.command()
def threshold(
    run: opt.Run,
    label: Annotated[str, Argument(metavar="CLASS")],
    recall: Annotated[float | None, Option(help="The share of the class to find.")] = None,
    precision: Annotated[float | None, Option(help="The share of its finds to be right.")] = None,
    clear: Annotated[bool, Option("--clear", help="Remove its threshold.")] = False,
) -> None:
    """Set the probability from which a class is given, for a wanted recall or precision."""
    with running():
        printing.threshold(
            craug.threshold(run, label, recall=recall, precision=precision, clear=clear)
        )


@app.command()
def export(
    run: opt.Run,
    to: Annotated[Path | None, Option(help="Default: under saved_models/.")] = None,
    format: Annotated[str, Option(help="savedmodel, litert or onnx.")] = "savedmodel",
    average: Annotated[str | None, Option(help="mirror, quarter_turns or dihedral.")] = None,
    int8: Annotated[bool, Option("--int8", help="Quantize a LiteRT or ONNX model.")] = False,
    data: Annotated[str | None, Option(help="The run's data, if it moved.")] = None,
) -> None:
    """Export a run's model, and check the export in its own runtime."""
    with running():
        printing.exported(craug.export(run, to, format, average=average, int8=int8, data=data))


def _check_early(data: str, options: dict[str, Any], config: Path | None) -> None:
    """Finds a mistyped path or option before Keras takes seconds to load."""
    given(options, config)
    if not Path(data).exists():
        craug.data.sources.check_exists(data)

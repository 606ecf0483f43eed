"""From DATA to a `Dataset`."""

from collections.abc import Container, Sequence
from dataclasses import replace

from keras_craug.data import sources, splits
from keras_craug.data.dataset import Dataset
from keras_craug.data.decoding import Decoder
from keras_craug.data.examples import Example, Source
from keras_craug.data.store import Store
from keras_craug.data.survey import Survey
from keras_craug.errors import some_of
from keras_craug.modalities import MODALITIES, Modality, Wishes
from keras_craug.options import Options
from keras_craug.progress import log

CROWDED = (
    "The files of %s are too alike to tell copies from look-alikes. If they come from a few videos "
    "or recordings, pass --group-pattern, or the test score will be too high."
)


def load(
    data: sources.Data,
    *,
    unlabeled: sources.Inputs | None = None,
    seed: int = 0,
    image_size: int | None = None,
    sample_rate: int | None = None,
    clip_seconds: float | None = None,
    group_pattern: str | None = None,
    skip_unreadable: bool = False,
    column: Sequence[str] = (),
    exclude: Sequence[str] = (),
    several_labels: bool = False,
    image_size_limits: tuple[int, int] = (8, 96),
) -> Dataset:
    """Decodes and splits labelled images or recordings.

    Args:
        data: A folder of class folders, a CSV manifest, a named set, `tfds:NAME`,
            `(inputs, labels)` arrays, or a dict of such pairs keyed by split.
        unlabeled: A folder or an array of further examples that have no labels.
        seed: Decides the splits that the data does not give.
        image_size: Side that images are resized to. By default their own, within limits.
        sample_rate: Rate that recordings are resampled to, by default their own up to 16 kHz, or
            more if a class sounds higher. For arrays, the rate that they are at.
        clip_seconds: Length of a clip. By default it covers 95% of the recordings, up to 4 s,
            and is 2 s if most of them pass 10 s.
        group_pattern: A regular expression. Files whose paths give the same first capture stay
            in one split.
        skip_unreadable: Whether to leave out unreadable files rather than stop.
        column: `ROLE=NAME` for any column of a table that is not found by its name.
        exclude: Patterns for the files to leave out. Each may match a name, a folder or a path.
        several_labels: Whether a table's repeated rows give a file several labels.
        image_size_limits: The least and the most that the default image size may be.
    """
    options = Options(
        image_size=image_size,
        sample_rate=sample_rate,
        clip_seconds=clip_seconds,
        group_pattern=group_pattern,
        skip_unreadable=skip_unreadable,
    )
    source = sources.read(data, column, exclude, several_labels)
    return announced(unsplit(source, unlabeled, options, image_size_limits).resplit(seed))


def announced(dataset: Dataset) -> Dataset:
    """Says what was left out, and what may flatter the score."""
    for why, names in dataset.left_out().items():
        log.warning("Left out %d, as %s: %s", len(names), why, some_of(names))
    if crowded := dataset.copies.crowded:
        log.warning(CROWDED, some_of(crowded))
    return dataset


def unsplit(
    source: Source,
    unlabeled: sources.Inputs | None,
    options: Options,
    format: Modality | tuple[int, int],
    skipped: Container[str] = (),
) -> Dataset:
    """Decodes a source.

    Args:
        format: The shape to bring it to, or the limits of the image size for one that suits it.
        skipped: The locations of files to leave unread.
    """
    source, listed = listing(source, options.group_pattern)
    if unlabeled is not None:
        spare = sources.read_unlabeled(unlabeled, source.modality)
        listed += splits.grouped_by(spare, options.group_pattern)
    listed = [example for example in listed if example.location not in skipped]
    source.task.of(x.label for x in listed)  # Refuses too few classes before the long decoding.
    log.info("%s", source)

    decoder, store = Decoder(listed, MODALITIES[source.modality], options.sample_rate), Store()
    if isinstance(format, tuple):
        shape = options.image_size, options.sample_rate, options.clip_seconds
        format = decoder.suitable_format(Wishes(*shape, format))
    survey = Survey.of(decoder, format, store.append)
    decoder.report_failures(options.skip_unreadable)

    written = [example.label for example in survey.examples]
    task = source.task.of(written)
    return Dataset(
        source=source,
        format=format,
        task=task,
        examples=[],
        unsplit=survey.examples,
        labels=task.encode(written),
        digests=survey.digests,
        fingerprints=survey.fingerprints,
        copies=survey.copies,
        skipped=decoder.failures,
        store=store,
    )


def listing(source: Source, group_pattern: str | None) -> tuple[Source, list[Example]]:
    """Returns the source with its groups, and its examples in an order that depends on names."""
    grouped = splits.grouped_by(source.examples, group_pattern)
    source = replace(source, examples=splits.with_recordings_whole(grouped))
    return source, sorted(source.examples, key=lambda example: (example.name, example.label))

"""A user's data, decoded and split."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from keras_craug.data import sources, splits
from keras_craug.data.decoding import Decoder, digest
from keras_craug.data.examples import UNLABELED, Example, Source, checked_split
from keras_craug.data.formats import AudioFormat, Format, ImageFormat
from keras_craug.data.store import Store
from keras_craug.errors import InputError, some_of
from keras_craug.progress import log


@dataclass(frozen=True)
class Dataset:
    """Decoded examples with their splits. Make one with `load`.

    Attributes:
        source: Where the examples came from.
        format: The shape that they were brought to.
        examples: The readable examples, each with its split.
        unsplit: The same examples, with only the splits that the source gave.
        classes: Sorted class names; integers sort as numbers. A label is an index into them.
        labels: Each example's label, or -1 if it has none.
        digests: What identifies each example's content.
        skipped: Why each unreadable file was left out.
        store: The contents, under the examples' indices.
    """

    source: Source
    format: Format
    examples: list[Example]
    unsplit: list[Example]
    classes: list[str]
    labels: np.ndarray
    digests: list[str]
    skipped: dict[str, str]
    store: Store

    def indices(self, split: str) -> np.ndarray:
        split = split if split == UNLABELED else checked_split(split)
        return np.flatnonzero([example.split == split for example in self.examples])

    @property
    def has_unlabeled(self) -> bool:
        return len(self.indices(UNLABELED)) > 0

    def length(self, index: int) -> int:
        return self.store.lengths[index]

    def contents(self, split: str) -> Iterator[np.ndarray]:
        """Yields each whole image or recording of a split."""
        return (self.store.read(index) for index in self.indices(split))

    def window(self, index: int, place: float = 0.5) -> np.ndarray:
        """Returns an image, or one clip from a recording: `place` 0 is its start and 1 its end."""
        length = self.format.shape[0]
        start = round(place * max(self.length(index) - length, 0))
        return next(self.format.windows(self.store.read(index, start, length)))

    def arrays(self, split: str) -> tuple[np.ndarray, np.ndarray]:
        """Returns a split's inputs and labels. A long recording gives a row for each window."""
        indices = self.indices(split)
        windows = [np.stack(list(self.format.windows(x))) for x in self.contents(split)]
        return np.concatenate(windows), np.repeat(self.labels[indices], list(map(len, windows)))

    def tf_dataset(self, split: str = "train", batch_size: int = 32, seed: int = 0) -> Any:
        """Streams `(inputs, labels)` batches. The training split is reshuffled on every pass."""
        import tensorflow as tf

        from keras_craug.data.batches import Batches  # `check` starts faster without Keras.

        if checked_split(split) == "train":
            return Batches(self, batch_size, seed).as_tf_epochs()

        def rows() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            for index in self.indices(split):
                for window in self.format.windows(self.store.read(index)):
                    yield window, self.labels[index]

        signature = (
            tf.TensorSpec(self.format.shape, self.window(0).dtype),
            tf.TensorSpec((), "int32"),
        )
        count = sum(1 for _ in rows())
        stream = tf.data.Dataset.from_generator(rows, output_signature=signature)
        return stream.apply(tf.data.experimental.assert_cardinality(count)).batch(batch_size)

    def resplit(self, seed: int) -> Self:
        """Returns the dataset as `load` would have split it with another seed."""
        return self._split(self.unsplit, seed)

    def fold(self, index: int, count: int, seed: int) -> Self:
        """Returns the dataset with one of `count` folds of the labelled examples as its test."""
        folds = splits.folds(self.unsplit, self.digests, count, seed)
        given = ["test" if folds.get(i) == index else None for i in range(len(self.unsplit))]
        return self._split(
            [replace(x, split=s) for x, s in zip(self.unsplit, given, strict=True)], seed
        )

    def without_unlabeled(self) -> Self:
        hidden = [x if x.label else replace(x, split=splits.EXCLUDED) for x in self.examples]
        return replace(self, examples=hidden)

    def _split(self, examples: list[Example], seed: int) -> Self:
        assigned = zip(examples, splits.assign(examples, self.digests, seed), strict=True)
        return replace(self, examples=[replace(x, split=split) for x, split in assigned])

    def fingerprint(self) -> str:
        """Changes if any example's name, label, split or content does."""
        rows = [
            (x.name, x.label, x.split, d) for x, d in zip(self.examples, self.digests, strict=True)
        ]
        return hashlib.sha256(ascii(rows).encode()).hexdigest()

    def __str__(self) -> str:
        counts = Counter(example.split for example in self.examples)
        return (
            f"{len(self.classes)} classes ({some_of(self.classes)}), {self.format}: "
            f"{counts['train']} train, {counts['val']} validation, {counts['test']} test"
        ) + (f", {counts[UNLABELED]} unlabelled" if counts[UNLABELED] else "")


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
) -> Dataset:
    """Decodes and splits labelled images or recordings.

    Args:
        data: A folder of class folders, a CSV manifest, a named set, `tfds:NAME`,
            `(inputs, labels)` arrays, or a dict of such pairs keyed by split.
        unlabeled: A folder or an array of further examples that have no labels.
        seed: Decides the splits that the data does not give.
        image_size: Side that images are resized to. By default their own, up to 96.
        sample_rate: Rate that recordings are resampled to, by default their own up to 16 kHz.
            For arrays, the rate that they are at.
        clip_seconds: Length of a clip. By default it covers 95% of the recordings, up to 4 s.
        group_pattern: A regular expression. Files whose paths give the same first capture stay
            in one split.
        skip_unreadable: Whether to leave out unreadable files rather than stop.
    """
    source = sources.read(data)
    listed = sorted(source.examples, key=lambda example: (example.name, example.label))
    _classes_of(listed)
    if unlabeled is not None:
        listed += sources.read_unlabeled(unlabeled, source.modality)
    listed = splits.grouped_by(listed, group_pattern)

    decoder = Decoder(listed, source.modality, sample_rate)
    format = suitable_format(decoder, source, image_size, sample_rate, clip_seconds)
    store, examples, digests = Store(), [], []
    for example, content in decoder.decode(format):
        store.append(content)
        examples.append(example)
        digests.append(digest(content))
    decoder.report_failures(skip_unreadable)

    classes = _classes_of(examples)
    numbers = {"": -1} | {name: number for number, name in enumerate(classes)}
    labels = np.array([numbers[example.label] for example in examples], "int32")
    dataset = Dataset(
        source, format, [], examples, classes, labels, digests, decoder.failures, store
    )
    dataset = dataset.resplit(seed)
    if leaked := [example.name for example in dataset.examples if example.split == splits.EXCLUDED]:
        log.warning("Left out, as copies or group mates of held-out files: %s", some_of(leaked))
    return dataset


def suitable_format(
    decoder: Decoder,
    source: Source,
    image_size: int | None = None,
    sample_rate: int | None = None,
    clip_seconds: float | None = None,
) -> Format:
    """Fills in the format from the headers, leaving out a test split that the source gave."""
    if not decoder.headers:
        decoder.report_failures(skip=False)
    headers = [
        header
        for example, header in decoder.headers.items()
        if example.label and example.split != "test"
    ]
    headers = headers or list(decoder.headers.values())
    if source.modality == "image":
        if sample_rate or clip_seconds:
            raise InputError("The data are images, which have no sample rate or clip length.")
        return ImageFormat.suiting(headers, image_size)
    if image_size:
        raise InputError(
            "The data are recordings. An image size and pretrained weights are for images."
        )
    if not sample_rate and isinstance(source.examples[0].content, np.ndarray):
        raise InputError("Waveform arrays need `sample_rate`.")
    return AudioFormat.suiting(headers, sample_rate, clip_seconds)


def _classes_of(examples: list[Example]) -> list[str]:
    classes = sorted({example.label for example in examples} - {""})
    if all(name.removeprefix("-").isdecimal() for name in classes):
        classes.sort(key=int)  # Integer labels keep their numbers.
    if len(classes) < 2:
        raise InputError(
            f"A classifier needs at least two classes, and the data has only {classes}. "
            "If the class folders are inside that one, give it as the data."
        )
    return classes

"""`craug check`."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from keras_craug.data import loading, sources, splits
from keras_craug.data.decoding import Decoder
from keras_craug.data.examples import MASK, SPLITS, Example
from keras_craug.data.survey import Survey
from keras_craug.errors import InputError
from keras_craug.modalities import MODALITIES, Wishes
from keras_craug.runs import output_folder
from keras_craug.tasks import Task
from keras_craug.types import ModalityName

_IMAGE_SIZES_OF_THE_DEFAULT_RUN = (8, 224)


@dataclass(frozen=True)
class Health:
    """What `check` found.

    Attributes:
        modality: "image" or "audio".
        readable: The number of examples that could be read.
        counts: Readable files by class, then by the split that the data gives, or "all".
        sizes: Number of images of each `(height, width)` as stored.
        sample_rates: Number of recordings at each rate.
        seconds: The recordings' durations.
        unreadable: Why each bad file cannot be read.
        duplicates: Sets of files that are identical, or near-copies of each other.
        conflicts: Those sets that have more than one label.
        leaks: Those sets that lie in more than one split.
        leaked_groups: Groups that lie in more than one split.
        reading: Two lines on how the data was read.
        masks: The files that are masks of others.
        crowded: The classes whose files are too alike to tell copies from look-alikes.
        refusal: Why `train` would refuse the readable files, or "".
        picture: Where pairs of copies were drawn, if they were.
    """

    modality: ModalityName
    readable: int
    counts: dict[str, Counter[str]]
    sizes: Counter[tuple[int, ...]]
    sample_rates: Counter[int]
    seconds: list[float]
    unreadable: dict[str, str]
    duplicates: list[list[Example]]
    conflicts: list[list[Example]]
    leaks: list[list[Example]]
    leaked_groups: list[str]
    reading: str
    masks: list[Example]
    crowded: list[str]
    refusal: str
    picture: Path | None

    @property
    def has_problems(self) -> bool:
        return any((self.unreadable, self.conflicts, self.leaks, self.leaked_groups, self.refusal))


def check(
    data: sources.Data,
    *,
    out: str | os.PathLike | None = None,
    sample_rate: int | None = None,
    group_pattern: str | None = None,
    column: Sequence[str] = (),
    exclude: Sequence[str] = (),
    several_labels: bool = False,
) -> Health:
    """Reads the data as `train` would, and reports counts, sizes, unreadable files and copies.

    Args:
        data: Anything that `train` takes.
        out: A PNG file to draw pairs of copies in, if there are any.
        sample_rate: The rate of waveform arrays.
        group_pattern: As in `data.load`.
        column: Likewise.
        exclude: Likewise.
        several_labels: Likewise.
    """
    source, listed = loading.listing(
        sources.read(data, column, exclude, several_labels), group_pattern
    )
    picture = Path(out).expanduser() if out else None
    if picture:
        output_folder.refuse_inside_data(picture, source)
        if picture.exists():
            raise InputError(f"{picture} already exists. Choose another path.")
    decoder = Decoder(listed, MODALITIES[source.modality], sample_rate)
    wishes = Wishes(sample_rate=sample_rate, image_size_limits=_IMAGE_SIZES_OF_THE_DEFAULT_RUN)
    survey = Survey.of(decoder, format := decoder.suitable_format(wishes))

    counts: dict[str, Counter[str]] = defaultdict(Counter)
    sets = defaultdict(list)
    for example, number in zip(survey.examples, survey.copies.sets.tolist(), strict=True):
        if example.split != MASK:
            for name in source.task.named_in(example.label) or ["(no class)"]:
                counts[name][example.split or "all"] += 1
            sets[number].append(example)
    duplicates = sorted((x for x in sets.values() if len(x) > 1), key=lambda x: x[0].name)
    conflicts = [x for x in duplicates if len({example.label for example in x}) > 1]
    leaks = [x for x in duplicates if len({example.split for example in x} & {*SPLITS}) > 1]
    if picture and duplicates:
        from keras_craug.reports import copy_sheet  # Matplotlib is slow to import.

        worst_first = {id(x): x for x in (*conflicts, *leaks, *duplicates)}
        copy_sheet.write(picture, list(worst_first.values()), format)

    headers = [decoder.headers[example] for example in survey.examples]
    recordings = [header for header in headers if header.sample_rate]
    return Health(
        modality=source.modality,
        readable=sum(map(len, sets.values())),
        counts=dict(sorted(counts.items())),
        sizes=Counter(header.shape for header in headers if not header.sample_rate),
        sample_rates=Counter(header.sample_rate for header in recordings),
        seconds=[header.seconds for header in recordings],
        unreadable=decoder.failures,
        duplicates=duplicates,
        conflicts=conflicts,
        leaks=leaks,
        leaked_groups=splits.groups_across_splits(listed),
        reading=str(source),
        masks=[example for example in listed if example.split == MASK],
        crowded=survey.copies.crowded,
        refusal=_refusal(survey, source.task),
        picture=picture if duplicates else None,
    )


def _refusal(survey: Survey, task: type[Task]) -> str:
    try:
        task.of(example.label for example in survey.examples)
        splits.assign(survey.examples, survey.digests, survey.copies.sets.tolist(), 0, task)
    except InputError as error:
        return str(error)
    return ""

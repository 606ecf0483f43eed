"""`craug check`."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from keras_craug.data import sources, splits
from keras_craug.data.decoding import Decoder, digest
from keras_craug.data.examples import Example
from keras_craug.modalities import MODALITIES, Wishes
from keras_craug.types import ModalityName


@dataclass(frozen=True)
class Health:
    """What `check` found.

    Attributes:
        modality: "image" or "audio".
        counts: Readable files by class, then by the split that the data gives, or "all".
        sizes: Number of images of each `(height, width)` as stored.
        sample_rates: Number of recordings at each rate.
        seconds: The recordings' durations.
        unreadable: Why each bad file cannot be read.
        duplicates: Sets of files with the same content.
        conflicts: Those sets that have more than one label.
        leaks: Those sets that lie in more than one split.
        leaked_groups: Groups that lie in more than one split.
    """

    modality: ModalityName
    counts: dict[str, Counter[str]]
    sizes: Counter[tuple[int, ...]]
    sample_rates: Counter[int]
    seconds: list[float]
    unreadable: dict[str, str]
    duplicates: list[list[Example]]
    conflicts: list[list[Example]]
    leaks: list[list[Example]]
    leaked_groups: list[str]

    @property
    def has_problems(self) -> bool:
        findings = (self.unreadable, self.conflicts, self.leaks, self.leaked_groups)
        return any(findings) or len(self.counts) < 2


def check(
    data: sources.Data, *, sample_rate: int | None = None, group_pattern: str | None = None
) -> Health:
    """Decodes every file and reports counts, sizes, unreadable files and copies.

    Args:
        data: Anything that `train` takes.
        sample_rate: The rate of waveform arrays.
        group_pattern: As in `data.load`.
    """
    source = sources.read(data)
    grouped = splits.grouped_by(source.examples, group_pattern)
    decoder = Decoder(source.examples, MODALITIES[source.modality], sample_rate)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    by_content, headers = defaultdict(list), []
    if decoder.headers:
        format = decoder.suitable_format(Wishes(sample_rate=sample_rate))
        for example, content in decoder.decode(format):
            counts[example.label][example.split or "all"] += 1
            by_content[digest(content)].append(example)
            headers.append(decoder.headers[example])

    recordings = [header for header in headers if header.sample_rate]
    duplicates = [copies for copies in by_content.values() if len(copies) > 1]
    return Health(
        modality=source.modality,
        counts=dict(sorted(counts.items())),
        sizes=Counter(header.shape for header in headers if not header.sample_rate),
        sample_rates=Counter(header.sample_rate for header in recordings),
        seconds=[header.seconds for header in recordings],
        unreadable=decoder.failures,
        duplicates=duplicates,
        conflicts=[copies for copies in duplicates if len({x.label for x in copies}) > 1],
        leaks=[copies for copies in duplicates if len({x.split for x in copies} - {None}) > 1],
        leaked_groups=splits.groups_across_splits(grouped),
    )

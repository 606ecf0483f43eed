"""From DATA to a `Dataset`."""

from keras_craug.data import sources, splits
from keras_craug.data.dataset import Dataset
from keras_craug.data.decoding import Decoder, digest
from keras_craug.data.store import Store
from keras_craug.errors import some_of
from keras_craug.modalities import MODALITIES, Wishes
from keras_craug.progress import log
from keras_craug.tasks import SingleLabel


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
    image_size_limits: tuple[int, int] = (8, 96),
) -> Dataset:
    """Decodes and splits labelled images or recordings.

    Args:
        data: A folder of class folders, a CSV manifest, a named set, `tfds:NAME`,
            `(inputs, labels)` arrays, or a dict of such pairs keyed by split.
        unlabeled: A folder or an array of further examples that have no labels.
        seed: Decides the splits that the data does not give.
        image_size: Side that images are resized to. By default their own, within limits.
        sample_rate: Rate that recordings are resampled to, by default their own up to 16 kHz.
            For arrays, the rate that they are at.
        clip_seconds: Length of a clip. By default it covers 95% of the recordings, up to 4 s.
        group_pattern: A regular expression. Files whose paths give the same first capture stay
            in one split.
        skip_unreadable: Whether to leave out unreadable files rather than stop.
        image_size_limits: The least and the most that the default image size may be.
    """
    source = sources.read(data)
    listed = sorted(source.examples, key=lambda example: (example.name, example.label))
    SingleLabel.of(x.label for x in listed)  # Refuses too few classes before the long decoding.
    if unlabeled is not None:
        listed += sources.read_unlabeled(unlabeled, source.modality)
    listed = splits.grouped_by(listed, group_pattern)

    decoder = Decoder(listed, MODALITIES[source.modality], sample_rate)
    format = decoder.suitable_format(
        Wishes(image_size, sample_rate, clip_seconds, image_size_limits)
    )
    store, examples, digests = Store(), [], []
    for example, content in decoder.decode(format):
        store.append(content)
        examples.append(example)
        digests.append(digest(content))
    decoder.report_failures(skip_unreadable)

    written = [example.label for example in examples]
    task = SingleLabel.of(written)
    dataset = Dataset(
        source, format, task, [], examples, task.encode(written), digests, decoder.failures, store
    )
    dataset = dataset.resplit(seed)
    if leaked := [example.name for example in dataset.examples if example.split == splits.EXCLUDED]:
        log.warning("Left out, as copies or group mates of held-out files: %s", some_of(leaked))
    return dataset

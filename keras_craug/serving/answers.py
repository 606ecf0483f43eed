"""A predictor's outputs for files and arrays that it has never decoded."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from keras_craug.data.decoding import Decoder, digest
from keras_craug.data.examples import Example
from keras_craug.modalities import Modality
from keras_craug.modalities.base import Content

if TYPE_CHECKING:
    from keras_craug.predictor import Predictor


class Answers(NamedTuple):
    """The examples that could be read, what identifies each one, and its verdict."""

    examples: list[Example]
    digests: list[str]
    fingerprints: list[np.ndarray]
    logits: np.ndarray
    novelty: np.ndarray


def answer(
    predictor: Predictor, examples: list[Example], skip_unreadable: bool, identify: bool = False
) -> Answers:
    """Only with `identify` does it keep digests and fingerprints, and hold recordings whole."""
    digests, fingerprints = [], []

    def identified(content: Content) -> Content:
        if identify and isinstance(content, np.ndarray):
            digests.append(digest(content))
            fingerprints.append(predictor.format.fingerprint(content))
        return content

    def verdicts(contents: Iterator[Content]) -> Iterable[tuple[np.ndarray, float]]:
        return zip(*predictor.verdicts(map(identified, contents)), strict=True)

    found = for_each(examples, predictor.format, verdicts, skip_unreadable, streams=not identify)
    logits = np.reshape([row for _, (row, _) in found], (-1, len(predictor.task.classes)))
    novelty = np.array([value for _, (_, value) in found])
    return Answers([example for example, _ in found], digests, fingerprints, logits, novelty)


def for_each[T](
    examples: list[Example],
    format: Modality,
    compute: Callable[[Iterator[Content]], Iterable[T]],
    skip_unreadable: bool,
    streams: bool = True,
) -> list[tuple[Example, T]]:
    """Returns each readable example, with the result that `compute` gives for its content."""
    decoder, decoded = Decoder(examples, type(format), streams=streams), []

    def contents() -> Iterator[Content]:
        for example, content in decoder.decode(format):
            decoded.append(example)
            yield content

    results = list(compute(contents()))
    decoder.report_failures(skip_unreadable)
    pairs = zip(decoded, results, strict=True)
    return [(example, x) for example, x in pairs if example.location not in decoder.failures]

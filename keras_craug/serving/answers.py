"""A predictor's logits for files and arrays that it has never decoded."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from keras_craug.data.decoding import Decoder, digest
from keras_craug.data.examples import Example
from keras_craug.predictor import Predictor


class Answers(NamedTuple):
    """The examples that could be read, what identifies each one, and its logits."""

    examples: list[Example]
    digests: list[str]
    fingerprints: list[np.ndarray]
    logits: np.ndarray


def answer(
    predictor: Predictor, examples: list[Example], skip_unreadable: bool, identify: bool = False
) -> Answers:
    """Only with `identify` does it keep the digests and the fingerprints."""
    decoder = Decoder(examples, type(predictor.format))
    answered, digests, fingerprints = [], [], []

    def contents() -> Iterator[np.ndarray]:
        for example, content in decoder.decode(predictor.format):
            answered.append(example)
            if identify:
                digests.append(digest(content))
                fingerprints.append(predictor.format.fingerprint(content))
            yield content

    logits = predictor.logits(contents())
    decoder.report_failures(skip_unreadable)
    return Answers(answered, digests, fingerprints, logits)

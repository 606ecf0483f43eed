"""Everything that is learnt of a source by decoding it. `load` and `check` both start here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from keras_craug.data import copies
from keras_craug.data.decoding import Decoder, digest
from keras_craug.data.examples import Example
from keras_craug.modalities import Modality


@dataclass(frozen=True)
class Survey:
    """The readable examples, with what identifies each.

    Attributes:
        digests: Equal for identical content.
        fingerprints: What near-copies are found by.
    """

    examples: list[Example]
    digests: list[str]
    fingerprints: list[np.ndarray]
    copies: copies.Copies

    @classmethod
    def of(
        cls, decoder: Decoder, format: Modality, keep: Callable[[np.ndarray], object] = id
    ) -> Self:
        """Decodes every example once, and hands its content to `keep`."""
        examples, digests, fingerprints = [], [], []
        for example, content in decoder.decode(format):
            keep(content)
            examples.append(example)
            digests.append(digest(content))
            fingerprints.append(format.fingerprint(content))
        found = copies.find(format, fingerprints, digests, [x.label for x in examples])
        return cls(examples, digests, fingerprints, found)

"""Base class of the text layers."""

from collections.abc import Sequence
from typing import Any

from keras import ops

from keras_craug.layers.base import RandomAugmentation
from keras_craug.ops import tokens as token_ops
from keras_craug.types import Tensor


class TokenAugmentation(RandomAugmentation):
    """Takes token ids that are padded on either side, and returns the same shape and type.

    Args:
        padding_id: The id that fills a row.
        special_ids: Ids such as a start or a separator. They are never removed, replaced, copied
            or passed by a word.
    """

    def __init__(
        self, *, padding_id: int = 0, special_ids: Sequence[int] = (), **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.padding_id = int(padding_id)
        self.special_ids = tuple(map(int, special_ids))

    def prepare(self, tokens: Tensor) -> Tensor:
        self.expect(tokens, len(tokens.shape) == 2, "token ids shaped (batch, length)")
        return tokens

    def is_word(self, tokens: Tensor) -> Tensor:
        return ops.logical_not(token_ops.is_any_of(tokens, (self.padding_id, *self.special_ids)))

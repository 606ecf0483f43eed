"""Layers that move words."""

from collections.abc import Sequence
from typing import Any

from keras import ops

from keras_craug.layers.base import register
from keras_craug.layers.draw import Draw
from keras_craug.layers.text.base import TokenAugmentation
from keras_craug.ops import tokens as token_ops
from keras_craug.ops.batch import gather, positions
from keras_craug.types import Tensor


@register
class RandomWordShuffle(TokenAugmentation):
    """Shuffles neighbouring words.

    Args:
        distance: Most places that a word moves.
    """

    def __init__(self, *, distance: int = 2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if distance < 0:
            raise ValueError(f"`distance` must not be negative. Received: distance={distance}")
        self.distance = distance

    def augment(self, tokens: Tensor, draw: Draw) -> Tensor:
        length = ops.shape(tokens)[1]
        keys = positions(length) + draw.uniform(0, self.distance + 1, (length,))
        return token_ops.reorder(tokens, keys, ops.logical_not(self.is_word(tokens)))


@register
class RandomSentenceShuffle(TokenAugmentation):
    """Shuffles whole sentences. An unfinished one stays last.

    Args:
        end_ids: The ids that end a sentence, such as those of "." and "?".
    """

    def __init__(self, end_ids: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.end_ids = tuple(map(int, end_ids))
        if not self.end_ids or {self.padding_id, *self.special_ids} & set(self.end_ids):
            raise ValueError(
                "`end_ids` must hold ids, and not the padding or special ones, which never move. "
                f"Received: end_ids={end_ids}"
            )

    def augment(self, tokens: Tensor, draw: Draw) -> Tensor:
        length = ops.shape(tokens)[1]
        is_end = token_ops.is_any_of(tokens, self.end_ids)
        # A run of marks, as in "?!" or "...", ends one sentence.
        is_last_mark = ops.logical_and(is_end, ops.logical_not(ops.roll(is_end, -1, axis=1)))
        fixed = ops.logical_not(self.is_word(tokens))
        boundaries = ops.logical_or(is_last_mark, fixed)
        is_finished = token_ops.at_boundary(ops.cast(is_last_mark, "int32"), boundaries, 0) > 0
        ranks = ops.argsort(draw.uniform(shape=(length,)), axis=1)
        ranks = ops.where(is_finished, gather(ranks, token_ops.count_before(boundaries)), length)
        return token_ops.reorder(tokens, ranks * length + ops.arange(length, dtype="int32"), fixed)

"""Layers that remove, add or replace words."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from keras import ops

from keras_craug.layers.base import checked_fraction, register
from keras_craug.layers.draw import Draw
from keras_craug.layers.text.base import TokenAugmentation
from keras_craug.ops import native
from keras_craug.ops import tokens as token_ops
from keras_craug.types import Tensor


class WordEdit(TokenAugmentation):
    """A layer that picks words to edit.

    Args:
        fraction: Chance that a word is picked.
    """

    def __init__(self, *, fraction: float = 0.1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fraction = checked_fraction("fraction", fraction)

    def pick(self, tokens: Tensor, draw: Draw) -> Tensor:
        chosen = draw.chance(self.fraction, (ops.shape(tokens)[1],))
        return ops.logical_and(chosen, self.is_word(tokens))


@register
class RandomWordDeletion(WordEdit):
    """Removes words and closes the gaps. A text that would lose them all stays as it is."""

    def augment(self, tokens: Tensor, draw: Draw) -> Tensor:
        picked = self.pick(tokens, draw)
        some_remain = ops.any(ops.not_equal(picked, self.is_word(tokens)), axis=1, keepdims=True)
        gone = ops.logical_or(
            ops.logical_and(picked, some_remain), ops.equal(tokens, self.padding_id)
        )
        return token_ops.pack(tokens, ops.logical_not(gone), tokens, self.padding_id)


@register
class RandomWordInsertion(WordEdit):
    """Follows picked words with a copy of any word of the same text, while there is padding."""

    def augment(self, tokens: Tensor, draw: Draw) -> Tensor:
        batch, length = ops.shape(tokens)
        is_token, is_word = ops.not_equal(tokens, self.padding_id), self.is_word(tokens)
        tokens_in_row, words_in_row = (
            ops.sum(ops.cast(x, "int32"), axis=1, keepdims=True) for x in (is_token, is_word)
        )
        picked = self.pick(tokens, draw)
        picked = ops.logical_and(picked, token_ops.count_before(picked) < length - tokens_in_row)

        words = token_ops.pack(tokens, is_word, ops.ones_like(tokens), 0)
        choices = draw.uniform(shape=(length,)) * ops.cast(words_in_row, "float32")
        copies = native.gather(words, ops.cast(choices, "int32"))
        longer, kept = (
            ops.reshape(ops.stack(pair, axis=-1), (batch, 2 * length))
            for pair in ([tokens, copies], [is_token, picked])
        )
        return token_ops.pack(longer, kept, tokens, self.padding_id)


@register
class RandomSynonym(WordEdit):
    """Replaces picked words by one of their synonyms. A word with none stays.

    Args:
        synonyms: The ids that may stand for each id.
    """

    def __init__(self, synonyms: Mapping[int, Sequence[int]], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.synonyms = {int(word): list(map(int, others)) for word, others in synonyms.items()}
        offered = [word for others in self.synonyms.values() for word in others]
        reserved = {self.padding_id, *self.special_ids}
        if not offered or min(*offered, *self.synonyms) < 0 or reserved & set(offered):
            raise ValueError(
                "`synonyms` must offer words, and no padding, special or negative id. "
                f"Received: {len(offered)} synonyms, with padding and special ids {reserved}"
            )
        # The last entry stands for every id beyond the table.
        self._counts = np.zeros(max(self.synonyms) + 2, "int32")
        self._counts[list(self.synonyms)] = list(map(len, self.synonyms.values()))
        self._starts = (self._counts.cumsum() - self._counts).astype("int32")
        self._offered = np.array([*(x for w in sorted(self.synonyms) for x in self.synonyms[w]), 0])

    def augment(self, tokens: Tensor, draw: Draw) -> Tensor:
        rows = ops.clip(ops.cast(tokens, "int32"), 0, len(self._counts) - 1)
        counts, starts = ops.take(self._counts, rows), ops.take(self._starts, rows)
        choices = draw.uniform(shape=(ops.shape(tokens)[1],)) * ops.cast(counts, "float32")
        others = ops.take(self._offered, starts + ops.cast(choices, "int32"))
        replaced = ops.logical_and(self.pick(tokens, draw), counts > 0)
        return ops.where(replaced, ops.cast(others, tokens.dtype), tokens)

    def get_config(self) -> dict[str, Any]:
        options = ("fraction", "padding_id", "special_ids", "p", "seed")
        synonyms = {str(word): list(others) for word, others in self.synonyms.items()}
        return (
            super().get_config() | {x: getattr(self, x) for x in options} | {"synonyms": synonyms}
        )

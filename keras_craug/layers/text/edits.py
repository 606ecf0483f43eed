"""Layers that remove, add or replace words."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from keras import ops

from keras_craug.layers.base import checked_fraction, register
from keras_craug.layers.draw import Draw
from keras_craug.layers.text.base import TokenAugmentation
from keras_craug.ops import tokens as token_ops
from keras_craug.ops.batch import gather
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
    """Removes words and closes the gaps. A text that would lose them all stays as it is.

    Args:
        padding_side: "right" or "left", for rows that are full and so do not show their side.
    """

    def __init__(self, *, padding_side: Literal["right", "left"] = "right", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if padding_side not in ("right", "left"):
            raise ValueError(f"`padding_side` must be right or left. Received: {padding_side!r}")
        self.padding_side = padding_side

    def augment(self, tokens: Tensor, draw: Draw) -> Tensor:
        picked, is_padding = self.pick(tokens, draw), ops.equal(tokens, self.padding_id)
        some_remain = ops.any(ops.not_equal(picked, self.is_word(tokens)), axis=1, keepdims=True)
        kept = ops.logical_not(ops.logical_or(ops.logical_and(picked, some_remain), is_padding))
        left = (
            ops.logical_not(is_padding[:, -1:])
            if self.padding_side == "left"
            else is_padding[:, :1]
        )
        return token_ops.pack(tokens, kept, ops.shape(tokens)[1], self.padding_id, left)


@register
class RandomWordInsertion(WordEdit):
    """Follows picked words with a copy of any word of their segment, while there is padding."""

    def augment(self, tokens: Tensor, draw: Draw) -> Tensor:
        (batch, length), is_padding = ops.shape(tokens), ops.equal(tokens, self.padding_id)
        picked = self.pick(tokens, draw)
        picked = ops.logical_and(
            picked, token_ops.count_before(picked) < token_ops.count(is_padding)
        )
        pairs = (
            [tokens, self._from_same_segment(tokens, draw)],
            [ops.logical_not(is_padding), picked],
        )
        longer, kept = (ops.reshape(ops.stack(x, axis=-1), (batch, 2 * length)) for x in pairs)
        return token_ops.pack(longer, kept, length, self.padding_id, is_padding[:, :1])

    def _from_same_segment(self, tokens: Tensor, draw: Draw) -> Tensor:
        length, boundaries = ops.shape(tokens)[1], ops.logical_not(self.is_word(tokens))
        places = ops.broadcast_to(ops.arange(length, dtype="int32"), ops.shape(tokens))
        first = token_ops.at_boundary(places, boundaries, -1, offset=-1) + 1
        end = token_ops.at_boundary(places, boundaries, length)
        steps = draw.uniform(shape=(length,)) * ops.cast(end - first, "float32")
        return gather(tokens, first + ops.cast(steps, "int32"))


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

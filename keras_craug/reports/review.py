"""The examples that the report asks a person to look at."""

import base64
import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from keras_craug.data import Dataset
from keras_craug.data.examples import MASK, Example
from keras_craug.reports.diagnosis import Suspect

# In all they keep the page under 20 MB.
_SUSPECTS, _ERRORS, _COPIES, _UNLABELED = (600, 7e6), (300, 4e6), (200, 3e6), (200, 3e6)
_SUSPECTS_AT_LEAST, _MOST_OF_A_SET = 12, 4


class Card(NamedTuple):
    """An example with its picture or sound, and the model's view of it if it has one."""

    example: Example
    uri: str
    suspect: Suspect | None
    starts_a_set: bool


class Section(NamedTuple):
    """The first `cards` of `total` examples."""

    cards: list[Card]
    total: int


def sections(
    dataset: Dataset,
    suspects: Sequence[Suspect],
    errors: Sequence[Suspect],
    unlabeled: Sequence[Suspect],
) -> dict[str, Section]:
    """Each list has its most telling example first."""
    opinions = {x.example: x for x in (*suspects, *errors, *unlabeled)}

    @functools.cache
    def uri_of(index: int) -> str:
        original, content = dataset.examples[index].content, dataset.store.read(index)
        return data_uri(*dataset.format.for_page(original, content))

    def section(sets: list[list[int]], most: int, room: float) -> Section:
        cards: list[Card] = []
        for members in sets:
            shown = members[:_MOST_OF_A_SET]
            if len(cards) >= most or (room := room - sum(len(uri_of(n)) for n in shown)) < 0:
                break
            cards += [
                Card(
                    dataset.examples[n],
                    uri_of(n),
                    opinions.get(n),
                    len(shown) > 1 and n == shown[0],
                )
                for n in shown
            ]
        return Section(cards, sum(map(len, sets)))

    unchecked = [x for x in suspects if not dataset.examples[x.example].is_checked]
    doubted = [x for n, x in enumerate(unchecked) if x.doubt > 0 or n < _SUSPECTS_AT_LEAST]
    return {
        "suspects": section([[x.example] for x in doubted], *_SUSPECTS),
        "errors": section([[x.example] for x in errors], *_ERRORS),
        "copies": section(_copies(dataset), *_COPIES),
        "unlabeled": section([[x.example] for x in unlabeled], *_UNLABELED),
    }


def data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _copies(dataset: Dataset) -> list[list[int]]:
    """Returns the sets of copies. Those under several labels come first, and each label early."""
    sets: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, example in enumerate(dataset.examples):
        if example.label and example.split != MASK:
            sets[dataset.copies.sets[index]][example.label].append(index)
    found = [
        [*(own[0] for own in by_label.values()), *(n for own in by_label.values() for n in own[1:])]
        for by_label in sorted(sets.values(), key=len, reverse=True)
    ]
    return [members for members in found if len(members) > 1]

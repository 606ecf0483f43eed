"""Text layers keep padding and special tokens, on either side of padding."""

from collections import Counter

import numpy as np
import pytest

from keras_craug import layers
from tests.helpers import augmented

PAD, START, SEPARATOR, STOP = 1, 0, 2, 3
FIRST, SECOND = [10, 11, STOP, 12, 13, 14, STOP, STOP, 15, STOP], [20, 21, STOP, 22, STOP]
TEXT = [START, *FIRST, SEPARATOR, *SECOND, SEPARATOR]
IDS = {"padding_id": PAD, "special_ids": [START, SEPARATOR]}


@pytest.fixture(params=["right", "left"])
def edit(request):
    """Runs a layer on copies of TEXT, checks the padding, and returns both segments of each."""
    side = 1 if request.param == "right" else -1

    def padded(tokens):
        return (tokens[::side] + [PAD] * (22 - len(tokens)))[::side]

    def run(layer):
        outputs = augmented(layer, np.array([padded(TEXT)] * 200))
        segments = []
        for row in outputs.tolist():
            tokens = [token for token in row if token != PAD]
            assert row == padded(tokens)
            assert [x for x in tokens if x in (START, SEPARATOR)] == [START, SEPARATOR, SEPARATOR]
            assert (tokens[0], tokens[-1]) == (START, SEPARATOR)
            middle = tokens.index(SEPARATOR)
            segments.append((tokens[1:middle], tokens[middle + 1 : -1]))
        return segments

    return run


def is_subsequence(part, whole):
    remaining = iter(whole)
    return all(token in remaining for token in part)


def test_word_shuffle_moves_words_no_further_than_told(edit):
    moves = set()
    for first, second in edit(layers.RandomWordShuffle(distance=2, **IDS)):
        assert (Counter(first), Counter(second)) == (Counter(FIRST), Counter(SECOND))
        moves.add(first.index(13) - FIRST.index(13))
    assert moves == {-2, -1, 0, 1, 2}


def test_sentence_shuffle_reaches_every_order_of_whole_sentences(edit):
    segments = edit(layers.RandomSentenceShuffle([STOP], **IDS))
    assert {tuple(second) for _, second in segments} == {tuple(SECOND), (22, STOP, 20, 21, STOP)}
    firsts = {str(first)[1:-1] for first, _ in segments}
    assert len(firsts) == 6
    assert all("12, 13, 14, 3, 3" in x and "10, 11, 3" in x and "15, 3" in x for x in firsts)


def test_deletion_removes_the_stated_share_and_keeps_the_order(edit):
    segments = edit(layers.RandomWordDeletion(fraction=0.3, **IDS))
    assert all(is_subsequence(a, FIRST) and is_subsequence(b, SECOND) for a, b in segments)
    assert np.mean([len(a + b) for a, b in segments]) == pytest.approx(0.7 * 15, abs=0.4)


@pytest.mark.parametrize(("side", "edge"), [("right", 0), ("left", -1)])
def test_a_full_row_is_padded_on_the_stated_side(side, edge):
    layer = layers.RandomWordDeletion(fraction=0.5, padding_side=side)
    outputs = augmented(layer, np.array([[3, 4, 5, 6]] * 50))
    assert outputs[:, edge].all()
    assert not outputs.all()


def test_an_unfinished_sentence_stays_last():
    outputs = augmented(layers.RandomSentenceShuffle([2]), np.array([[5, 2, 6, 2, 7, 8]] * 30))
    assert np.unique(outputs, axis=0).tolist() == [[5, 2, 6, 2, 7, 8], [6, 2, 5, 2, 7, 8]]


def test_deletion_never_empties_a_text(edit):
    assert edit(layers.RandomWordDeletion(fraction=1, **IDS)) == [(FIRST, SECOND)] * 200


@pytest.mark.parametrize(("fraction", "added"), [(0.1, 1.5), (1, 4)])
def test_insertion_uses_only_spare_room_and_the_texts_own_words(fraction, added, edit):
    segments = edit(layers.RandomWordInsertion(fraction=fraction, **IDS))
    assert all(is_subsequence(FIRST, a) and is_subsequence(SECOND, b) for a, b in segments)
    assert all(set(a) == set(FIRST) and set(b) == set(SECOND) for a, b in segments)
    extras = sum((Counter(a + b) - Counter(FIRST + SECOND) for a, b in segments), Counter())
    assert extras.keys() >= set(FIRST)
    assert extras.total() / 200 == pytest.approx(added, abs=0.25)


def test_synonyms_come_from_the_table(edit):
    table = {12: [50, 51], 10: [52], 11: [], SEPARATOR: [53]}
    segments = edit(layers.RandomSynonym(table, fraction=1, **IDS))
    assert {(*a, *b) for a, b in segments} == {
        (52, 11, STOP, other, *FIRST[4:], *SECOND) for other in (50, 51)
    }


@pytest.mark.parametrize(
    "layer",
    [layers.RandomWordShuffle, layers.RandomWordDeletion, layers.RandomWordInsertion],
)
@pytest.mark.parametrize("dtype", ["int32", "uint16", "float32"])
def test_empty_and_one_word_rows_of_any_type_survive(layer, dtype):
    tokens = np.array([[0], [7]], dtype)
    np.testing.assert_array_equal(augmented(layer(), tokens), tokens, strict=True)

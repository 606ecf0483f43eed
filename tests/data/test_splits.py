from collections import Counter, defaultdict
from pathlib import Path

import hypothesis
import pytest
from hypothesis import strategies as st

from keras_craug import InputError
from keras_craug.data import splits
from keras_craug.data.examples import Example


def make(rows):
    """Takes (label, group, digest, split) rows."""
    examples = [Example(f"{n}.png", Path(), x[0], x[1], x[3]) for n, x in enumerate(rows)]
    return examples, [row[2] for row in rows]


def distinct(counts, split=None):
    return [
        (label, None, f"{label}{n}{split}", split)
        for label, count in counts.items()
        for n in range(count)
    ]


BASE = distinct({"a": 4, "b": 4})
ROWS = st.lists(
    st.tuples(
        st.sampled_from("ab"),
        st.none() | st.sampled_from("uvwxyz"),
        st.text("0123", min_size=3, max_size=3),
        st.none(),
    ),
    max_size=60,
).map(BASE.__add__)


@hypothesis.given(rows=ROWS, seed=st.integers(0, 99), shuffler=st.randoms())
def test_groups_and_copies_stay_together_in_any_listing_order(rows, seed, shuffler):
    examples, digests = make(rows)
    assigned = splits.assign(examples, digests, seed)
    folds = splits.folds(examples, digests, 3, seed)
    places = defaultdict(set)
    for index, (example, digest) in enumerate(zip(examples, digests, strict=True)):
        for link in filter(None, (example.group, digest)):
            places[link].add((assigned[index], folds[index]))
    assert max(map(len, places.values())) == 1
    assert len({(x.label, split) for x, split in zip(examples, assigned, strict=True)}) == 6

    order = shuffler.sample(range(len(rows)), len(rows))
    reordered = splits.assign([examples[i] for i in order], [digests[i] for i in order], seed)
    assert reordered == [assigned[i] for i in order]


@hypothesis.given(sizes=st.lists(st.integers(10, 200), min_size=2, max_size=4))
def test_each_class_is_split_eight_one_one(sizes):
    examples, digests = make(distinct({f"c{n}_": size for n, size in enumerate(sizes)}))
    counts = Counter(
        zip((x.label for x in examples), splits.assign(examples, digests, 0), strict=True)
    )
    for n, size in enumerate(sizes):
        assert abs(counts[f"c{n}_", "val"] - size / 10) < 0.75
        assert abs(counts[f"c{n}_", "test"] - size / 10) < 0.75


def test_the_seed_matters():
    examples, digests = make(distinct({"a": 30, "b": 30}))
    assert splits.assign(examples, digests, 0) != splits.assign(examples, digests, 1)


@pytest.mark.parametrize(("given", "missing"), [("test", "val"), ("val", "test")])
def test_a_given_split_is_kept_and_its_copies_leave_training(given, missing):
    rows = distinct({"a": 10, "b": 10}, "train") + distinct({"a": 2}, given)
    assigned = splits.assign(*make([*rows, ("a", None, rows[-1][2], "train")]), 0)
    assert Counter(assigned[:20]) == {"train": 18, missing: 2}
    assert assigned[20:] == [given, given, "excluded"]


@pytest.mark.parametrize("seed", range(20))
def test_a_class_with_one_group_is_trained_on(seed):
    large_groups = [("a", f"speaker{n // 10}", str(n), None) for n in range(40)]
    ann = [(label, "ann", label, None) for label in ("rare", "a")]
    assert splits.assign(*make(large_groups + ann), seed)[40:] == ["train", "train"]


@pytest.mark.parametrize("held_out", ["val", "test"])
def test_unlabelled_examples_cannot_leak_or_change_the_splits(held_out):
    rows = [*BASE, ("a", "speaker", "held", held_out)]
    extra = [("", None, "held", None), ("", "speaker", "other", None), ("", None, "new", None)]
    assigned = splits.assign(*make(rows + extra), 0)
    assert assigned == [*splits.assign(*make(rows), 0), "excluded", "excluded", "unlabeled"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (distinct({"a": 2, "b": 2}), "at least three"),
        ([*BASE, ("c", None, "c", "test")], "no training examples.*: c"),
        (
            [*BASE, ("a", "ann", "1", "train"), ("a", "ann", "2", "test")],
            "more than one split.*ann",
        ),
    ],
)
def test_impossible_splits(rows, message):
    with pytest.raises(InputError, match=message):
        splits.assign(*make(rows), 0)


def test_a_pattern_sets_groups_and_must_match_every_name():
    examples = [Example(name, Path(), name[0]) for name in ("a/p07_left.png", "b/p12_right.png")]
    assert [x.group for x in splits.grouped_by(examples, r"p(\d+)_")] == ["07", "12"]
    with pytest.raises(InputError, match=r"does not match b/p12_right\.png"):
        splits.grouped_by(examples, "left")

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import hypothesis
import pytest
from hypothesis import strategies as st

from keras_craug import InputError
from keras_craug.data import splits
from keras_craug.data.examples import SPLITS, Example


def make(rows):
    """Takes (label, group, digest, split) rows. A digest with ~ added is a near-copy's."""
    examples = [Example(f"{n}.png", Path(), x[0], x[1], x[3]) for n, x in enumerate(rows)]
    return examples, [row[2] for row in rows], [row[2].rstrip("~") for row in rows]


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
        st.from_regex(r"[0-3]{2}~{0,2}", fullmatch=True),
        st.none(),
    ),
    max_size=60,
).map(BASE.__add__)


@hypothesis.given(rows=ROWS, seed=st.integers(0, 99), shuffler=st.randoms())
def test_no_group_or_copy_crosses_splits_in_any_listing_order(rows, seed, shuffler):
    examples, digests, copies = make(rows)
    assigned, folds = splits.assign(*make(rows), seed), splits.folds(examples, copies, 3, seed)
    used = [index for index, split in enumerate(assigned) if split in SPLITS]
    places = defaultdict(set)
    for index in used:
        for link in filter(None, (examples[index].group, copies[index])):
            places[link].add((assigned[index], folds[index]))
    assert max(map(len, places.values())) == 1
    assert len({(examples[i].label, assigned[i]) for i in used}) == 6
    assert len({digests[i] for i in used}) == len(used)
    scored = [(copies[i], examples[i].label) for i in used if assigned[i] != "train"]
    assert len(set(scored)) == len(scored)

    order = shuffler.sample(range(len(rows)), len(rows))
    reordered = splits.assign(*([x[i] for i in order] for x in make(rows)), seed)
    assert reordered == [assigned[i] for i in order]


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("change", ["add", "drop", "relabel"])
def test_splits_stay_put_when_ten_files_change(change, grouped):
    rows = [("abc"[n % 3], f"p{n // 4}" if grouped else None, str(n), None) for n in range(770)]
    examples, _, _ = make(rows)

    def tested(examples):
        names = [x.name for x in examples]
        assigned = splits.assign(examples, names, names, 0)
        return {name for name, split in zip(names, assigned, strict=True) if split == "test"}

    before = tested(examples)
    ten = [x for x in examples if x.name not in before][::70]
    changed = {
        "add": examples + [replace(x, name=f"new{x.name}") for x in ten],
        "drop": [x for x in examples if x not in ten],
        "relabel": [replace(x, label="a") if x in ten else x for x in examples],
    }
    assert len(before & tested(changed[change])) > 0.9 * len(before) > 60


def test_identical_files_under_two_labels_are_left_out_and_near_copies_are_not():
    rows = [("a", None, "x", None), ("b", None, "x", None), ("a", "g", "y", None)]
    assigned = splits.assign(*make([*BASE, *rows, ("b", None, "y~", None)]), 0)
    assert assigned[-4:] == ["conflict", "conflict", "train", "train"]


@hypothesis.given(sizes=st.lists(st.integers(10, 200), min_size=2, max_size=4))
def test_each_class_is_split_eight_one_one(sizes):
    examples, *identities = make(distinct({f"c{n}_": size for n, size in enumerate(sizes)}))
    counts = Counter(
        zip((x.label for x in examples), splits.assign(examples, *identities, 0), strict=True)
    )
    for n, size in enumerate(sizes):
        assert abs(counts[f"c{n}_", "val"] - size / 10) < 0.75
        assert abs(counts[f"c{n}_", "test"] - size / 10) < 0.75


def test_the_seed_matters():
    examples, *identities = make(distinct({"a": 30, "b": 30}))
    assert splits.assign(examples, *identities, 0) != splits.assign(examples, *identities, 1)


@pytest.mark.parametrize(("given", "missing"), [("test", "val"), ("val", "test")])
def test_a_given_split_is_kept_and_its_copies_leave_training(given, missing):
    rows = distinct({"a": 10, "b": 10}, "train") + distinct({"a": 2}, given)
    assigned = splits.assign(*make([*rows, ("a", None, rows[-1][2] + "~", "train")]), 0)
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
    extra = [("", None, "held~", None), ("", "speaker", "other", None), ("", None, "new", None)]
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

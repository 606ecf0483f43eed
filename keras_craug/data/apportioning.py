"""Sharing out units of examples among splits or folds, class by class."""

from collections import Counter
from dataclasses import dataclass

_HELD_OUT_SHARE = 0.1


@dataclass(eq=False)
class Unit:
    """Examples that must share a split.

    Attributes:
        pin: The split that an earlier run gave them.
    """

    members: list[int]
    classes: Counter[str]
    split: str | None
    pin: str | None = None


def hold_out(units: list[Unit], missing: list[str]) -> None:
    """Gives each missing split a tenth of each class, and training the rest.

    The test split fills from the front of the order, and validation from the back. So a few files
    more or fewer move only the units at the edges.
    """
    totals = Counter(label for unit in units for label in unit.classes.elements())
    left = totals.copy()
    for unit in units:
        unit.split = "train"

    def move(unit: Unit, split: str, filled: Counter[str]) -> None:
        is_free = unit.split == "train" and unit.pin in (None, split)
        if is_free and all(left[x] > count for x, count in unit.classes.items()):
            unit.split = split
            filled.update(unit.classes)
            left.subtract(unit.classes)

    filled = {split: Counter[str]() for split in missing}
    for unit in units:
        if unit.pin in ("val", "test"):
            move(unit, unit.pin, filled.get(unit.pin, Counter()))
    for split, have in filled.items():
        for unit in units if split == "test" else units[::-1]:
            excess = (
                count * (have[x] + count / 2 - _HELD_OUT_SHARE * totals[x])
                for x, count in unit.classes.items()
            )
            if sum(excess) < 0:
                move(unit, split, have)
    for split, have in filled.items():
        for unit in sorted(units, key=lambda unit: len(unit.members)):
            if not all(have[label] for label in unit.classes):
                move(unit, split, have)


def into_folds(units: list[Unit], count: int) -> None:
    """Gives each unit to the fold that is furthest behind in its classes, and else the smallest."""
    filled = [Counter[str]() for _ in range(count)]
    for unit in units:
        fullness = [(sum(n * x[k] for k, n in unit.classes.items()), x.total()) for x in filled]
        unit.split = str(fold := fullness.index(min(fullness)))
        filled[fold].update(unit.classes)

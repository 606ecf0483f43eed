"""From cells.toml to cells, and from cells to runs. Cells with equal settings share their runs."""

import tomllib
from collections.abc import Iterator
from dataclasses import MISSING, dataclass, field, fields, replace
from pathlib import Path

HERE = Path(__file__).parent
RECORDS = HERE / "records"
PLAN = tomllib.loads((HERE / "cells.toml").read_text(encoding="utf-8"))

OWN = "own"


@dataclass(frozen=True)
class Config:
    """What a cell trains. The defaults are the paper's CR-Aug."""

    corpus: str
    backbone: str
    learning_rate: float
    augment: tuple[str, ...] = ()
    size: int = 32
    views: int = 2
    epoch_factor: int = 1
    consistency: str = "cosine"
    alpha: float = 0.5
    stop_gradient: str = "second"
    dropout: float = 0.0
    weight_decay: float = 0.0
    weights: str | None = None

    def __str__(self) -> str:
        changed = [
            f"{x.name}={value}"
            for x in fields(self)
            if x.default is not MISSING and x.name != "augment"
            if (value := getattr(self, x.name)) != x.default
        ]
        return "-".join(
            [self.corpus, self.backbone, str(self.learning_rate), *self.augment, *changed]
        )


@dataclass(frozen=True)
class Scale:
    """A protocol. `classes` tells the paper's data from a stand-in."""

    name: str
    about: str
    epochs: int
    classes: dict[str, int]
    training_examples: dict[str, int] = field(default_factory=dict)
    largest_size: int = 224


SCALES = {name: Scale(name, **options) for name, options in PLAN["scales"].items()}


@dataclass(frozen=True)
class Run:
    scale: str
    config: Config
    seed: int

    def __str__(self) -> str:
        return f"{self.scale}-{self.config}-seed{self.seed}"

    @property
    def epochs(self) -> int:
        return SCALES[self.scale].epochs * self.config.epoch_factor

    @property
    def record(self) -> Path:
        return RECORDS / f"{self}.json"


@dataclass(frozen=True)
class Cell:
    """A place in a table. `configs` holds its `OWN` and those of its controls."""

    table: str
    row: str
    column: str
    paper: float | None
    configs: dict[str, Config]


def every() -> Iterator[Cell]:
    for name, table in PLAN["tables"].items():
        for place, column in enumerate(table["columns"]):
            for row in table["rows"]:
                if row.get("only", column) != column:
                    continue
                options = PLAN["columns"][column] | row
                augment = table["augment"][place] if "augment" in table else row.get("augment", ())
                known = {x.name: options[x.name] for x in fields(Config) if x.name in options}
                config = Config(**known | {"augment": tuple(augment)})
                controls = PLAN["controls"] if "augment" in row else {}
                configs = {OWN: config} | {k: replace(config, **v) for k, v in controls.items()}
                paper = row["paper"][place] if "paper" in row else None
                yield Cell(name, row["name"], column, paper, configs)


def select(selector: str) -> list[Config]:
    """Returns what `TABLE[/COLUMN[/ROW[/CONTROL]]]` names. A `*` stands for any."""
    wanted = selector.split("/", 2)
    if len(wanted) == 3:  # The paper's row names hold slashes of their own.
        row, _, control = wanted[2].rpartition("/")
        if control in ("*", OWN, *PLAN["controls"]):
            wanted[2:] = [row, control]
    configs = [
        config
        for cell in every()
        for control, config in cell.configs.items()
        if all(
            part in ("*", name)
            for part, name in zip(
                wanted, (cell.table, cell.column, cell.row, control), strict=False
            )
        )
    ]
    if not configs:
        raise ValueError(f"{selector!r} names no cell. See {HERE / 'cells.toml'}.")
    return configs


def runs(selectors: list[str], scale: str, seeds: list[int]) -> list[Run]:
    """Lists each run once, a seed at a time, so that a partial result is paired."""
    configs = dict.fromkeys(config for selector in selectors for config in select(selector))
    within = [config for config in configs if config.size <= SCALES[scale].largest_size]
    if not within:
        raise ValueError(f"Those cells lie outside {SCALES[scale].about}.")
    return [Run(scale, config, seed) for seed in seeds for config in within]

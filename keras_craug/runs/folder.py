"""The run folder: its files and its format version. Importing this does not import Keras."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from keras_craug import safe_csv
from keras_craug.data import Dataset, loading, sources
from keras_craug.data.examples import UNLABELED, Example, Source
from keras_craug.data.sources import Data, Inputs
from keras_craug.errors import InputError
from keras_craug.modalities import MODALITIES, Modality
from keras_craug.options import Options
from keras_craug.tasks import TASKS, SingleLabel, Task
from keras_craug.tasks.several_labels import NO_CLASS

FORMAT_VERSION = 2


class Past(NamedTuple):
    """What a run takes over, besides its data and options.

    Attributes:
        earlier_run: The folder that it goes on from, or "".
        earlier_data: Other data that it adds to its own, as arguments of `sources.read`.
        corrections: Each as the fields of `corrections.Stored`.
        unlabeled: Where its unlabelled files are, or "".
    """

    earlier_run: str = ""
    earlier_data: Sequence[dict[str, Any]] = ()
    corrections: Sequence[Sequence[str]] = ()
    unlabeled: str = ""


class RunFolder:
    """One training run on disk. `metrics.json` is written last, and marks it as finished."""

    def __init__(self, path: str | os.PathLike) -> None:
        self.path = Path(path).expanduser()
        self.config_file = self.path / "config.json"
        self.splits_file = self.path / "splits.csv"
        self.digests_file = self.path / "digests.txt"
        self.groups_file = self.path / "groups.json"
        self.fingerprints_file = self.path / "fingerprints.npz"
        self.history_file = self.path / "history.csv"
        self.checkpoint_file = self.path / "checkpoint.npz"
        self.logs = self.path / "logs"
        self.model_file = self.path / "model.keras"
        self.saved_model = self.path / "saved_model"
        self.heads_file = self.path / "heads.npz"
        self.thresholds_file = self.path / "thresholds.json"
        self.logits_file = self.path / "logits.npz"
        self.other_trainings = self.path / "unfinished"
        self.metrics_file = self.path / "metrics.json"

    def config(self) -> dict[str, Any]:
        if not self.config_file.is_file():
            raise InputError(f"{self.path} is not a run folder: it has no config.json.")
        try:
            config = json.loads(self.config_file.read_text(encoding="utf-8"))
            version = config["format_version"]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.config_file} is damaged, or is not a run's config.") from error
        if version not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{self.path} has format version {version}, and this release reads up to version "
                f"{FORMAT_VERSION}. Upgrade keras_craug."
            )
        plain = {"task": SingleLabel.name, "asked": config["settings"], "past": {}}
        return plain | (_from_version_1(config) if version == 1 else config)

    def has_results_of_version_1(self) -> bool:
        """A run that version 1 only began has today's results."""
        return self.config()["format_version"] == 1 and not self.heads_file.exists()

    def options(self) -> Options:
        return Options.parse(self.config()["settings"])

    def format(self) -> Modality:
        config = self.config()
        return MODALITIES[config["modality"]](**config["format"])

    def past(self) -> Past:
        return Past(**self.config()["past"])

    def task(self) -> Task:
        config, thresholds = self.config(), {}
        if self.thresholds_file.exists():
            try:
                thresholds = json.loads(self.thresholds_file.read_text(encoding="utf-8"))
                thresholds = {name: float(value) for name, value in thresholds.items()}
            except (ValueError, TypeError, AttributeError) as error:
                raise InputError(f"{self.thresholds_file} is damaged: {error}") from error
        return TASKS[config["task"]](config["classes"], thresholds)

    def source(self, data: Data) -> Source:
        """Lists data as this run did."""
        own = self.options()
        source = sources.read(data, own.column, own.exclude, own.several_labels)
        sources.check_modality("The data", source.modality, self.config()["modality"])
        return sources.joined(source, self.past().earlier_data)

    def decoded(self, data: Data, unlabeled: Inputs | None) -> Dataset:
        """Decodes data as this run did. If it has the run's files, they get the run's splits."""
        skipped = self.config()["skipped"]  # A later release may be able to read them.
        dataset = loading.unsplit(
            self.source(data), unlabeled, self.options(), self.format(), skipped
        )
        rows = self.splits() if self.digests_file.exists() else []
        if [row["digest"] for row in rows] != dataset.digests:
            return dataset
        return dataset.with_splits([row["split"] for row in rows])

    def examples(self, split: str) -> list[Example]:
        """Returns the run's own examples of a split, with the labels that it used."""
        labels = {row["path"]: row["label"] for row in self.splits() if row["split"] == split}
        if not all(Path(location).is_absolute() for location in labels):
            listed = self.source(self.data(None)).examples
            return [replace(x, label=labels[x.location]) for x in listed if x.location in labels]
        examples = [*map(Example.at, labels, labels.values(), strict=True)]
        if examples and not any(Path(str(example.content)).exists() for example in examples):
            raise InputError(f"The run's files are no longer at {self.data(None)}. Give its data.")
        return examples

    def preset(self) -> str:
        """Names the augmentation that the model was trained with."""
        finished = self.metrics() if self.metrics_file.exists() else {}
        return finished.get("preset") or self.options().augment or "none"

    def data(self, given: Data | None) -> Data:
        """Returns the given data, or else where the run's own data was."""
        data = self.config()["data"] if given is None else given
        if data is None:
            raise InputError(f"{self.path} was trained on arrays, so the data must be given.")
        return data

    def splits(self) -> list[dict[str, str]]:
        """Returns the `path`, `label`, `split` and `digest` of every example."""
        for file in (self.splits_file, self.digests_file):
            if not file.exists() or not file.read_bytes().endswith(b"\n"):
                raise InputError(f"{file} is missing or cut short. Restore it from a copy.")
        digests, rows = self.digests_file.read_text().split(), safe_csv.load(self.splits_file)
        if len(rows) != len(digests):
            shorter = self.splits_file if len(rows) < len(digests) else self.digests_file
            raise InputError(f"{shorter} is cut short. Restore it from a copy.")
        if not self.task().is_exclusive:
            rows = [
                x if x["label"] or x["split"] == UNLABELED else x | {"label": NO_CLASS}
                for x in rows
            ]
        return [row | {"digest": digest} for row, digest in zip(rows, digests, strict=True)]

    def groups(self, digests: Iterable[str]) -> list[str | None]:
        """Returns the groups of some of the run's examples. Only grouped data has the file."""
        known = json.loads(self.groups_file.read_bytes()) if self.groups_file.exists() else {}
        return [known.get(digest) for digest in digests]

    def metrics(self) -> dict[str, Any]:
        return json.loads(self.metrics_file.read_text(encoding="utf-8"))


def _from_version_1(config: dict[str, Any]) -> dict[str, Any]:
    """Such a run trained one network, and decoded all data in one way."""
    format = asdict(MODALITIES[config["modality"]].of_version_1(config["settings"]))
    return config | {"format": format, "effort": None, "why_not_pretrained": ""}

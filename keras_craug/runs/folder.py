"""The run folder: its files and its format version."""

import json
import os
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import keras

from keras_craug import provenance, safe_csv, storage
from keras_craug.data import Dataset, loading, sources
from keras_craug.data.sources import Data, Inputs
from keras_craug.errors import InputError
from keras_craug.modalities import MODALITIES, Modality, Wishes
from keras_craug.options import Options
from keras_craug.predictor import Predictor
from keras_craug.tasks import SingleLabel
from keras_craug.training.plan import Effort, Plan, TransferPlan

FORMAT_VERSION = 2


class RunFolder:
    """One training run on disk. `metrics.json` is written last, and marks it as finished."""

    def __init__(self, path: str | os.PathLike) -> None:
        self.path = Path(path).expanduser()
        self.config_file = self.path / "config.json"
        self.splits_file = self.path / "splits.csv"
        self.digests_file = self.path / "digests.txt"
        self.fingerprints_file = self.path / "fingerprints.npz"
        self.history_file = self.path / "history.csv"
        self.checkpoint_file = self.path / "checkpoint.npz"
        self.logs = self.path / "logs"
        self.model_file = self.path / "model.keras"
        self.saved_model = self.path / "saved_model"
        self.suspects_file = self.path / "suspects.csv"
        self.report_file = self.path / "report.html"
        self.metrics_file = self.path / "metrics.json"

    def describe(self, options: Options, plan: Plan | TransferPlan, dataset: Dataset) -> None:
        """Records what is about to be trained. The config goes first, and makes this a run."""
        config = {
            "format_version": FORMAT_VERSION,
            "data": dataset.source.origin,
            "data_fingerprint": dataset.fingerprint(),
            "modality": dataset.format.name,
            "format": asdict(dataset.format),
            "classes": dataset.classes,
            "seed": options.seed,
            "settings": plan.settings(options),
            "effort": plan.effort._asdict() if isinstance(plan, TransferPlan) else None,
            "why_not_pretrained": plan.network.why_not_pretrained,
            "skipped": dataset.skipped,
            "versions": provenance.versions(),
            "hardware": provenance.hardware(),
        }
        if not self.config_file.exists():
            storage.write_json(self.config_file, config)
        rows = ((x.location, x.label, x.split) for x in dataset.examples)
        safe_csv.save(self.splits_file, ("path", "label", "split"), rows)
        with storage.atomically(self.digests_file) as partial:
            partial.write_text("\n".join(dataset.digests) + "\n")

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
        return _from_version_1(config) if version == 1 else config

    def options(self) -> Options:
        return Options.parse(self.config()["settings"])

    def format(self) -> Modality:
        config = self.config()
        return MODALITIES[config["modality"]](**config["format"])

    def dataset(self, data: Data, unlabeled: Inputs | None = None) -> Dataset:
        """Loads data as this run did. If it has the run's files, they get the run's splits."""
        own = self.options()
        source, listed = loading.listing(data, own.column, own.exclude, own.group_pattern)
        sources.check_modality("The data", source.modality, self.config()["modality"])
        listed += loading.unlabeled_examples(unlabeled, source, own.group_pattern)
        skipped = self.config()["skipped"]  # A later release may be able to read them.
        listed = [example for example in listed if example.location not in skipped]
        wishes = Wishes(sample_rate=own.sample_rate)
        dataset = loading.decoded(source, listed, wishes, own.skip_unreadable, self.format())
        rows = self.splits() if self.digests_file.exists() else []
        if [row["digest"] for row in rows] != dataset.digests:
            return dataset.resplit(own.seed)
        return dataset.with_splits([row["split"] for row in rows])

    def preset(self) -> str:
        """Names the augmentation that the model was trained with."""
        finished = self.metrics() if self.metrics_file.exists() else {}
        return finished.get("preset") or self.options().augment or "none"

    def effort(self) -> Effort | None:
        stored = self.config()["effort"]
        return Effort(**stored) if stored else None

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
        return [row | {"digest": digest} for row, digest in zip(rows, digests, strict=True)]

    def metrics(self) -> dict[str, Any]:
        return json.loads(self.metrics_file.read_text(encoding="utf-8"))

    def predictor(self) -> Predictor:
        config = self.config()
        if not self.model_file.exists():
            raise InputError(
                f"{self.path} has no model yet. Finish it with `craug train --resume`."
            )
        if not zipfile.is_zipfile(self.model_file):
            raise InputError(f"{self.model_file} is cut short or damaged. Restore it from a copy.")
        try:
            classifier = keras.saving.load_model(self.model_file, compile=False, safe_mode=True)
        except (ValueError, TypeError, OSError, zipfile.BadZipFile) as error:
            raise InputError(f"Cannot load {self.model_file}: {error}") from error
        return Predictor(classifier, self.format(), SingleLabel(config["classes"]))


def _from_version_1(config: dict[str, Any]) -> dict[str, Any]:
    """Such a run trained one network, and decoded all data in one way."""
    format = asdict(MODALITIES[config["modality"]].of_version_1(config["settings"]))
    return config | {"format": format, "effort": None, "why_not_pretrained": ""}

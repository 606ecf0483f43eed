"""The run folder: its files and its format version."""

import json
import os
import zipfile
from pathlib import Path
from typing import Any

import keras

from keras_craug import provenance, safe_csv, storage
from keras_craug.data import Dataset
from keras_craug.data.sources import Data
from keras_craug.errors import InputError
from keras_craug.modalities import MODALITIES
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
            "classes": dataset.classes,
            "seed": options.seed,
            "settings": plan.settings(options),
            "preset": plan.network.augment,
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
        digests = self.digests_file.read_text().split()
        rows = zip(safe_csv.load(self.splits_file), digests, strict=True)
        return [row | {"digest": digest} for row, digest in rows]

    def metrics(self) -> dict[str, Any]:
        return json.loads(self.metrics_file.read_text(encoding="utf-8"))

    def predictor(self) -> Predictor:
        config = self.config()
        if not self.model_file.exists():
            raise InputError(
                f"{self.path} has no model yet. Finish it with `craug train --resume`."
            )
        try:
            classifier = keras.saving.load_model(self.model_file, compile=False, safe_mode=True)
        except (ValueError, TypeError, OSError, zipfile.BadZipFile) as error:
            raise InputError(f"Cannot load {self.model_file}: {error}") from error
        format = MODALITIES[config["modality"]].from_settings(config["settings"])
        return Predictor(classifier, format, SingleLabel(config["classes"]))


def _from_version_1(config: dict[str, Any]) -> dict[str, Any]:
    """Such a run trained one network, and its settings name its preset."""
    preset = config["settings"]["augment"]
    return config | {"preset": preset, "effort": None, "why_not_pretrained": ""}

"""Going on from a finished run: `craug train --from`."""

import functools
import itertools
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from keras_craug.data import Dataset, loading, sources
from keras_craug.data.decoding import Decoder, digest
from keras_craug.data.examples import SEEN_BEFORE, SPLITS, Example, Source
from keras_craug.data.sources import Data, Inputs
from keras_craug.errors import InputError
from keras_craug.options import Options, given
from keras_craug.progress import log
from keras_craug.runs import seen, stored_model
from keras_craug.runs.folder import RunFolder
from keras_craug.runs.stored_logits import StoredLogits
from keras_craug.training.network_stage import Earlier

_SHAPE = ("image_size", "sample_rate", "clip_seconds")
_READING = ("column", "exclude", "several_labels")


class EarlierRun:
    """A finished run, as far as a new one builds on it."""

    def __init__(self, path: str | os.PathLike) -> None:
        self.run = RunFolder(path)
        self.config = self.run.config()
        if not self.run.metrics_file.exists():
            raise InputError(f"{path} is not finished. Finish it with `craug train --resume`.")

    @functools.cached_property
    def seen(self) -> seen.Seen:
        return seen.Seen.read(self.run)

    def options(self, values: dict[str, Any], data: Data) -> Options:
        """Returns the options that it was given, where `values` has no others."""
        own = self.run.format().settings
        if changed := [x for x in _SHAPE if x in values and values[x] != own.get(x)]:
            raise InputError(
                f"--from keeps the shape of the inputs ({self.run.format()}), so it cannot change "
                f"{changed[0]}. Train without --from for that."
            )
        inherited = given(self.config["asked"])
        if not self.run.task().is_exclusive:
            inherited["several_labels"] = True
        if "column" in inherited and not _has_columns(data, inherited["column"]):
            del inherited["column"]
        if "minutes" in values:
            inherited.pop("epochs", None)
        return Options(**inherited | own | values)

    def decoded(
        self, options: Options, data: Data, unlabeled: Inputs | None
    ) -> tuple[Dataset, list[dict[str, Any]]]:
        """Returns the data, and how to read what was added to it.

        Data that has none of the run's files is joined with the run's own.
        """
        source = sources.read(data, options.column, options.exclude, options.several_labels)
        if source.modality != self.config["modality"]:
            raise InputError(
                f"{self.run.path} was trained on {self.config['modality']} data, and this is "
                f"{source.modality} data."
            )
        own = {name: getattr(self.run.options(), name) for name in _READING}
        earlier = [*self.run.past().earlier_data, {"data": self.config["data"], **own}]
        added = self._absent(earlier, source, options)
        for arguments in added:
            log.info("Adding the earlier files in %s.", arguments["data"])
        source = sources.joined(source, added)
        return loading.unsplit(source, unlabeled, options, self.run.format()), added

    def split(self, dataset: Dataset, seed: int) -> Dataset:
        """Keeps each file's split, and keeps all that the run learnt from out of the test."""
        examples = list(dataset.unsplit)
        rows = [row for row in self.run.splits() if row["split"] in SPLITS]
        splits = {row["digest"]: row["split"] for row in rows}
        # A recording keeps its split when it is cut into other pieces.
        old = [(Example.at(row["path"], ""), row["split"]) for row in rows]
        cut = {str(x.content) for x in (*examples, *(x for x, _ in old)) if x.span}
        by_file = {str(x.content): split for x, split in old if str(x.content) in cut}
        reasons = self.seen.objections(
            dataset.format, examples, dataset.digests, dataset.fingerprints
        )
        has_test, pins = any(x.split == "test" for x in examples), []
        for index, (example, reason) in enumerate(zip(examples, reasons, strict=True)):
            pin = splits.get(dataset.digests[index])
            pin = pin or (by_file.get(str(example.content)) if cut else None)
            if reason in (seen.LEARNT_FROM, seen.IN_A_GROUP) or pin in ("train", "val"):
                pin = "val" if pin == "val" else "train"
                if example.split == "test":
                    examples[index] = replace(example, split=SEEN_BEFORE)
            elif has_test and example.split == "train":  # The data's own splits say otherwise.
                pin = None
            pins.append(pin)
        if not {None, "test"} & {pin for pin, x in zip(pins, examples, strict=True) if x.label}:
            raise InputError(
                f"{self.run.path} has learnt from every file, so none can test. Add files, or pass "
                "--folds."
            )
        return replace(dataset, unsplit=examples).resplit(seed, pins)

    def network(self) -> Earlier | None:
        """Returns its network, unless that is a frozen encoder, whose head is simply refitted."""
        metrics = self.run.metrics()
        backbone = metrics.get("backbone") or self.config["settings"]["backbone"]
        return (
            Earlier(backbone, stored_model.read(self.run).classifier) if metrics["epochs"] else None
        )

    def answers(self) -> dict[str, str]:
        """Returns its answer for each example that it was tested on, by digest."""
        digests, _, logits = StoredLogits.read(self.run, "test")
        answers = replace(self.run.task(), thresholds={}).answers(logits)
        return {key: label for key, (label, _) in zip(digests.tolist(), answers, strict=True)}

    def _absent(
        self, earlier: list[dict[str, Any]], source: Source, options: Options
    ) -> list[dict[str, Any]]:
        """Returns those of the run's sources that have no file in common with `source`."""
        format, rows, absent = self.run.format(), self.run.splits(), []
        decoder = Decoder(source.examples, type(format), options.sample_rate)
        # Decoding stops at the first match, and what it has found serves the next source too.
        digests = itertools.tee((digest(x) for _, x in decoder.decode(format)), len(earlier))
        for arguments, present in zip(earlier, digests, strict=True):
            place = arguments["data"]
            if place and place == source.origin:
                continue
            is_there = place and sources.exists(place)
            listed = {x.location for x in sources.read(**arguments).examples} if is_there else set()
            known = {row["digest"] for row in rows if row["path"] in listed}
            if (known or {row["digest"] for row in rows}).isdisjoint(present):
                if not is_there:
                    raise InputError(
                        f"The data has none of the files of {self.run.path}, and they cannot be "
                        f"read again from {place or 'arrays'}. Give the old and the new together."
                    )
                absent.append(arguments)
        return absent


def _has_columns(data: Data, column: Sequence[str]) -> bool:
    """New data need not be laid out as the old was."""
    try:
        sources.read(data, column)
    except InputError:
        return False
    return True

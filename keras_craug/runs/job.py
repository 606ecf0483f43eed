"""What a call of `train` is to do, gathered and checked before anything is written."""

import functools
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from keras_craug.data import Dataset, corrections, loading, sources
from keras_craug.data.corrections import Corrections
from keras_craug.data.sources import Data, Inputs
from keras_craug.errors import InputError
from keras_craug.experiments import folds
from keras_craug.media.files import existing
from keras_craug.options import Options
from keras_craug.progress import log
from keras_craug.runs import output_folder
from keras_craug.runs.earlier import EarlierRun
from keras_craug.runs.folder import Past, RunFolder
from keras_craug.training import recipe

Place = str | os.PathLike | None


@dataclass(frozen=True)
class Job:
    """A run's options and data.

    Attributes:
        given: The data, split, with its labels as they were given.
        fixes: The corrections, with those of the earlier run.
    """

    options: Options
    given: Dataset
    fixes: Corrections
    past: Past

    @classmethod
    def new(
        cls,
        values: dict[str, Any],
        data: Data,
        unlabeled: Inputs | None,
        from_: Place,
        table: Place,
    ) -> Self:
        if from_:
            earlier = EarlierRun(from_)
            options = earlier.options(values, data)
            unlabeled = _unlabeled(unlabeled, earlier.run.past())
            decoded, added = earlier.decoded(options, data, unlabeled)
            past = Past(str(earlier.run.path.absolute()), added, earlier.run.past().corrections)
        else:
            options, past = Options(**values), Past()
            source = sources.read(data, options.column, options.exclude, options.several_labels)
            decoded = recipe.decode_for(options, source, unlabeled)
        fixes = _corrections(decoded, past, table)
        if (lapsed := len(past.corrections) - len(_corrections(decoded, past, None))) > 0:
            log.warning("%d earlier correction(s) no longer apply: the data has changed.", lapsed)
        if isinstance(unlabeled, str | os.PathLike):
            past = past._replace(unlabeled=str(existing(unlabeled)))
        past = past._replace(corrections=corrections.stored(fixes, decoded))
        job = cls(options, _split(decoded, options, past), fixes, past)
        loading.announced(job.dataset)
        return job

    @classmethod
    def resumed(
        cls,
        run: RunFolder,
        values: dict[str, Any],
        data: Data,
        unlabeled: Inputs | None,
        from_: Place,
        table: Place,
    ) -> Self:
        options, past = run.options(), run.past()
        output_folder.refuse_changes(run.path, asdict(options), values)
        if from_:
            if not past.earlier_run:
                raise InputError(f"Cannot resume {run.path} with --from: it began without.")
            past = past._replace(earlier_run=str(RunFolder(from_).path))  # It may have moved.
        decoded = run.decoded(data, _unlabeled(unlabeled, past))
        given = decoded if decoded.examples else _split(decoded, options, past)
        job = cls(options, given, _corrections(decoded, past, None), past)
        if job.dataset.fingerprint() != run.config()["data_fingerprint"]:
            raise InputError(
                f"Cannot resume {run.path}: the data's files, labels or splits have changed."
            )
        if _corrections(decoded, past, table) != job.fixes:
            raise InputError(f"Cannot resume {run.path}: the corrections have changed.")
        return job

    @functools.cached_property
    def dataset(self) -> Dataset:
        """What the run's own model learns from."""
        return corrections.applied(self.given, self.fixes)

    @functools.cached_property
    def earlier(self) -> EarlierRun | None:
        return EarlierRun(self.past.earlier_run) if self.past.earlier_run else None

    def tests(self) -> list[folds.Fold]:
        count = self.options.folds
        return folds.of(self.given, count, self.options.seed, self.fixes) if count else []

    def uncorrected(self) -> list[folds.Fold]:
        """Returns the trainings that show what the corrections gain, if no earlier run does."""
        if self.earlier or not self.fixes:
            return []
        if self.options.folds:
            return folds.of(self.given, self.options.folds, self.options.seed, {})
        dataset = self.given.resplit(self.options.seed)
        return [folds.Fold(dataset, dataset.indices("test"))]


def _unlabeled(given: Inputs | None, past: Past) -> Inputs | None:
    """The folder may hold files that were labelled by corrections, so it is not left behind."""
    return (
        past.unlabeled
        if given is None and past.unlabeled and Path(past.unlabeled).exists()
        else given
    )


def _corrections(decoded: Dataset, past: Past, table: Place) -> Corrections:
    kept = corrections.restored((corrections.Stored(*row) for row in past.corrections), decoded)
    return kept | (corrections.read(table, decoded) if table else {})


def _split(decoded: Dataset, options: Options, past: Past) -> Dataset:
    if options.folds:
        return decoded.without_test(options.seed)
    if past.earlier_run:
        return EarlierRun(past.earlier_run).split(decoded, options.seed)
    return decoded.resplit(options.seed)

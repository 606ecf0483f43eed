"""Training by a plan and testing the result, as a record."""

from pathlib import Path

from keras_craug.data import Dataset
from keras_craug.experiments import records
from keras_craug.experiments.records import Record
from keras_craug.options import Options
from keras_craug.training import fitting, recipe


def train_and_test(
    options: Options, dataset: Dataset, checkpoint: Path
) -> tuple[Record, fitting.Fitted]:
    plan = recipe.plan(options, dataset)
    fitted = fitting.fit(plan, dataset, checkpoint)
    indices, logits = dataset.indices("test"), fitted.predictor.logits(dataset.contents("test"))
    is_right = plan.task.is_right(logits, dataset.labels[indices])
    record = Record(
        plan.settings(options),
        {"accuracy": float(is_right.mean()), "kept_epoch": fitted.kept_epoch},
        records.outcomes(indices, is_right),
        precision=plan.precision,
    )
    return record, fitted

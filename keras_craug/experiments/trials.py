"""Training by a plan and testing the result, as a record."""

from pathlib import Path

from keras_craug.data import Dataset
from keras_craug.experiments import records
from keras_craug.experiments.records import Record
from keras_craug.options import Options
from keras_craug.training import fitting, recipe
from keras_craug.training.devices import Device
from keras_craug.training.fitted import Fitted
from keras_craug.training.plan import TransferPlan


def train_and_test(
    options: Options, dataset: Dataset, checkpoint: Path, device: Device | None = None
) -> tuple[Record, Fitted]:
    plan = recipe.plan(options, dataset, device)
    fitted = fitting.fit(plan, dataset, checkpoint)
    indices = dataset.indices("test")
    is_right = fitted.predictor.task.is_right(
        fitted.logits(dataset, "test"), dataset.labels[indices]
    )
    settings = plan.settings(options)
    if isinstance(plan, TransferPlan):
        settings |= {"effort": plan.effort._asdict(), "outcome": [*map(str, fitted.stages)]}
    record = Record(
        settings,
        {"accuracy": float(is_right.mean()), "kept_epoch": fitted.kept_epoch},
        records.outcomes(indices, is_right),
        precision=plan.network.precision,
    )
    return record, fitted

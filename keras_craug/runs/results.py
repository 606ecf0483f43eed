"""What a run leaves in its folder once training has ended."""

from typing import Any

from keras_craug import safe_csv, storage
from keras_craug.data import Dataset
from keras_craug.progress import log
from keras_craug.reports import diagnosis, report
from keras_craug.runs import seen
from keras_craug.runs.export import export_to_run_folder
from keras_craug.runs.folder import RunFolder
from keras_craug.training import costs
from keras_craug.training.fitted import Fitted
from keras_craug.training.plan import Plan

_SECONDS_PER_CORRUPTION = 3


def write(run: RunFolder, plan: Plan, dataset: Dataset, fitted: Fitted) -> None:
    predictor, history, config = fitted.predictor, fitted.state.history, run.config()
    log.info("Exporting and testing the model.")
    header = list(history[0]) if history else ["epoch"]
    safe_csv.save(run.history_file, header, (row.values() for row in history))
    with storage.atomically(run.model_file) as partial:
        predictor.classifier.save(partial)
    seen.write(run, dataset)
    storage.remove(run.saved_model)
    export_to_run_folder(run, predictor)

    results: dict[str, Any] = {
        "backbone": fitted.backbone,
        "preset": fitted.preset,
        "why_not_pretrained": config["why_not_pretrained"],
        "stages": [stage._asdict() for stage in fitted.stages],
        "epochs": len(history),
        "kept_epoch": fitted.kept_epoch,
        "temperature": fitted.temperature,
        "left_out": {why: len(names) for why, names in dataset.left_out().items()},
        "untested_classes": dataset.untested_classes(),
        "classes_too_alike": dataset.copies.crowded,
        "parameters": predictor.classifier.count_params(),
    }
    logits = {split: fitted.logits(dataset, split) for split in ("val", "test")}
    for split, values in logits.items():
        scores = dataset.task.scores(values, dataset.labels[dataset.indices(split)])
        results |= {f"{split}_{name}": value for name, value in scores.items()}
    share = _SECONDS_PER_CORRUPTION / costs.encoding(plan, dataset, "test")
    robustness = diagnosis.robustness(predictor, dataset, round(share * len(logits["test"])))
    results["test_accuracy_corrupted"], results["test_examples_corrupted"] = robustness

    suspects = diagnosis.suspects(fitted, dataset)
    safe_csv.save(run.suspects_file, diagnosis.Suspect._fields[1:], (row[1:] for row in suspects))
    report.write(
        run.report_file, dataset, fitted, logits["test"], results, suspects, config["settings"]
    )
    storage.write_json(run.metrics_file, results)

"""What a run leaves in its folder once training has ended."""

from typing import Any

from keras_craug import safe_csv, storage
from keras_craug.progress import log
from keras_craug.reports import diagnosis, report
from keras_craug.reports.findings import Findings, not_dropped
from keras_craug.runs import stored_logits, stored_model
from keras_craug.runs.export import export_to_run_folder
from keras_craug.runs.folder import RunFolder
from keras_craug.runs.job import Job
from keras_craug.runs.seen import Seen
from keras_craug.runs.stored_logits import StoredLogits
from keras_craug.training import costs
from keras_craug.training.fitted import Fitted, Judged
from keras_craug.training.plan import Plan

_SECONDS_PER_CORRUPTION = 3


def write(
    run: RunFolder,
    job: Job,
    plan: Plan,
    fitted: Fitted,
    out_of_fold: tuple[Judged, Judged] | None,
    before: dict[str, str],
) -> None:
    """Writes everything, and `metrics.json` last.

    Args:
        out_of_fold: With folds, the logits of the tested examples and of all.
        before: The answers of a model without the corrections, by the examples' digests.
    """
    dataset, history, config = job.dataset, fitted.state.history, run.config()
    log.info("Exporting and testing the model.")
    header = list(history[0]) if history else ["epoch"]
    safe_csv.save(run.history_file, header, (row.values() for row in history))
    stored_model.write(run, fitted.predictor)
    (job.earlier.seen if job.earlier else Seen()).including(dataset).write(run)
    if groups := {k: x for k, x in zip(dataset.digests, dataset.groups(), strict=True) if x}:
        storage.write_json(run.groups_file, groups)
    export_to_run_folder(run, fitted.predictor, dataset)

    findings = Findings.of(dataset, fitted, out_of_fold, job.fixes)
    unseen = not_dropped(findings.test, dataset) if out_of_fold else fitted.unseen(dataset)
    stored_logits.write(
        run,
        val=StoredLogits.of(unseen, dataset.examples, dataset.digests),
        test=StoredLogits.of(findings.test, dataset.unsplit, dataset.digests),
    )
    results: dict[str, Any] = {
        "backbone": fitted.backbone,
        "preset": fitted.preset,
        "why_not_pretrained": config["why_not_pretrained"],
        "background": plan.background,
        "stages": [stage._asdict() for stage in fitted.stages],
        "epochs": len(history),
        "kept_epoch": fitted.kept_epoch,
        "temperature": fitted.temperature,
        "wrong_labels_at_least": round(fitted.wrong_labels, 2),
        "cached_features": fitted.frozen and fitted.frozen.description,
        "folds": job.options.folds,
        **findings.scores(),
    }
    if job.fixes:
        results["corrections"] = findings.of_corrections(before)
    if not out_of_fold:  # Otherwise the model has learnt from every file.
        share = _SECONDS_PER_CORRUPTION / costs.encoding(plan, dataset, "test")
        robustness = diagnosis.robustness(fitted, dataset, round(share * results["test_examples"]))
        results["test_accuracy_corrupted"], results["test_examples_corrupted"] = robustness
    report.write(run.path, findings, results, config["settings"])
    storage.write_json(run.metrics_file, results)

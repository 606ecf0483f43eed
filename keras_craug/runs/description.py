"""What a run leaves in its folder before training begins."""

from dataclasses import asdict

from keras_craug import provenance, safe_csv, storage
from keras_craug.options import Options
from keras_craug.runs.folder import FORMAT_VERSION, RunFolder
from keras_craug.runs.job import Job
from keras_craug.training.plan import Effort, Plan, TransferPlan


def write(run: RunFolder, job: Job, plan: Plan | TransferPlan) -> None:
    """The config goes first, and makes the folder a run."""
    options, dataset = job.options, job.dataset
    config = {
        "format_version": FORMAT_VERSION,
        "data": dataset.source.origin,
        "data_fingerprint": dataset.fingerprint(),
        "modality": dataset.format.name,
        "format": asdict(dataset.format),
        "task": dataset.task.name,
        "classes": dataset.classes,
        "seed": options.seed,
        "settings": plan.settings(options),
        "asked": {k: x for k, x in asdict(options).items() if x != getattr(Options, k)},
        "past": job.past._asdict(),
        "effort": plan.effort._asdict() if isinstance(plan, TransferPlan) else None,
        "why_not_pretrained": plan.network.why_not_pretrained,
        "skipped": dataset.skipped,
        "versions": provenance.versions(),
        "hardware": provenance.hardware(),
    }
    if not run.config_file.exists():
        storage.write_json(run.config_file, config)
    rows = ((x.location, x.spelled_out, x.split) for x in dataset.examples)
    safe_csv.save(run.splits_file, ("path", "label", "split"), rows)
    with storage.atomically(run.digests_file) as partial:
        partial.write_text("\n".join(dataset.digests) + "\n")


def effort(run: RunFolder) -> Effort | None:
    """Returns what the run set out to do, if it has begun on a pretrained encoder."""
    stored = run.config_file.exists() and run.config()["effort"]
    return Effort(**stored) if stored else None

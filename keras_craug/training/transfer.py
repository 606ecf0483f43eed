"""The stages of a run on a pretrained encoder, each kept only if held-out labels support it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from keras_craug.data import Dataset
from keras_craug.progress import log
from keras_craug.training import head_stage, rules
from keras_craug.training.checkpoint import of_second_network
from keras_craug.training.features import Features
from keras_craug.training.fitted import Fitted, Stage
from keras_craug.training.head_stage import Probe
from keras_craug.training.plan import Plan, TransferPlan

# On a scale from guessing to perfect. Labels that are 40% wrong still leave about 0.55.
_SKILL_OF_A_BLIND_ENCODER = 0.35
# A small network from scratch seldom makes fewer errors than this.
_ERROR_WORTH_A_SECOND_MODEL = 0.1

_TUNING, _SCRATCH = "fine-tuning", "training from scratch"


def fit(
    plan: TransferPlan,
    dataset: Dataset,
    features: Features,
    train: Callable[..., Fitted],
    checkpoint: Path | None,
) -> Fitted:
    """`train` is `network_stage.fit`, with what all of a run's networks have in common."""
    best, probe = head_stage.fit(plan, dataset, features)
    stages = list(best.stages)
    log.info("%s", "\n".join(map(str, stages)))

    def tune() -> Fitted:
        # The best head may rest on early layers, which the blocks that train cannot improve.
        is_usual = probe.head.features == next(iter(plan.encoder.files.feature_choices()))
        first = probe if is_usual else head_stage.fit(plan, dataset, features, only_usual=True)[1]
        tuned = train(
            _tuning(plan, replace(first.network, augment=best.preset), probe),
            dataset.with_guesses(probe.labels(dataset, blind=True)),
            checkpoint,
            start=lambda classifier: first.load_into(classifier, hold_out_validation=True),
        )
        # It learnt the repaired labels, so only the probe can judge the given ones.
        held_out = best.held_out | {"val": tuned.logits(dataset, "val")}
        return replace(tuned, held_out=held_out, labels=best.labels)

    def from_scratch() -> Fitted:
        own = checkpoint and of_second_network(checkpoint)
        return train(replace(plan.scratch, augment=best.preset), dataset, own)

    effort = plan.effort
    for name, why_not, attempt, note in (
        (_TUNING, _why_not_tune(plan, probe), tune, f"{effort.tuned_blocks} blocks"),
        (_SCRATCH, _why_not_scratch(plan, probe), from_scratch, plan.scratch.backbone.name),
    ):
        stage = Stage(name, False, why_not)
        if not why_not:
            stage = _judged(name, note, best, candidate := attempt(), dataset)
            if stage.kept or plan.stages == "tune":
                best, stage = candidate, stage._replace(kept=True)
            if stage.kept and name == _SCRATCH:
                stages = [earlier._replace(kept=False) for earlier in stages]
        stages.append(stage)
        log.info("%s", stage)
    return replace(best, stages=stages)


def _tuning(plan: TransferPlan, network: Plan, probe: Probe) -> Plan:
    """On labels that look right the consistency term did not pay, so its share buys more epochs."""
    if plan.must_tune or probe.evidence.wrong_labels >= head_stage.WRONG_LABELS_WORTH_REPAIR:
        return network
    decay = rules.weight_decay(network.steps * network.views)
    return replace(network, views=1, epochs=network.epochs * network.views, weight_decay=decay)


def _why_not_tune(plan: TransferPlan, probe: Probe) -> str:
    evidence, effort = probe.evidence, plan.effort
    if plan.stages == "probe":
        return "only the probe was asked for"
    if plan.must_tune:
        return ""
    if evidence.skill < _SKILL_OF_A_BLIND_ENCODER and effort.scratch_epochs:
        return "the encoder sees too little in this data"
    if evidence.own_error < plan.encoder.files.family.error_worth_tuning:
        return "the probe leaves too few errors to gain from it"
    return "" if effort.tuning_epochs else "it needs more --minutes"


def _why_not_scratch(plan: TransferPlan, probe: Probe) -> str:
    if not plan.effort.scratch_epochs:
        return "the options ask for this encoder"
    if probe.evidence.skill < _SKILL_OF_A_BLIND_ENCODER:
        return ""
    if probe.evidence.own_error < _ERROR_WORTH_A_SECOND_MODEL:
        return "the probe leaves too few errors to gain from it"
    return "" if plan.effort.scratch_as_well else "the encoder sees well enough for these --minutes"


def _judged(name: str, note: str, best: Fitted, candidate: Fitted, dataset: Dataset) -> Stage:
    """A candidate must be right more often on the validation split, and have a lower loss."""
    task, labels = dataset.task, dataset.labels[dataset.indices("val")]
    logits = [fitted.logits(dataset, "val") for fitted in (best, candidate)]
    before, after = (
        float(np.mean(task.is_right(x, labels) * task.weights(labels))) for x in logits
    )
    loss_before, loss_after = (task.calibration(x, labels).loss for x in logits)
    kept = loss_after < loss_before and after > before + 1e-9
    return Stage(name, kept, note, len(labels), before, after)

"""A head on the frozen encoder's features, and the repair of the labels."""

from dataclasses import dataclass, replace

import keras
import numpy as np

from keras_craug.data import Dataset
from keras_craug.evaluation import paired
from keras_craug.predictor import Predictor
from keras_craug.probing import heads, repair, views
from keras_craug.probing.evidence import Evidence
from keras_craug.training import classifiers
from keras_craug.training.features import Features, Inputs
from keras_craug.training.fitted import Fitted, Frozen, Stage
from keras_craug.training.plan import Plan, TransferPlan

# With fewer wrong labels than this, a head shrugs them off and repair costs half a point.
WRONG_LABELS_WORTH_REPAIR = 0.15
_FEWEST_TO_DO_WITHOUT_VIEWS = 200


@dataclass(frozen=True)
class Probe:
    """The chosen head and what was learnt on the way.

    Attributes:
        indices: The dataset's index of each of the head's examples.
        scale: What calibrates the head's outputs, before the `offsets` are added.
        network: The plan of a classifier whose encoder gives just what the head uses.
    """

    head: heads.Head
    indices: np.ndarray
    evidence: Evidence
    scale: float
    offsets: np.ndarray
    network: Plan

    def load_into(self, classifier: keras.Model, hold_out_validation: bool = False) -> None:
        """Makes a classifier of the `network` plan compute this head."""
        space, affine = self.head.space, classifier.get_layer("encoder").get_layer("features")
        kernel, bias = self.head.solution(blind=hold_out_validation)
        scale = np.broadcast_to(space.scale, space.centre.shape)
        affine.set_weights([space.centre.ravel(), scale.ravel()])
        weights = [self.scale * space.basis @ kernel, self.scale * bias + self.offsets]
        classifier.get_layer("head").set_weights(weights)

    def labels(self, dataset: Dataset, blind: bool) -> np.ndarray:
        """Returns the dataset's labels with the wrong ones repaired, and the missing guessed.

        Args:
            blind: Whether the validation labels have no part in it and stay as they are, so that
                they can judge what learns from the others.
        """
        task, labels = dataset.task, dataset.labels.copy()
        targets = self.head.blind_targets if blind else self.head.targets
        kernel, bias = self.head.solution(blind)
        guesses = task.chosen(self.scale * (self.head.views[0] @ kernel + bias) + self.offsets)
        is_open = ~task.is_labeled(labels[self.indices]) & ~targets.any(-1)
        labels[self.indices] = task.from_marks(np.where(is_open[:, None], guesses, targets))
        if blind:
            labels[dataset.indices("val")] = dataset.labels[dataset.indices("val")]
        vanished = ~task.marks(labels[dataset.indices("train")]).any(0)
        is_restored = task.marks(dataset.labels)[:, vanished].any(-1)
        labels[is_restored] = dataset.labels[is_restored]
        return labels


def fit(
    plan: TransferPlan, dataset: Dataset, features: Features, only_usual: bool = False
) -> tuple[Fitted, Probe]:
    """Cross-validates on everything but the test split, and fits the best head to all of it.

    Args:
        only_usual: Whether to take the encoder's first choice of features without trying others.
    """
    indices, folds = dataset.inner_folds(plan.tuning.seed)
    is_checked = np.array([dataset.examples[index].is_checked for index in indices])
    plain, task = features.of(Inputs.of(dataset, indices)), dataset.task
    examples = heads.Examples([plain], dataset.labels[indices], folds, task, is_checked)
    choices, misleading = plan.encoder.files.feature_choices(), []
    for name in _views_worth_encoding(plan, examples, choices):
        view = features.of(Inputs.of(dataset, indices, name))
        if views.misleads(examples, view, choices["all layers"]):
            misleading.append(name)
        else:
            examples.views.append(view)

    choices = dict([*choices.items()][: 1 if only_usual else None])
    head, stages = _choose_and_repair(plan, examples, choices)
    labeled, parts = examples.is_labeled, head.space.parts
    scale, offsets = task.as_logits(head.held_out[labeled], examples.labels[labeled])
    network = replace(plan.tuning, backbone=plan.encoder.with_parts(parts))
    probe = Probe(head, indices, examples.evidence(head.held_out), scale, offsets, network)

    probe.load_into(classifier := classifiers.build(network))
    held_out = {
        split: scale * head.held_out[np.isin(indices, dataset.indices(split))] + offsets
        for split in ("train", "val")
    }
    is_exact = features.precision == "float32"
    exact = features if is_exact else Features(plan.tuning, plan.encoder, "float32")
    fitted = Fitted(
        Predictor(classifier, dataset.format, task),
        plan.encoder.name,
        _safe_preset(plan, misleading),
        1 / scale,
        stages=stages,
        held_out=held_out,
        labels=probe.labels(dataset, blind=False),
        frozen=Frozen(features, exact, parts),
    )
    return fitted, probe


def _views_worth_encoding(
    plan: TransferPlan, examples: heads.Examples, choices: dict[str, list[int]]
) -> list[str]:
    """Each costs as much as the plain files, and adds nothing to a head that is nearly right."""
    planned, worth = plan.effort.views, plan.encoder.files.family.error_worth_views
    can_tell = examples.is_labeled.all() and len(examples.labels) >= _FEWEST_TO_DO_WITHOUT_VIEWS
    if not (planned and worth and can_tell) or plan.must_tune:
        return planned
    plain = examples.evidence(heads.choose(examples, dict([*choices.items()][:1])).held_out)
    is_settled = plain.own_error < worth and plain.wrong_labels < WRONG_LABELS_WORTH_REPAIR
    return [] if is_settled else planned


def _safe_preset(plan: TransferPlan, misleading: list[str]) -> str:
    safe = (plan.tuning.format.fixed_views()[name].safe_preset for name in misleading)
    return next(filter(None, safe if plan.may_change_preset else ()), plan.tuning.augment)


def _choose_and_repair(
    plan: TransferPlan, examples: heads.Examples, choices: dict[str, list[int]]
) -> tuple[heads.Head, list[Stage]]:
    labeled = examples.is_labeled
    labels, head = examples.labels[labeled], heads.choose(examples, choices)
    before = examples.evidence(head.held_out)
    note = f"{head.features}, strength {head.penalties.strength:g}"
    if head.penalties.consistency:
        note += f", consistency {head.penalties.consistency:g} over {len(head.views)} views"
    stages = [Stage("frozen probe", True, note, len(labels), before.chance, before.agreement)]

    doubt_labels = before.wrong_labels >= WRONG_LABELS_WORTH_REPAIR
    if plan.stages == "probe":
        return head, stages
    if not examples.task.is_exclusive:
        return head, [*stages, Stage("label repair", False, "it needs one label to a file")]
    if labeled.all() and not doubt_labels:
        why = f"the probe is sure that only {before.wrong_labels:.0%} of the labels are wrong"
        return head, [*stages, Stage("label repair", False, why)]

    repaired = repair.repaired(head, examples, doubt_labels)
    after = examples.evidence(repaired.held_out)
    # Labels that are wrong or few can hardly show a gain, but they do show harm.
    kept = paired.in_standard_errors(after.matches - before.matches) > -1
    changed = np.sum(repaired.targets[labeled].argmax(-1) != labels)
    note = f"{changed} labels changed, {np.sum(~labeled)} guessed"
    stage = Stage("label repair", kept, note, len(labels), before.agreement, after.agreement)
    return repaired if kept else head, [*stages, stage]
